/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * exchange: two copies of this program go through a table of scenarios in step, each once as the
 * requester and once as the responder. Each works out what its whole buffer must hold afterwards,
 * and compares every byte. They use only the public verbs, so either end may be any RoCEv2 device.
 */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	BUFFER_SIZE = 2 << 20,
	MAX_MESSAGES = 128,
	MAX_INLINE = 128,
	GRH_SIZE = 40,
	QKEY = 0x1234abcd,
};

enum operation {
	SEND = 1 << 0,
	SEND_IMM = 1 << 1,
	WRITE = 1 << 2,
	WRITE_IMM = 1 << 3,
	READ = 1 << 4,
	FETCH_ADD = 1 << 5,
	CMP_SWAP = 1 << 6,
	SEND_INV = 1 << 7,

	SENDS = SEND | SEND_IMM,
	WRITES = WRITE | WRITE_IMM,
	ATOMICS = FETCH_ADD | CMP_SWAP,
	RELIABLE_OPERATIONS = SENDS | WRITES | READ | ATOMICS,
};

/* What is wrong with the one request of a scenario that must fail. */
enum fault {
	NO_FAULT,
	WRONG_KEY,
	PAST_THE_END,
	NO_RIGHT,
	MISALIGNED,
	NO_RECEIVE,
	SHORT_RECEIVE,
	INVALIDATED_BY_REQUESTER,
	INVALIDATED_BY_RESPONDER,
	RESPONDER_EXITED,
};

/* What the responder does, besides having its receives ready. */
enum responder {
	PROMPT,
	LATE_WITH_RECEIVES,
	STOPPED,
};

struct scenario {
	const char *name;
	enum ibv_qp_type type;
	unsigned int operations; /* Messages take these in turn. */
	uint32_t psn;
	enum responder responder;
	enum ibv_mw_type window; /* The key is a window's, unless this is 0. */
	bool inlined;
	bool shared_receives;
	bool multicast;
	enum fault fault;
	enum ibv_wc_status status;
	/* The specification leaves room for this one too, unless it is 0. */
	enum ibv_wc_status other_status;
};

/* One process's end of the link, which lasts for the whole run. */
struct host {
	int control;
	bool lossy;
	bool joins_late;
	bool soft_roce;
	bool one_way;
	enum ibv_mtu mtu;
	struct ibv_context *context;
	struct ibv_pd *pd;
	int gid_index;
	unsigned int ifindex;
	union ibv_gid gid;
	uint8_t *buffer;
};

/* What one end tells the other. */
struct identity {
	union ibv_gid gid;
	uint64_t address;
	uint32_t qpn;
	uint32_t rkey;
};

/* One end of one scenario. */
struct endpoint {
	const struct host *host;
	const struct scenario *scenario;
	bool requester;
	uint32_t length; /* Of the part of the buffer that is registered. */
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct identity self;
	struct identity peer;
};

/* A message has the same offset in both buffers. A datagram's GRH lands just before it. */
struct message {
	enum operation operation;
	uint32_t offset;
	uint32_t length;
};

struct plan {
	struct message messages[MAX_MESSAGES];
	unsigned int count;
	uint32_t length;
};

/* main.c */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#define require(condition) \
	((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))

/* scenarios.c: ends with an entry that has no name. */
extern const struct scenario scenarios[];

/* control.c */
int control_open(const char *server);
union ibv_gid control_local_gid(int control);
void control_swap(int control, const void *mine, void *theirs, size_t size);
void control_meet(int control);
void control_await_close(int control);

/* plan.c */
void plan_make(struct plan *plan, const struct scenario *scenario, uint32_t mtu);
bool takes_a_receive(enum operation operation);
uint64_t atomic_operand(const struct message *message);
uint64_t atomic_comparand(const struct message *message);
void buffer_fill(const struct endpoint *end);
void buffer_check(const struct endpoint *end, const struct message *done, unsigned int count);

/* endpoint.c */
void endpoint_open(struct endpoint *end);
void endpoint_close(struct endpoint *end);
bool gid_is_ipv4(const union ibv_gid *gid);
union ibv_gid destination_gid(const struct endpoint *end, const union ibv_gid *responder);

/* work.c */
int try_request(const struct endpoint *end, const struct message *message);
void post_request(const struct endpoint *end, const struct message *message);
void post_receive(const struct endpoint *end, const struct message *message);
bool await_completion(const struct endpoint *end, int seconds, struct ibv_wc *completion);
struct ibv_wc next_completion(const struct endpoint *end);
void expect_status(const struct endpoint *end, enum ibv_wc_status status);
void expect_request(const struct endpoint *end, const struct message *message);
void expect_receive(const struct endpoint *end, const struct message *message);

/* transfer.c and fault.c */
void run_transfer(struct endpoint *end);
void run_fault(struct endpoint *end);

#endif
