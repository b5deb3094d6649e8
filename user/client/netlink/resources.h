/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The answers for `rdma resource`. Each returns 0 or a positive errno. */
#ifndef XROCE_CLIENT_NETLINK_RESOURCES_H
#define XROCE_CLIENT_NETLINK_RESOURCES_H

#include "client/netlink/query.h"

int resources_summarise(const struct query *query);
/* For the commands that get QPs, CQs, MRs, PDs, SRQs, contexts and CM ids. */
int resources_list(const struct query *query);

#endif
