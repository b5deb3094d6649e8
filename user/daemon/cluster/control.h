/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Carries out what `xroce cluster` asks, and follows `ip link set` inside the nodes. */
#ifndef XROCE_DAEMON_CLUSTER_CONTROL_H
#define XROCE_DAEMON_CLUSTER_CONTROL_H

#include "daemon/cluster/cluster.h"

/* Once the nodes exist. Returns 0 or a negative errno. */
int control_open(struct cluster *cluster);

#endif
