/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Blocks of the memory that a context shares with the engine, which grows as it is needed. */
#ifndef XROCE_CLIENT_VERBS_CORE_BLOCK_H
#define XROCE_CLIENT_VERBS_CORE_BLOCK_H

#include "client/verbs/core/context.h"

struct block {
	void *memory; /* NULL for no block. */
	size_t size;
	struct xr_span span;
};

/* Gives zeroed memory. Returns 0, or an errno that has been explained. */
int block_alloc(struct context *context, size_t size, struct block *block, const char *verb);
/* Leaves errno alone. */
void block_free(struct context *context, struct block *block);

#endif
