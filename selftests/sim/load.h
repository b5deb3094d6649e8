/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Connections that keep their send queues full, for measuring in virtual time. */
#ifndef XROCE_SIM_LOAD_H
#define XROCE_SIM_LOAD_H

#include "support/expect.h"

#define GIGABIT UINT64_C(125000000)
/* What AF_XDP over a veth pair takes. */
#define FRAME_TIME UINT64_C(2500)

struct stream_options {
	enum ibv_qp_type type;
	uint8_t opcode;
	uint32_t length;
	uint32_t depth;
	uint32_t signal_every;
};

struct stream {
	struct stream_options options;
	struct test_qp *qp;
	struct test_qp *peer;
	struct test_mr *local;
	struct test_mr *remote;
	uint64_t posted;
	uint64_t completed;
	uint64_t placed; /* Bytes that arrived during the latest streams_run(). */
};

void stream_open(struct stream *stream, struct app *from, struct app *to,
		 struct stream_options options);
#define stream_start(stream, from, to, ...)                               \
	stream_open(stream, from, to,                                     \
		    (struct stream_options){ .type = IBV_QPT_RC,          \
					     .opcode = IBV_WR_RDMA_WRITE, \
					     .length = 65536,             \
					     .depth = 16,                 \
					     .signal_every = 1,           \
					     __VA_ARGS__ })

/* Polls each stream, and fills its send queue. */
void streams_fill(struct stream *streams, unsigned int count);
/* Every request must succeed. Returns the payload that arrived, in bytes a second. */
double streams_run(struct stream *streams, unsigned int count, uint64_t duration);
/* All the payload that has arrived. */
uint64_t stream_bytes(const struct stream *stream);
/* Jain's index over the latest run: 1 for equal shares. */
double streams_fairness(const struct stream *streams, unsigned int count);

/* A machine that sends as a software device does: a frame at a time, from a short ring. */
struct node *paced_node(uint64_t frame_time);

#endif
