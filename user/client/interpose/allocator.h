/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Wraps free and realloc, so that MRs keep the pages that glibc's malloc gives back to the kernel.
 * It does that by internal calls, which cannot be wrapped. Other allocators call munmap and
 * madvise.
 */
#ifndef XROCE_CLIENT_INTERPOSE_ALLOCATOR_H
#define XROCE_CLIENT_INTERPOSE_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the wrappers pass their calls on to glibc's malloc. */
bool allocator_is_glibc(void);
/*
 * Whether `start` may lie in one of glibc's heaps for threads. Those are aligned, so `end` is
 * lowered to the next address at which one could begin. May change errno.
 */
bool allocator_may_be_in_thread_heap(uint64_t start, uint64_t *end);

#endif
