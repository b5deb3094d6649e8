/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One NETLINK_RDMA request that is being answered about one device. */
#ifndef XROCE_CLIENT_NETLINK_QUERY_H
#define XROCE_CLIENT_NETLINK_QUERY_H

#include <rdma/rdma_netlink.h>

#include "client/netlink/message.h"
#include "ipc/connection.h"

struct query {
	const struct nlmsghdr *request;
	struct replies *replies;
	struct xr_connection *engine;
	uint32_t slot;
	struct xr_device_info device;
};

/* Starts a reply with the attributes that name the device. */
static inline void query_start_reply(const struct query *query)
{
	reply_start(query->replies, query->request);
	reply_u32(query->replies, RDMA_NLDEV_ATTR_DEV_INDEX, query->device.index);
	reply_string(query->replies, RDMA_NLDEV_ATTR_DEV_NAME, query->device.name);
}

#endif
