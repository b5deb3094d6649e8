/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Follows the program's allocator and its mappings, wherever they touch registered memory. */
#ifndef XROCE_CLIENT_CHECK_MEMORY_HOOKS_H
#define XROCE_CLIENT_CHECK_MEMORY_HOOKS_H

/* Under the checker's lock, before the first region. Says so if frees cannot be seen. */
void memory_hooks_start(void);

#endif
