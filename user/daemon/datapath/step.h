/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One round of the packet path, for one shard: receive, run the engine, send. */
#ifndef XROCE_DAEMON_DATAPATH_STEP_H
#define XROCE_DAEMON_DATAPATH_STEP_H

#include <poll.h>

#include "daemon/state/node.h"

enum {
	MAX_SHARD_FDS = XR_MAX_DEVICES * XR_MAX_QUEUES
};

/* Returns whether it found work. */
bool shard_step(struct shard *shard);
/* Lists the descriptors on which its packets arrive, and returns how many there are. */
unsigned int shard_list_fds(const struct shard *shard, struct pollfd fds[MAX_SHARD_FDS]);

#endif
