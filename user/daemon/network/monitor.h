/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Follows rtnetlink's events. */
#ifndef XROCE_DAEMON_NETWORK_MONITOR_H
#define XROCE_DAEMON_NETWORK_MONITOR_H

#include "daemon/state/node.h"

/* Also opens node->rtnl. */
int monitor_open(struct node *node, struct error_text *error);

#endif
