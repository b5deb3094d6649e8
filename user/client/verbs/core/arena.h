/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory that a context shares with the engine: a few large memfds, carved into rings. */
#ifndef XROCE_CLIENT_VERBS_CORE_ARENA_H
#define XROCE_CLIENT_VERBS_CORE_ARENA_H

#include <stdbool.h>

#include <xroce/commands.h>

struct context;

struct extent {
	size_t offset;
	size_t size;
};

struct arena {
	uint8_t *base;
	size_t size;
	/* Sorted and never adjacent. All free memory reads as zero. */
	struct extent *holes;
	uint32_t hole_count;
	uint32_t hole_room; /* Above `blocks`, so that freeing cannot fail. */
	uint32_t blocks;
};

struct arenas {
	pthread_mutex_t lock;
	uint32_t count;
	struct arena each[XR_MAX_ARENAS];
};

struct block {
	void *memory; /* NULL for no block. */
	size_t size;
	struct xr_span span;
};

/* Gives zeroed memory. Returns 0, or an errno that has been explained. */
int block_carve(struct context *context, size_t size, struct block *block, const char *verb);
void block_free(struct context *context, struct block *block);

/* The child of a fork has the bookkeeping but not the mappings. */
void arenas_release(struct arenas *arenas, bool mapped);

#endif
