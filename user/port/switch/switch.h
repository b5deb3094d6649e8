/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A switch in memory, which joins the devices of a cluster's nodes, and the port through which each
 * device reaches it. It forwards between rails too. One thread uses it and all its ports.
 */
#ifndef XROCE_PORT_SWITCH_SWITCH_H
#define XROCE_PORT_SWITCH_SWITCH_H

#include "base/list.h"
#include "port/port.h"
#include "wire/link_model.h"

enum {
	SWITCH_PEER_ROOM = 256,
	SWITCH_LINK_MTU = 4200,
};

struct switch_port {
	struct port port;
	struct switch_node *node;
	unsigned int rail;
	bool up;
	unsigned int joins;
	struct link_queue to_switch;
	struct link_queue from_switch;
	struct list incoming; /* By the time at which they are due. */
	struct list received; /* Until `release`. */
	uint64_t overflows;
	uint64_t losses; /* On its link, or of what it sent to a port that was cut off. */
};

/* The owner may change `crashed` and `unreachable`, and a port's `up`, at any time. */
struct switch_node {
	struct memory_switch *owner;
	unsigned int number;
	bool crashed;
	struct xr_node_set unreachable;
	struct link_settings settings; /* Of each of its links, in both directions. */
	uint64_t random;
	struct switch_port ports[XR_MAX_RAILS];
};

struct memory_switch {
	unsigned int node_count;
	unsigned int rails;
	/* Tells the owner that a node has a frame due at that time, which may be now. */
	void (*frame_due)(struct memory_switch *self, unsigned int node, uint64_t due);
	struct switch_frame *lent[PORT_BURST];
	struct list spare;
	size_t frame_count;
	struct switch_node nodes[XR_MAX_NODES + 1];
};

/* It must start as all zero, but for `frame_due`. Every port is then up. */
void switch_init(struct memory_switch *self, unsigned int nodes, unsigned int rails, uint64_t seed);
void switch_shape(struct switch_node *node, const struct xr_link_shape *shape);
/* When the next frame reaches any of the node's ports, or NEVER. */
uint64_t switch_next_due(const struct switch_node *node);
/* Frees the frames that are not in use. */
void switch_trim(struct memory_switch *self);

/* The switch knows a port by the last two bytes of its MAC address. */
void switch_mac(unsigned int node, unsigned int rail, uint8_t mac[MAC_LENGTH]);

#endif
