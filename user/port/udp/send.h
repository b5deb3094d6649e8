/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The sending side of one queue. The engine builds Ethernet frames, and only their UDP payloads
 * are sent. Those that follow each other to one peer go as the segments of one message.
 */
#ifndef XROCE_PORT_UDP_SEND_H
#define XROCE_PORT_UDP_SEND_H

#include <stdatomic.h>

#include "port/port.h"
#include "port/udp/sockets.h"

enum {
	UDP_SEND_FRAMES = 2 * PORT_BURST
};

struct udp_sender {
	struct udp_sockets *sockets;
	const char *interface; /* For the log. */
	bool unsegmented;      /* The kernel has refused to segment. */
	/* The frames from `sent` up to `queued` wait. Both return to 0 when none does. */
	unsigned int sent;
	unsigned int queued;
	_Atomic uint64_t dropped;
	struct udp_datagram returned; /* The latest failure, until `receive` has reported it. */
	struct udp_datagram datagrams[UDP_SEND_FRAMES];
	/* The usual payload then starts a cache line, and its CRC is aligned too. */
	_Alignas(XR_CACHE_LINE) uint8_t
		skew[XR_CACHE_LINE - ETHERNET_LENGTH - IPV4_LENGTH - UDP_LENGTH - BTH_LENGTH];
	uint8_t frames[UDP_SEND_FRAMES][MAX_FRAME];
};

/* As in struct port_ops. */
unsigned int udp_reserve(struct udp_sender *sender, uint8_t **frames, unsigned int count);
void udp_commit(struct udp_sender *sender, const uint32_t *lengths, unsigned int count);
bool udp_flush(struct udp_sender *sender);
void udp_prompt_neighbour(struct udp_sender *sender, const struct next_hop *hop);

#endif
