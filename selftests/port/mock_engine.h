/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An engine with no RDMA in it: it does to the port what a test asks, one line at a time. */
#ifndef SELFTESTS_STAND_IN_H
#define SELFTESTS_STAND_IN_H

#include <stdio.h>

#include "daemon/privsep/parent.h"
#include "netlink/rtnl.h"
#include "port/xdp/udp_sink.h"

struct stand_in {
	struct parent *parent;
	struct port *port;
	struct rtnl *rtnl;
	struct rtnl_monitor *monitor;
	int sinks[SINK_SOCKETS];
	FILE *out;
	char *words; /* What is left of the command. */
	struct error_text error;
};

/* Take the command's next word. A missing one, or "-", gives "", 0, or false. */
const char *next_word(struct stand_in *self);
unsigned int next_number(struct stand_in *self);
bool next_ip(struct stand_in *self, struct xr_ip *ip);

/* A command prints its answer without a newline, and returns 0 or a negative errno. */
int do_send(struct stand_in *self);
int do_frame(struct stand_in *self);
int do_receive(struct stand_in *self);
int do_thrifty(struct stand_in *self);
int do_stats(struct stand_in *self);
int do_link(struct stand_in *self);
int do_list(struct stand_in *self);
int do_route(struct stand_in *self);
int do_neighbour(struct stand_in *self);
int do_events(struct stand_in *self);

#endif
