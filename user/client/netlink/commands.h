/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands of NETLINK_RDMA, as iproute2's rdma, rdma-core and UCX give them. */
#ifndef XROCE_CLIENT_NETLINK_COMMANDS_H
#define XROCE_CLIENT_NETLINK_COMMANDS_H

#include "client/netlink/message.h"

/* Carries the request out, and appends all that the kernel would send back. */
void netlink_answer(const struct nlmsghdr *request, struct replies *replies);

#endif
