/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * stress_test: traffic under hard conditions. One process is both ends, each a context that may be
 * on another host, device or user, so that a case can act at either end at an exact moment.
 */
#ifndef STRESS_TEST_H
#define STRESS_TEST_H

#include <err.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/qp_setup.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#define must(value)                                                      \
	({                                                               \
		__auto_type value_ = (value);                            \
		if (!value_)                                             \
			err(1, "%s:%d: %s", __func__, __LINE__, #value); \
		value_;                                                  \
	})

enum {
	QUEUE_DEPTH = 128,
	DATAGRAM_KEY = 0x600d,
	GRH_SIZE = 40,
};

struct side {
	const char *place; /* HOST[,uid=N][,device=N][,gid=N] */
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_port_attr port;
	union ibv_gid gid;
	int gid_index;
	/* For the QPs and address handles made from here on. */
	struct ibv_global_route marks;
	uint8_t timeout;
};

struct buffer {
	uint8_t *bytes;
	size_t size;
	struct ibv_mr *mr;
};

/* Two QPs that are ready to send to each other, each with a CQ and a buffer of its own. */
struct pair {
	struct ibv_qp *near, *far;
	struct buffer here, there;
};

struct test_case {
	const char *name;
	void (*run)(struct side *near, struct side *far);
};

/* Each ends with an entry that has no name. */
extern const struct test_case transfer_cases[], client_cases[], workload_cases[];

/* Set by SIGTERM. */
extern volatile sig_atomic_t told_to_stop;
/* Prints "ready", and waits for that. */
void await_stop(void);

void side_open(struct side *side, const char *place);
void side_close(struct side *side);
struct ibv_ah_attr address_of(const struct side *from, const union ibv_gid *gid);

struct buffer buffer_new(const struct side *side, size_t size);
void buffer_free(struct buffer *buffer);
/* Bytes that depend on the seed and on their place. */
void pattern_fill(uint8_t *bytes, size_t size, uint32_t seed);

struct ibv_cq *cq_new(const struct side *side);
struct ibv_qp *qp_new(const struct side *side, enum ibv_qp_type type, struct ibv_srq *srq);
void qp_start(struct ibv_qp *qp, const struct side *own, const struct side *peer, uint32_t qpn);
void qp_move(struct ibv_qp *qp, enum ibv_qp_state state);
/* Destroys its CQ too, and accepts NULL. */
void qp_free(struct ibv_qp *qp);

struct pair pair_new(const struct side *near, const struct side *far, enum ibv_qp_type type,
		     size_t size);
void pair_free(struct pair *pair);

/* Posts it, signalled, with one piece of the buffer. */
void post(struct ibv_qp *qp, struct ibv_send_wr wr, const struct buffer *buffer, size_t offset,
	  size_t length);
/* From the near QP, with the same offset in both buffers. */
void post_across(const struct pair *pair, enum ibv_wr_opcode opcode, size_t offset, size_t length);
void post_datagram(struct ibv_qp *qp, struct ibv_ah *ah, uint32_t qpn, const struct buffer *buffer,
		   size_t length);
/* The whole buffer, to the SRQ if there is one and else to the QP. */
void post_receive(struct ibv_qp *qp, struct ibv_srq *srq, const struct buffer *buffer);

/* Sleeps on the CQ's channel. */
struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_status(struct ibv_cq *cq, enum ibv_wc_status status);
#define expect_success(cq) expect_status(cq, IBV_WC_SUCCESS)

/* Writes, reads back and sends the whole buffer of an RC pair, and compares every byte. */
void round_trip(const struct pair *pair);
/* The same, with a new pair. */
void expect_traffic(const struct side *near, const struct side *far);

#endif
