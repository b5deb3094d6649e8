/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The checker's one lock, and its memory.
 *
 * It runs inside the program's malloc and free, so it takes its own memory from the C library's
 * allocator directly, and ignores the calls that it makes itself.
 */
#ifndef XROCE_CLIENT_CHECK_RUNTIME_H
#define XROCE_CLIENT_CHECK_RUNTIME_H

#include "client/check_hooks.h"
#include "client/library.h"

#define CHECK_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Whether this thread is in the checker already. */
extern CHECK_THREAD_LOCAL bool inside_checker;

/* Returns false, without the lock, if this thread is in the checker already. */
bool checker_lock(void);
void checker_unlock(void);
/* For a child of fork. */
void checker_reset_lock(void);

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void libc_free(void *memory) __asm__("__libc_free");
/* NULL without memory, in which case the checker misses something. */
void *checker_calloc(size_t size);

#endif
