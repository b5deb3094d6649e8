/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Follows rtnetlink's events, and counts the RoCE packets that reach the kernel instead of a port.
 */
#ifndef XROCE_DAEMON_NETWORK_MONITOR_H
#define XROCE_DAEMON_NETWORK_MONITOR_H

#include "daemon/state/node.h"

/* Also opens node->rtnl. */
int monitor_open(struct node *node, struct error_text *error);
/* Holds UDP port 4791, or logs why not. It must come before the sandbox. */
void monitor_hold_udp_port(struct node *node);

#endif
