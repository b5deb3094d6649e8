/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What `--fault timing=worst` keeps from one context: completions, and the bytes that they tell of.
 *
 * A completion first waits a little, and is then announced to the program. It reaches the CQ, and
 * its bytes reach memory, only when the program polls for it.
 */
#ifndef XROCE_OBJECTS_MEMORY_WITHHELD_H
#define XROCE_OBJECTS_MEMORY_WITHHELD_H

#include "objects/cq.h"

struct withheld {
	struct context *context;
	uint32_t timing; /* enum xr_timing */
	uint64_t random_state;
	size_t bytes;
	struct list announced; /* Both are of struct withheld_item, and in order. */
	struct list waiting;
	struct timer timer;
};

/* Returns 0, or refuses. */
int withheld_start(struct context *context, const struct xr_faults *faults);
void withheld_stop(struct context *context);

static inline bool has_timing(const struct context *context, enum xr_timing timing)
{
	return context->withheld && (context->withheld->timing & timing);
}

/* A time from `shortest` to twice that from now, drawn from the seed. */
uint64_t withheld_draw_time(struct withheld *withheld, uint64_t shortest);

/* As cq_push(). */
bool withheld_add_completion(struct cq *cq, struct xr_cqe *cqe, bool solicited);
/*
 * Returns where to put bytes that are meant for the client's `addr`, or NULL if there is no room.
 * They wait for a later completion in `cq`; or, with no CQ, for `due`.
 */
uint8_t *withheld_add_bytes(struct withheld *withheld, struct cq *cq, uint32_t qpn,
			    const struct iovec *range, uint64_t due);

/* Publishes up to `count` of the CQ's announced completions. */
void withheld_release(struct cq *cq, uint32_t count);
void withheld_announce_all(struct withheld *withheld);

/* These store bytes early: all, all if any is for the range, a QP's writes, or the newest word. */
void withheld_place_all(struct withheld *withheld);
void withheld_place_for(struct withheld *withheld, uint64_t addr, uint64_t length);
void withheld_place_writes(struct withheld *withheld, uint32_t qpn);
void withheld_place_last_word(struct withheld *withheld);

/* Forgets what belongs to the CQ, or with NULL to the QP. */
void withheld_drop(struct withheld *withheld, const struct cq *cq, uint32_t qpn);

#endif
