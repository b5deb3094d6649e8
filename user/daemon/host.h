/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* struct host as xroced provides it: what a shard's engine needs of the system. */
#ifndef XROCE_DAEMON_HOST_H
#define XROCE_DAEMON_HOST_H

#include "objects/host.h"

/* Each shard has a copy, as its `host`. */
extern const struct host host_operations;

#endif
