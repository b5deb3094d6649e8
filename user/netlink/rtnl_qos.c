/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Maps a TOS to a service level, by the rule of the kernel's RDMA connection manager. */
#include <linux/pkt_sched.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>

#include "netlink/netlink.h"

struct mqprio_search {
	struct netlink_list found; /* Of struct tc_mqprio_qopt. */
	uint32_t ifindex;
};

/* The priority that a socket with this TOS gives its packets: see tc-prio(8). */
static unsigned int priority_of(uint8_t tos)
{
	if (tos & IPTOS_LOWDELAY)
		return tos & IPTOS_THROUGHPUT ? TC_PRIO_INTERACTIVE_BULK : TC_PRIO_INTERACTIVE;
	return tos & IPTOS_THROUGHPUT ? TC_PRIO_BULK : TC_PRIO_BESTEFFORT;
}

void netlink_parse_egress_map(const struct nlattr *map, uint8_t priorities[RTNL_PRIORITIES])
{
	const struct nlattr *entry;

	if (!map)
		return;
	mnl_attr_for_each_nested(entry, map)
	{
		const struct ifla_vlan_qos_mapping *mapping = mnl_attr_get_payload(entry);

		if (mnl_attr_get_payload_len(entry) >= sizeof(*mapping) &&
		    mapping->from < RTNL_PRIORITIES)
			priorities[mapping->from] = mapping->to;
	}
}

static int parse_qdisc(const struct nlmsghdr *message, void *data)
{
	const struct tcmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *kind = netlink_find(message, sizeof(*header), TCA_KIND);
	const struct nlattr *options = netlink_find(message, sizeof(*header), TCA_OPTIONS);
	struct mqprio_search *search = data;

	if ((uint32_t)header->tcm_ifindex != search->ifindex || !kind ||
	    strcmp(mnl_attr_get_str(kind), "mqprio") != 0 || !options ||
	    mnl_attr_get_payload_len(options) < sizeof(struct tc_mqprio_qopt))
		return MNL_CB_OK;
	return netlink_append(&search->found, mnl_attr_get_payload(options));
}

int rtnl_get_service_level(struct rtnl *rtnl, const struct rtnl_link *link, uint8_t tos)
{
	struct mqprio_search search = { .found.item_size = sizeof(struct tc_mqprio_qopt),
					.ifindex = link->vlan_parent ?: link->ifindex };
	const struct tcmsg header = { .tcm_ifindex = (int)search.ifindex };
	const struct tc_mqprio_qopt *mqprio;
	int count, level;

	netlink_begin(rtnl, RTM_GETQDISC, NLM_F_DUMP, &header, sizeof(header));
	count = netlink_dump(rtnl, parse_qdisc, &search, &search.found);
	if (count < 0)
		return count;
	mqprio = search.found.items;
	if (count && mqprio->num_tc)
		level = mqprio->prio_tc_map[priority_of(tos)];
	else
		level = link->vlan_priorities[priority_of(tos)];
	free(search.found.items);
	return level;
}
