/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory or a file that FUSE or userfaultfd backs can stall a worker. This thread names the client.
 */
#ifndef XROCE_DAEMON_STATE_WATCHDOG_H
#define XROCE_DAEMON_STATE_WATCHDOG_H

#include "daemon/state/worker.h"

int watchdog_start(struct daemon *daemon, struct error_text *error);

static inline void watchdog_count(struct worker *worker)
{
	uint64_t visits = atomic_load_explicit(&worker->visits, memory_order_relaxed);

	atomic_store_explicit(&worker->visits, visits + 1, memory_order_relaxed);
}

/* Around each call that touches something of that process's. */
static inline void watchdog_enter(struct worker *worker, pid_t pid)
{
	atomic_store_explicit(&worker->visited_pid, pid, memory_order_relaxed);
	watchdog_count(worker);
}

static inline void watchdog_leave(struct worker *worker)
{
	watchdog_count(worker);
}

#endif
