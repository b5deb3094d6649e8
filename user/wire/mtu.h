/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From the MTU of a link or a route, in bytes of an IP packet, to a path MTU (enum ibv_mtu). */
#ifndef XROCE_WIRE_MTU_H
#define XROCE_WIRE_MTU_H

#include <infiniband/verbs.h>

#include "wire/packet.h"

enum {
	/* What Linux's iboe_get_mtu() leaves: IPv6, and the longest headers of any packet. */
	MTU_HEADER_ALLOWANCE = 96,
	/* Beside IP's, those of an RC packet that can be full: a write with immediate data. */
	MTU_RC_HEADERS = UDP_LENGTH + BTH_LENGTH + 16 + 4 + ICRC_LENGTH,
};

static inline enum ibv_mtu mtu_within(uint32_t ip_mtu, uint32_t headers)
{
	enum ibv_mtu mtu = IBV_MTU_4096;

	while (mtu > IBV_MTU_256 && (128U << mtu) + headers > ip_mtu)
		mtu--;
	return mtu;
}

/* What a port reports and the CM asks for, as in Linux. */
static inline enum ibv_mtu mtu_to_offer(uint32_t ip_mtu)
{
	return mtu_within(ip_mtu, MTU_HEADER_ALLOWANCE);
}

/* The most that a program or a peer may ask for, which can be one step more. */
static inline enum ibv_mtu mtu_to_accept(uint32_t ip_mtu, const struct gid *destination)
{
	return mtu_within(ip_mtu,
			  MTU_RC_HEADERS + (gid_is_ipv4(destination) ? IPV4_LENGTH : IPV6_LENGTH));
}

#endif
