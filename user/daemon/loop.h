/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The workers' loop: the packet path, worker 0's control work, and sleep. */
#ifndef XROCE_DAEMON_LOOP_H
#define XROCE_DAEMON_LOOP_H

#include "daemon/state/node.h"

/* Starts every worker but the main thread. */
int loop_start_threads(struct node *node, struct error_text *error);
/* Runs worker 0 until the daemon is stopping, and then ends the other threads. */
void loop_run(struct node *node);

#endif
