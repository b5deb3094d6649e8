/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes the UDP port's sockets. It runs in the parent, since the engine may open no IP socket. */
#ifndef XROCE_PORT_UDP_BIND_H
#define XROCE_PORT_UDP_BIND_H

#include <stdint.h>

#include <xroce/maps.h>

#include "os/log.h"

/*
 * Binds `count` sockets to port 4791 of an address of the interface, or of a multicast group, which
 * they then join. The kernel spreads peers over them. Returns 0, or a negative errno and a message:
 * -EADDRNOTAVAIL means that the host does not have the address, or has no IPv6.
 */
int udp_bind(const struct xr_ip *address, uint32_t ifindex, int *fds, unsigned int count,
	     struct error_text *error);

#endif
