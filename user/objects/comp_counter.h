/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion counters: totals of finished operations, which a program reads in place of a CQ. */
#ifndef XROCE_OBJECTS_COMP_COUNTER_H
#define XROCE_OBJECTS_COMP_COUNTER_H

#include "objects/context.h"

struct comp_counter {
	struct object object;
	struct xr_counter *values;
	bool counts_bytes;
};

int comp_counter_create(struct context *context, const struct xr_counter_request *request,
			struct comp_counter **counter);

/* `attached` is a QP's array, by enum xr_counted_op. Changes nothing unless it returns 0. */
int comp_counter_attach(struct context *context, const struct xr_counter_request *request,
			struct comp_counter **attached);
void comp_counters_detach(struct comp_counter **attached);

/* `counter` may be NULL. The operation's data must be in the program's memory by now. */
static inline void comp_counter_add(const struct comp_counter *counter, enum ibv_wc_status status,
				    uint32_t bytes)
{
	if (!counter)
		return;
	if (status == IBV_WC_SUCCESS)
		atomic_fetch_add(&counter->values->completed, counter->counts_bytes ? bytes : 1);
	else
		atomic_fetch_add(&counter->values->errors, 1);
}

#endif
