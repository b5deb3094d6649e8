/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The sockets that hold UDP port 4791, so that a RoCE packet which missed steering is counted and
 * draws no ICMP error. One pair serves every interface.
 */
#ifndef XROCE_PORT_XDP_UDP_SINK_H
#define XROCE_PORT_XDP_UDP_SINK_H

#include "os/log.h"

enum {
	SINK_SOCKETS = 2
}; /* IPv4 and IPv6. */

/*
 * Opens what it can, and leaves -1 for the rest. Returns 0, or a negative errno and a message to
 * log: xroce works without them. It needs no privilege, but must come before the sandbox.
 */
int udp_sink_open(int fds[SINK_SOCKETS], struct error_text *error);

/* Discards one packet. Returns the index of the interface that it came by, or 0 if none waits. */
unsigned int udp_sink_discard(int fd);

#endif
