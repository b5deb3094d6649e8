/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Counters are each worker's own. This adds them up, into the BPF maps and for `xroce stat`. */
#ifndef XROCE_DAEMON_NETWORK_STATS_H
#define XROCE_DAEMON_NETWORK_STATS_H

#include "daemon/state/worker.h"

/* Returns 0 or a negative errno. */
int stats_create(struct daemon *daemon);
/* For the worker's thread, or whoever has entered it. */
void stats_publish(struct worker *worker);

/* These two are for the main thread, inside workers_enter(). */
void stats_read(struct daemon *daemon, uint32_t device, struct xr_reply *reply);
void stats_forget(struct daemon *daemon, unsigned int device);

#endif
