/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the fuzzers play on: a program with a QP of each type, and another user who must not suffer.
 */
#ifndef XROCE_FUZZ_STAGE_H
#define XROCE_FUZZ_STAGE_H

#include "fuzz/common/input.h"
#include "support/peer.h"

enum {
	STAGE_QPS = 8,
	STAGE_MEMORY = 1 << 15,
};

struct stage {
	struct peer *peer;
	struct app *app;
	struct test_mr *read_only;
	/* The last two are connected to each other, and the rest to the peer. */
	struct test_qp *qps[STAGE_QPS];
	struct test_srq *srqs[2]; /* The second is XRC. */
	struct gid group;
	uint32_t window_key;

	struct app *bystander;
	struct test_qp *bystanders_qp;
};

extern struct stage stage;

void stage_start(const uint8_t *data, size_t size);
void stage_end(void);

/* Each of these takes what it needs from the input. */
void play_send(void);
void play_receive(void);
void play_packet(void);
void play_time(void);
/* Changes some bytes of a frame, repairs its checksums, and delivers it. */
void play_frame(struct node *to, uint8_t *frame, uint32_t length);

#endif
