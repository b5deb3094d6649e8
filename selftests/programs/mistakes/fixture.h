/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A correct little program in pieces, so that each mistake can change one thing in it. */
#ifndef MISTAKES_FIXTURE_H
#define MISTAKES_FIXTURE_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#include "../common/qp_setup.h"

enum {
	REGION_SIZE = 8192,
	QUEUE_DEPTH = 4,
	IPV4_GID = 1,
	QKEY = 0x1234,
	FIRST_PSN = 0x100,
};

/* `attr` has every attribute that the QP's next transitions need. */
struct end {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_qp_attr attr;
	_Alignas(8) char memory[REGION_SIZE];
};

/* Two QPs in RESET, on one device, and a request from the one to the other. */
struct fixture {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_ah *ah;
	struct end sender;
	struct end receiver;
	struct ibv_sge sge;
	struct ibv_send_wr wr;
};

struct mistake {
	const char *name;
	enum ibv_qp_type type;
	void (*make)(struct fixture *fixture);
};

#define MISTAKE(name, type)                 \
	{                                   \
#name, IBV_QPT_##type, name \
	}

/* Each ends with an empty entry. */
extern const struct mistake refused_verbs[], failed_transfers[];

#define CHECK(condition) \
	((condition) ? (void)0 : errx(1, "line %d: not so: %s", __LINE__, #condition))

void fixture_open(struct fixture *fixture, enum ibv_qp_type type);
void fixture_close(struct fixture *fixture);

/* The attributes that a move to `state` requires. */
int required_mask(const struct end *end, enum ibv_qp_state state);
int try_move(struct end *end, enum ibv_qp_state state, int mask);
void advance(struct end *end, enum ibv_qp_state state);
void connect_both(struct fixture *fixture);

/* Replaces the end's region, and the request's key for it. */
void register_again(struct fixture *fixture, struct end *end, struct ibv_pd *pd, int access);

void set_request(struct fixture *fixture, enum ibv_wr_opcode opcode, uint32_t length);
int try_send(struct fixture *fixture);
int try_receive(struct end *end, uint32_t length);
bool poll_for(struct end *end, struct ibv_wc *wc, int milliseconds);
void expect_completion(struct end *end, enum ibv_wc_status status);
void expect_silence(struct end *end);

/* Posts the request, which must complete with that status. */
void send_expecting(struct fixture *fixture, enum ibv_wc_status status);

#endif
