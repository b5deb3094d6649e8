/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's news of the network, and the RoCE packets that reach it instead of the engine. */
#ifndef XROCE_DAEMON_NETWORK_MONITOR_H
#define XROCE_DAEMON_NETWORK_MONITOR_H

#include "daemon/state/daemon.h"
#include "netlink/rtnl.h"
#include "port/xdp/udp_sink.h"

struct network {
	struct rtnl *rtnl;
	struct rtnl_monitor *monitor;
	struct event_source news;
	struct event_source sinks[SINK_SOCKETS];
	bool links_changed;
	bool routes_changed;
};

/* Also checks that the interfaces on the command line exist. */
int network_open(struct daemon *daemon, struct error_text *error);
/* Holds UDP port 4791, or logs why not. It must come before the sandbox. */
void network_hold_port(struct daemon *daemon);

static inline struct xr_ip ip_from(const uint8_t gid[16])
{
	struct xr_ip ip;

	memcpy(ip.bytes, gid, sizeof(ip.bytes));
	return ip;
}

#endif
