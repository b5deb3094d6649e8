/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turns the first doorbell of a direct queue after a pause into a message, so that an idle engine
 * need not read the registers. A thread write-protects them with userfaultfd when the engine asks,
 * and wakes the engine at the next store. Without userfaultfd, the engine goes on reading them.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_TRAP_H
#define XROCE_CLIENT_VERBS_CORE_TRAP_H

#include "client/verbs/core/background_thread.h"
#include "ipc/connection.h"

/* All zeroes until trap_start(). */
struct trap {
	struct xr_ready_list *ready;
	const struct xr_connection *connection;
	int fd;
	struct background_thread thread;
};

/* Starts the thread, unless it is running. */
void trap_start(struct trap *trap, struct xr_ready_list *ready,
		const struct xr_connection *connection);
/* After the thread has stopped, or in the child of a fork, which lacks the thread. */
void trap_close(struct trap *trap);

#endif
