/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Spreads multicast memberships over sockets: by default, one holds only 20 IPv4 groups. */
#include "port/groups.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "netlink/ip.h"

static int change_membership(const struct membership *member, bool join)
{
	struct ipv6_mreq ipv6 = { .ipv6mr_interface = member->ifindex };
	struct ip_mreqn ipv4 = { .imr_ifindex = (int)member->ifindex };
	int failed;

	if (ip_is_v4(&member->group)) {
		memcpy(&ipv4.imr_multiaddr, ip_data(&member->group), sizeof(ipv4.imr_multiaddr));
		failed = setsockopt(member->fd, IPPROTO_IP,
				    join ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP, &ipv4,
				    sizeof(ipv4));
	} else {
		memcpy(&ipv6.ipv6mr_multiaddr, &member->group, sizeof(ipv6.ipv6mr_multiaddr));
		failed = setsockopt(member->fd, IPPROTO_IPV6,
				    join ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP, &ipv6, sizeof(ipv6));
	}
	return failed ? -errno : 0;
}

static struct membership *find(struct groups *groups, uint32_t ifindex, const struct xr_ip *group)
{
	for (unsigned int i = 0; i < groups->count; i++)
		if (groups->members[i].ifindex == ifindex &&
		    ip_equal(&groups->members[i].group, group))
			return &groups->members[i];
	return NULL;
}

static bool join_on_old_socket(const struct groups *groups, struct membership *member)
{
	member->fd = -1;
	for (unsigned int i = groups->count; i-- > 0;) {
		const struct membership *other = &groups->members[i];

		if (other->fd == member->fd ||
		    ip_family(&other->group) != ip_family(&member->group))
			continue;
		member->fd = other->fd;
		if (!change_membership(member, true))
			return true;
	}
	return false;
}

/* The socket is never bound, so it receives nothing. */
static int join_on_new_socket(struct membership *member)
{
	int err;

	member->fd = socket(ip_family(&member->group), SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (member->fd < 0)
		return -errno;
	err = change_membership(member, true);
	if (err)
		close(member->fd);
	return err;
}

int groups_join(struct groups *groups, uint32_t ifindex, const struct xr_ip *group)
{
	struct membership member = { .group = *group, .ifindex = ifindex, .joins = 1 };
	struct membership *known = find(groups, ifindex, group);
	int err;

	if (known) {
		known->joins++;
		return 0;
	}
	if (groups->count == XR_MCAST_SHARES * XR_MAX_MCAST_GROUPS)
		return -ENOSPC;
	err = join_on_old_socket(groups, &member) ? 0 : join_on_new_socket(&member);
	if (!err)
		groups->members[groups->count++] = member;
	return err;
}

static void remove_member(struct groups *groups, struct membership *member)
{
	const int fd = member->fd;

	change_membership(member, false);
	*member = groups->members[--groups->count];
	for (unsigned int i = 0; i < groups->count; i++)
		if (groups->members[i].fd == fd)
			return;
	close(fd);
}

int groups_leave(struct groups *groups, uint32_t ifindex, const struct xr_ip *group)
{
	struct membership *member = find(groups, ifindex, group);

	if (!member)
		return -ENOENT;
	if (!--member->joins)
		remove_member(groups, member);
	return 0;
}

bool groups_contain(const struct groups *groups, const struct xr_ip *group)
{
	for (unsigned int i = 0; i < groups->count; i++)
		if (ip_equal(&groups->members[i].group, group))
			return true;
	return false;
}

void groups_leave_all(struct groups *groups)
{
	while (groups->count)
		remove_member(groups, &groups->members[groups->count - 1]);
}
