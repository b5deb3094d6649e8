/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Converts between GIDs and the socket addresses of UDP port 4791. */
#ifndef XROCE_PORT_UDP_ADDRESS_H
#define XROCE_PORT_UDP_ADDRESS_H

#include <netinet/in.h>

#include "wire/packet.h"

/* From linux/in6.h, which clashes with the C library's header. */
#define IPV6_FLOWINFO 11
#define IPV6_FLOWINFO_SEND 33
#define IPV6_AUTOFLOWLABEL 70

union udp_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* The kernel looks at `ifindex` only for an IPv6 address that needs a scope. */
static inline union udp_address udp_address_of(const struct gid *gid, uint32_t ifindex)
{
	union udp_address address = { .ipv6 = { .sin6_port = htons(ROCE_UDP_PORT) } };

	if (gid_is_ipv4(gid)) {
		address.ipv4.sin_family = AF_INET;
		memcpy(&address.ipv4.sin_addr, gid->raw + GID_IPV4_OFFSET, sizeof(struct in_addr));
	} else {
		address.ipv6.sin6_family = AF_INET6;
		memcpy(&address.ipv6.sin6_addr, gid->raw, sizeof(gid->raw));
		address.ipv6.sin6_scope_id = ifindex;
	}
	return address;
}

static inline struct gid udp_address_gid(const union udp_address *address)
{
	if (address->any.sa_family == AF_INET)
		return gid_from_ipv4(&address->ipv4.sin_addr);
	return gid_from(&address->ipv6.sin6_addr);
}

#endif
