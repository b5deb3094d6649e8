/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Which pages a card would have pinned for this process's MRs, by their present addresses.
 *
 * Nothing here calls malloc, since allocators unmap memory while they hold their own locks.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_PINS_H
#define XROCE_CLIENT_VERBS_CORE_PINS_H

#include "base/interval_tree.h"
#include "client/verbs/core/context.h"

/* A mapping of the library's own, with pages that the program has unmapped and MRs still use. */
struct stash {
	uint64_t from; /* Where the program had the pages. */
	uint64_t to;   /* Where they are now, or 0 if they could not be kept. */
	uint64_t length;
	uint32_t references;
	bool is_copy; /* Otherwise the pages themselves were moved. */
	bool was_locked;
	struct stash *next;
};

/* Consecutive pages of one MR. */
struct pinned_range {
	struct interval pages; /* The pages' present addresses. In the tree unless stashed. */
	uint64_t registered_at;
	struct stash *stash;
	struct pin *pin;
	struct list link;
};

/* The pages of one MR. A zeroed pin has no pages. */
struct pin {
	struct context *context;
	uint32_t key;
	uint64_t serial;	/* A later pin has a higher serial. */
	atomic_bool redirected; /* If set, the library must not read the MR at its address. */
	bool was_protected; /* By mprotect, at any time. Pages take their protection with them. */
	struct list ranges;
	struct pinned_range first;
};

void pin_add(struct pin *pin, struct context *context, uint32_t key, uint64_t addr,
	     uint64_t length);
/* Frees stashed pages too. With `mr_lives_on`, it first tells the engine that they are lost. */
void pin_remove(struct pin *pin, bool mr_lives_on);

extern _Atomic uint64_t pins_latest_serial; /* 0 until the process registers memory. */

/*
 * Returns true, with the lock that the other functions need, if the range has pages of a pin whose
 * serial is at most `serial`. Without such pages it only searches the tree, under a brief lock.
 */
bool pins_lock_if_any(uint64_t start, uint64_t end, uint64_t serial);
void pins_unlock(void);

/* Narrows the range to its first run of pinned pages. Returns false if it has none. */
bool pins_first_run(uint64_t *start, uint64_t *end);
/* Tells the engine where the range's pages are, for each MR: see struct xr_redirect. */
void pins_redirect(uint64_t start, uint64_t end, uint64_t to, uint64_t fallback);
/* Tells the engine whether the program has taken away its own access to the range's pages. */
void pins_protect(uint64_t start, uint64_t end, bool is_protected);
/* Records that the pages are now at `to`, which is in `stash` unless that is NULL. 0 means lost. */
void pins_move(uint64_t start, uint64_t end, uint64_t to, struct stash *stash);
/* Records that the pages are lost, and tells the engine. */
void pins_lose(uint64_t start, uint64_t end);

/* Returns NULL without memory. The last reference unmaps `to`. */
struct stash *stash_new(uint64_t from, uint64_t length);
void stash_put(struct stash *stash);

static inline uint64_t page_floor(uint64_t addr)
{
	return addr & -(uint64_t)getpagesize();
}

static inline uint64_t page_ceiling(uint64_t addr)
{
	return page_floor(addr + getpagesize() - 1);
}

#endif
