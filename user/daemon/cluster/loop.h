/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A cluster's one worker. It looks only at the nodes that are awake, so idle ones cost nothing. */
#ifndef XROCE_DAEMON_CLUSTER_LOOP_H
#define XROCE_DAEMON_CLUSTER_LOOP_H

#include "daemon/cluster/cluster.h"

/* Before the nodes are made: has commands and the switch wake them. */
void cluster_loop_init(struct cluster *cluster);
/* Returns once the daemon is stopping. */
void cluster_loop_run(struct cluster *cluster);

#endif
