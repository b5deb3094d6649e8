/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A served interface as the engine sees it. daemon/parent.h opens and closes one. */
#ifndef PORT_PORT_H
#define PORT_PORT_H

#include <stdbool.h>
#include <stdint.h>

#include <xroce/maps.h>

#include "port/xdp/xsk.h"

enum port_option {
	PORT_GENERIC = 1 << 0,	 /* Do not try native XDP. */
	PORT_COPY = 1 << 1,	 /* Do not try zero-copy. */
	PORT_BUSY_POLL = 1 << 2, /* An empty xsk_receive runs the driver's receive loop. */
	PORT_ALL_OPTIONS = PORT_GENERIC | PORT_COPY | PORT_BUSY_POLL,
};

/* What has happened to a port since it was opened. For all but the first, close it. */
enum port_health {
	PORT_HEALTHY,
	PORT_GONE,	     /* The interface was deleted, or left the namespace. */
	PORT_DETACHED,	     /* The program was detached or replaced. Opening attaches ours. */
	PORT_QUEUES_CHANGED, /* Open it again, to serve every queue. */
	PORT_MTU_OUTGROWN,   /* Open it again, to trade zero-copy for multi-buffer. */
};

struct port_info {
	char name[XR_INTERFACE_NAME_SIZE];
	uint32_t ifindex;
	uint32_t queues;
	/* The longest Ethernet frame that the sockets carry. The link's MTU limits it further. */
	uint32_t max_packet;
	/* Packets that each queue holds; one longer than XSK_MAX_SINGLE_PACKET counts as two. */
	uint32_t rx_slots;
	bool adopted;
	bool native;
	bool zero_copy;
	bool multi_buffer;
	/* To be logged: "native XDP, copy mode (the driver has no zero-copy), 1 queue, ...". */
	char summary[236];
};

struct port {
	struct port_info info;
	struct xsk *sockets[XR_MAX_QUEUES]; /* info.queues of them. The first sends best. */

	/* The BPF maps' values, mapped. The engine copies its counters into the last two. */
	const struct xr_xdp_value *xdp;
	struct xr_port_value *counters;
	struct xr_driver_value *driver;
};

#endif
