/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A thread that logs which client has stalled a worker, as FUSE or userfaultfd can for ever. */
#ifndef XROCE_DAEMON_STATE_WATCHDOG_H
#define XROCE_DAEMON_STATE_WATCHDOG_H

#include "daemon/state/daemon.h"
#include "os/log.h"

int watchdog_start(struct daemon *daemon, struct error_text *error);

static inline void watchdog_count(struct worker *worker)
{
	uint64_t calls = atomic_load_explicit(&worker->client_calls, memory_order_relaxed);

	atomic_store_explicit(&worker->client_calls, calls + 1, memory_order_relaxed);
}

/* Around each call that this process can block. */
static inline void watchdog_enter(struct worker *worker, pid_t pid)
{
	atomic_store_explicit(&worker->client_pid, pid, memory_order_relaxed);
	watchdog_count(worker);
}

static inline void watchdog_leave(struct worker *worker)
{
	watchdog_count(worker);
}

#endif
