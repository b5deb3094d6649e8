/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Answers the engine's path questions from the kernel's routes and neighbours. Main thread only. */
#ifndef XROCE_DAEMON_NETWORK_NEIGHBOURS_H
#define XROCE_DAEMON_NETWORK_NEIGHBOURS_H

#include "daemon/state/worker.h"
#include "netlink/rtnl.h"

/* For worker 0, or one that has been entered. */
void neighbours_answer(struct worker *worker);
/* Looks again at the paths through this neighbour, or with NULL at all of them. */
void neighbours_changed(struct daemon *daemon, const struct rtnl_neighbour *neighbour);

int neighbours_route(struct daemon *daemon, const struct gid *source, const struct gid *destination,
		     uint32_t ifindex, struct route *route);
int neighbours_egress(struct daemon *daemon, uint32_t ifindex, uint8_t tos, struct egress *egress);

#endif
