/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The devices, each with the interface that it serves. All of this is the main thread's. */
#ifndef XROCE_DAEMON_NETWORK_LINKS_H
#define XROCE_DAEMON_NETWORK_LINKS_H

#include "daemon/state/daemon.h"
#include "port/port.h"

struct link {
	unsigned int index;
	struct device_state state;
	struct port *port; /* NULL for the local-only device, and while the program is detached. */
	bool detached;
	bool behind; /* Following a change has failed, and is tried again. */
	/* Opening the port again has failed: when, and with which program and queues. */
	struct {
		uint64_t at;
		uint32_t xdp_id;
		uint32_t queues;
	} trouble;
	struct xr_xdp_counters xdp_base; /* With the port's own, what all its ports have counted. */
	uint64_t drops_counted;
};

/* `interface` is NULL for the local-only device. */
int link_add(struct daemon *daemon, const char *name, const char *interface,
	     struct error_text *error);
int link_delete(struct daemon *daemon, const char *name, struct error_text *error);
/* Closes the ports of an engine that is about to end. */
void links_close(struct daemon *daemon);

/* Looks at every interface again, and follows what has changed. */
void links_refresh(struct daemon *daemon);
/* Looks only for what sends no event. */
void links_check(struct daemon *daemon);

/* Moves what the kernel has dropped since the last call into the device's counters. */
void link_count_drops(struct daemon *daemon, struct link *link);

/* The XDP program's counters, which go on rising when the program is replaced. */
struct xr_xdp_counters link_read_xdp(const struct link *link);

/* These accept a link that is NULL, because its device has gone. */
int link_join(struct daemon *daemon, struct link *link, const struct gid *group);
void link_leave(struct daemon *daemon, struct link *link, const struct gid *group);

#endif
