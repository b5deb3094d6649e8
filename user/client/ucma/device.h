/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * /dev/infiniband/rdma_cm. Every build of librdmacm opens it, checks it with fstat and writes its
 * commands to it, however it was linked or loaded.
 */
#ifndef XROCE_CLIENT_UCMA_DEVICE_H
#define XROCE_CLIENT_UCMA_DEVICE_H

#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

static inline bool ucma_is_device(const char *path)
{
	return path && path[0] == '/' && path[1] == 'd' && !strcmp(path, "/dev/infiniband/rdma_cm");
}

/* As open(2): the descriptor of a new event channel, or -1 with errno set. */
int ucma_open(int flags);

/* What fstat gives as a channel's st_rdev. librdmacm compares it with what NETLINK_RDMA says. */
dev_t ucma_device_number(void);

#endif
