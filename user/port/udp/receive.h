/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The receiving side of one queue. A message from the kernel can be many packets joined, and these
 * are handed out over as many calls as they need.
 */
#ifndef XROCE_PORT_UDP_RECEIVE_H
#define XROCE_PORT_UDP_RECEIVE_H

#include "port/port.h"
#include "port/udp/sockets.h"
#include "wire/icrc.h"

enum {
	UDP_MESSAGES = 32,
	UDP_BUFFER_SIZE = 64 << 10,
};

/* What is left of a message. `udp` describes its next packet, with the length of a full one. */
struct udp_message {
	uint8_t *data;
	uint32_t left;
	struct udp_datagram udp;
};

struct udp_receiver {
	struct udp_sockets *sockets;
	const char *interface; /* For the log. */
	/* The messages from `next` up to `count` have packets left. */
	unsigned int next;
	unsigned int count;
	unsigned int reads;
	bool joined;	       /* The last messages were large. */
	struct gid bad_source; /* Of the latest packets, all of which had a wrong ICRC. */
	unsigned int bad_in_a_row;
	bool told_of_nat;
	struct udp_message messages[UDP_MESSAGES];
	struct icrc_solver solver;
	_Alignas(XR_CACHE_LINE) uint8_t buffers[UDP_MESSAGES][UDP_BUFFER_SIZE];
};

/* As in struct port_ops. The packets stay valid until the next call. */
unsigned int udp_receive(struct udp_receiver *receiver, struct port_packet *packets,
			 unsigned int capacity);

#endif
