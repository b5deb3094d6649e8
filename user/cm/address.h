/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From IP addresses to a device and a path. Functions that return int give 0, or refuse. */
#ifndef XROCE_CM_ADDRESS_H
#define XROCE_CM_ADDRESS_H

#include "cm/id.h"

/* librdmacm puts either family in a struct sockaddr_in6. */
int endpoint_parse(struct core *core, const struct sockaddr_in6 *address,
		   struct endpoint *endpoint);
void endpoint_build(const struct endpoint *endpoint, struct sockaddr_in6 *address);

int address_bind(struct cm_id *id, const struct endpoint *source);
/* A source of family 0 is left to the route. An event tells the outcome. */
int address_resolve_peer(struct cm_id *id, const struct endpoint *source,
			 const struct endpoint *destination, uint32_t timeout_ms);
void address_forget_path(struct cm_id *id);
/* Tells the id if its address has left the device, or has moved, since `old`. */
void address_check_change(struct cm_id *id, const struct device_state *old);

/* The index of a GID of the IP version of `like`, by preference `wanted`'s; or -1. */
int address_pick_gid(const struct device *device, const struct endpoint *wanted,
		     const struct gid *like);

#endif
