/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Gives the engine access to this process's memory, and inspects that memory without faulting. */
#ifndef XROCE_CLIENT_MEMORY_H
#define XROCE_CLIENT_MEMORY_H

#include "ipc/connection.h"
#include "os/vma.h"

/* Gives the engine access. Returns 0, or a positive errno that has been explained. */
int memory_share(struct xr_connection *connection, const char *verb, bool *fast_copy);

/* Tells valgrind, which cannot see the engine's stores, that the range may hold data. */
void memory_mark_written(uint64_t addr, uint64_t length);

/* Faults the pages in, as pinning them would. Returns 0 or madvise's errno. */
int memory_populate(uint64_t addr, uint64_t length, bool write);

/* What sbrk(0) would return, or NULL before the first call of sbrk. */
extern void *volatile program_break __asm__("__curbrk");

/* These four never call malloc, and may change errno. */
bool memory_find_mapping(uint64_t addr, struct vma *vma);
/* Whether mlock holds any page of the range. */
bool memory_is_locked(uint64_t addr, uint64_t length);
/* Whether any page of the range is not mapped. */
bool memory_has_hole(uint64_t addr, uint64_t length);
/* As memcpy, but returns false for a page that is not accessible. */
bool memory_copy_safely(uint64_t to, uint64_t from, size_t length);

#endif
