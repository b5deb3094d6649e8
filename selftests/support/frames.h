/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Parses a whole Ethernet frame, as a port and then the engine do. */
#ifndef XROCE_SELFTESTS_SUPPORT_FRAMES_H
#define XROCE_SELFTESTS_SUPPORT_FRAMES_H

#include "wire/packet.h"

/* Checks everything but the ICRC. The packet points into the frame. */
static inline bool frame_parse(struct packet *packet, uint8_t *frame, uint32_t length)
{
	struct udp_datagram udp;

	frame_unwrap(&udp, frame, length, false);
	return packet_parse(packet, &udp, frame);
}

/* These two are for a packet that frame_parse has accepted. */
static inline uint32_t packet_ip_length(const struct packet *packet)
{
	return (gid_is_ipv4(&packet->envelope.source) ? IPV4_LENGTH : IPV6_LENGTH) + UDP_LENGTH +
	       packet->udp_length;
}

static inline uint8_t *packet_ip(const struct packet *packet)
{
	uint8_t *bth = packet->payload - traits_header_length(packet->traits);

	return bth + packet->udp_length - packet_ip_length(packet);
}

#endif
