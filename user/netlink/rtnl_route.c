/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Looks up routes and neighbours. */
#include <errno.h>
#include <string.h>

#include "netlink/ip.h"
#include "netlink/netlink.h"

enum {
	NEIGHBOUR_FIXED = NUD_PERMANENT | NUD_NOARP,
	NEIGHBOUR_VALID = NEIGHBOUR_FIXED | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE,
};

/* An IPv4 route can have an IPv6 gateway. */
static void parse_via(const struct nlattr *attribute, struct xr_ip *gateway)
{
	const struct rtvia *via;

	if (!attribute)
		return;
	via = mnl_attr_get_payload(attribute);
	ip_set(gateway, via->rtvia_addr, mnl_attr_get_payload_len(attribute) - sizeof(*via));
}

static int parse_route(const struct nlmsghdr *message, void *data)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *metrics = netlink_find(message, sizeof(*header), RTA_METRICS);
	struct rtnl_route *route = data;

	route->mtu = netlink_u32(netlink_find_nested(metrics, RTAX_MTU));
	route->hop_limit = netlink_u32(netlink_find_nested(metrics, RTAX_HOPLIMIT));
	route->local = header->rtm_type == RTN_LOCAL;
	route->ifindex = netlink_u32(netlink_find(message, sizeof(*header), RTA_OIF));
	if (!netlink_ip(netlink_find(message, sizeof(*header), RTA_GATEWAY), &route->next_hop))
		parse_via(netlink_find(message, sizeof(*header), RTA_VIA), &route->next_hop);
	netlink_ip(netlink_find(message, sizeof(*header), RTA_PREFSRC), &route->source);
	return MNL_CB_OK;
}

int rtnl_get_route(struct rtnl *rtnl, const struct xr_ip *destination, const struct xr_ip *source,
		   uint32_t ifindex, struct rtnl_route *route)
{
	const size_t size = ip_size(destination);
	const struct rtmsg header = { .rtm_family = ip_family(destination),
				      .rtm_dst_len = 8 * size,
				      .rtm_src_len = source ? 8 * size : 0 };
	struct nlmsghdr *request = netlink_begin(rtnl, RTM_GETROUTE, 0, &header, sizeof(header));
	int err;

	if (source && ip_family(source) != ip_family(destination))
		return -EAFNOSUPPORT;
	mnl_attr_put(request, RTA_DST, size, ip_data(destination));
	if (source)
		mnl_attr_put(request, RTA_SRC, size, ip_data(source));
	if (ifindex)
		mnl_attr_put_u32(request, RTA_OIF, ifindex);

	memset(route, 0, sizeof(*route));
	route->next_hop = *destination;
	err = netlink_ask(rtnl, parse_route, route);
	if (source)
		route->source = *source;
	return err;
}

bool netlink_parse_neighbour(const struct nlmsghdr *message, struct rtnl_neighbour *neighbour)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);

	if ((header->ndm_family != AF_INET && header->ndm_family != AF_INET6) ||
	    (header->ndm_flags & NTF_PROXY) ||
	    !netlink_ip(netlink_find(message, sizeof(*header), NDA_DST), &neighbour->ip))
		return false;
	neighbour->ifindex = header->ndm_ifindex;
	neighbour->valid =
		(header->ndm_state & NEIGHBOUR_VALID) &&
		netlink_mac(netlink_find(message, sizeof(*header), NDA_LLADDR), neighbour->mac);
	neighbour->stale = header->ndm_state & NUD_STALE;
	neighbour->failed = header->ndm_state & NUD_FAILED;
	neighbour->fixed = header->ndm_state & NEIGHBOUR_FIXED;
	return true;
}

static int parse_neighbour(const struct nlmsghdr *message, void *neighbour)
{
	netlink_parse_neighbour(message, neighbour);
	return MNL_CB_OK;
}

int rtnl_get_neighbour(struct rtnl *rtnl, uint32_t ifindex, const struct xr_ip *ip,
		       struct rtnl_neighbour *neighbour)
{
	const struct ndmsg header = { .ndm_family = ip_family(ip), .ndm_ifindex = (int)ifindex };
	struct nlmsghdr *request = netlink_begin(rtnl, RTM_GETNEIGH, 0, &header, sizeof(header));
	int err;

	mnl_attr_put(request, NDA_DST, ip_size(ip), ip_data(ip));
	*neighbour = (struct rtnl_neighbour){ .ip = *ip, .ifindex = ifindex };
	err = netlink_ask(rtnl, parse_neighbour, neighbour);
	return err == -ENOENT ? 0 : err;
}

int rtnl_prompt_neighbour(struct rtnl *rtnl, uint32_t ifindex, const struct xr_ip *ip)
{
	const struct ndmsg header = { .ndm_family = ip_family(ip),
				      .ndm_ifindex = (int)ifindex,
				      .ndm_flags = NTF_USE };
	struct rtnl_neighbour known;
	struct nlmsghdr *request;
	int err = rtnl_get_neighbour(rtnl, ifindex, ip, &known);

	/* NTF_USE would turn the administrator's permanent entry into an ordinary one. */
	if (err || known.fixed)
		return err;
	request = netlink_begin(rtnl, RTM_NEWNEIGH, NLM_F_CREATE, &header, sizeof(header));
	mnl_attr_put(request, NDA_DST, ip_size(ip), ip_data(ip));
	return netlink_ask(rtnl, NULL, NULL);
}
