/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The checker's thread. It reads the engine's logs while the program makes no call, and notices a
 * destroy that waits for ever.
 */
#ifndef XROCE_CLIENT_CHECK_MONITOR_H
#define XROCE_CLIENT_CHECK_MONITOR_H

/* Under the checker's lock. It does nothing twice. */
void monitor_start(void);
/* At exit, so that valgrind does not count the thread's memory as lost. */
void monitor_stop(void);
/* For a child of fork. */
void monitor_forget(void);

#endif
