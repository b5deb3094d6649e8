/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The port that carries RoCEv2 packets through ordinary UDP sockets, and needs no privilege. */
#ifndef XROCE_PORT_UDP_UDP_PORT_H
#define XROCE_PORT_UDP_UDP_PORT_H

#include "port/parent/client.h"
#include "port/port.h"

/* It has a queue for each worker. Returns 0, or a negative errno and a message. */
int udp_port_open(struct parent *parent, const struct rtnl_link *link, unsigned int workers,
		  struct port **port, struct error_text *error);

#endif
