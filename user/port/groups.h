/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The multicast groups that a port has joined. Joining through the kernel sets the card's filter
 * and tells the switches, by IGMP or MLD.
 */
#ifndef PORT_GROUPS_H
#define PORT_GROUPS_H

#include <stdbool.h>
#include <stdint.h>

#include <xroce/maps.h>

struct membership {
	struct xr_ip group;
	uint32_t ifindex;
	uint32_t joins;
	int fd; /* Shared with as many other memberships as the kernel allows. */
};

/* All zero is empty. */
struct groups {
	unsigned int count;
	struct membership members[XR_MCAST_SHARES * XR_MAX_MCAST_GROUPS];
};

/* Both return 0 or a negative errno: -ENOSPC for too many groups, -ENOENT for one not joined. */
int groups_join(struct groups *groups, uint32_t ifindex, const struct xr_ip *group);
int groups_leave(struct groups *groups, uint32_t ifindex, const struct xr_ip *group);

/* Whether the group is joined on any interface. */
bool groups_contain(const struct groups *groups, const struct xr_ip *group);
void groups_leave_all(struct groups *groups);

#endif
