/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Chooses the kind of port for an interface. It is the only place that knows the kinds. */
#ifndef XROCE_DAEMON_NETWORK_PORT_CHOICE_H
#define XROCE_DAEMON_NETWORK_PORT_CHOICE_H

#include "daemon/state/node.h"

/*
 * Sets the link's port, and whether it is replaceable. `interface` is NULL for the local-only
 * device. After a success, `error` is empty or says why XDP was passed over.
 */
int port_choose(struct node *node, struct link *link, const char *interface,
		enum xr_datapath datapath, struct error_text *error);

/*
 * Opens the UDP port for a link whose XDP port has failed with `err` and `error`, if that is
 * allowed and would help. Returns 0, with the reason in `error`, or else a negative errno and a
 * message.
 */
int port_fall_back(struct node *node, struct link *link, const char *interface, int err,
		   struct port **port, struct error_text *error);

#endif
