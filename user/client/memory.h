/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The two ways in which the engine reaches this process's memory. */
#ifndef XROCE_CLIENT_MEMORY_H
#define XROCE_CLIENT_MEMORY_H

#include "ipc/connection.h"

/* Gives the engine access. Returns 0, or a positive errno that has been explained. */
int memory_share(struct xr_connection *connection, const char *verb, bool *fast_copy);

/* Whether this process, or one that it was forked from, has given an engine access. */
bool memory_is_shared(void);

/* Tells valgrind, which cannot see the engine's stores, that the range may hold data. */
void memory_mark_written(uint64_t addr, uint64_t length);

/* The most that one system call should work on while it holds the process's mmap_lock. */
#define MEMORY_STEP ((size_t)2 << 20)

/* Faults the pages in, as pinning them would. Returns 0 or madvise's errno. */
int memory_populate(uint64_t addr, uint64_t length, bool write);

#endif
