/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * xroced's two processes. The parent keeps the privileges and does the few things that need them;
 * the engine asks for those through this interface. Requests are synchronous, any thread may make
 * them, and they return 0 or a negative errno with a message.
 */
#ifndef XROCE_DAEMON_PRIVSEP_PARENT_H
#define XROCE_DAEMON_PRIVSEP_PARENT_H

#include "os/log.h"
#include "port/port.h"

struct parent;

/*
 * Forks, and returns only in the engine, with SIGTERM and SIGINT blocked for its signalfd. Call it
 * before making any thread. The parent serves requests and forwards those signals. When the engine
 * has ended, the parent closes every port, calls clean_up (which may be NULL), and exits with the
 * engine's status, or 128 plus its signal. If the parent dies, the engine gets SIGKILL.
 */
int parent_start(struct parent **parent, void (*clean_up)(void *context), void *context,
		 struct error_text *error);

/* Frees the handle, once every port is closed and the engine is about to exit. */
void parent_finish(struct parent *parent);

/*
 * Attaches or adopts the XDP program and binds a socket to each queue. options is a set of enum
 * port_option. Nothing is steered until parent_set_addresses. A failure leaves nothing behind. If
 * the interface is busy it can take 3 s, in case the last engine is still on its way out.
 */
int parent_open_port(struct parent *parent, const char *interface, unsigned int options,
		     struct port **port, struct error_text *error);

/* Frees the port and its sockets, leaves its groups, and detaches a program not adopted. */
void parent_close_port(struct parent *parent, struct port *port);

/*
 * Returns an enum port_health, with a line to log unless it is PORT_HEALTHY, or a negative errno.
 * Call it after a link event, and every second or two: a change of queues sends no event.
 */
int parent_check_port(struct parent *parent, struct port *port, struct error_text *error);

/* Replaces the unicast addresses whose RoCE packets are steered: at most XR_MAX_GIDS. */
int parent_set_addresses(struct parent *parent, struct port *port, const struct xr_ip *addresses,
			 unsigned int count, struct error_text *error);

/*
 * Joins an IP multicast group and steers its packets, or undoes one join: joins are counted.
 * ifindex is the port's own, or that of a VLAN on top of it.
 */
int parent_join_group(struct parent *parent, struct port *port, uint32_t ifindex,
		      const struct xr_ip *group, struct error_text *error);
int parent_leave_group(struct parent *parent, struct port *port, uint32_t ifindex,
		       const struct xr_ip *group, struct error_text *error);

/*
 * Has the kernel resolve a neighbour, or confirm a stale one, on the port or a VLAN on top of it.
 * It does not wait: the answer comes as an RTNL_NEIGHBOUR event.
 */
int parent_prompt_neighbour(struct parent *parent, struct port *port, uint32_t ifindex,
			    const struct xr_ip *ip, struct error_text *error);

#endif
