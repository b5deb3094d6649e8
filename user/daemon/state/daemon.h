/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The state of the engine's process. What belongs to one host is in struct node. */
#ifndef XROCE_DAEMON_STATE_DAEMON_H
#define XROCE_DAEMON_STATE_DAEMON_H

#include <sys/types.h>

#include "daemon/state/options.h"
#include "daemon/state/worker.h"

struct daemon {
	struct options options;
	uid_t starter; /* The user who started it, who may do what root may. */
	struct parent *parent;
	int epoll; /* The main thread's, for all control work. */
	bool stopping;
	bool objects_destroyed; /* Since the heap was last trimmed. */
	struct worker *workers[MAX_WORKERS];
};

#endif
