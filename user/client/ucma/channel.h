/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Event channels: each is a session with the engine, known by the descriptor that programs poll. */
#ifndef XROCE_CLIENT_UCMA_CHANNEL_H
#define XROCE_CLIENT_UCMA_CHANNEL_H

#include <pthread.h>

#include "client/library.h"
#include "client/ucma/id_cache.h"

struct cm_channel {
	struct rdma_event_channel rdma;
	int fd; /* The program may write to rdma.fd. */
	ino_t inode;
	uint32_t generation;
	/* The program's, and one for each call: as in Linux, a blocked call keeps it open. */
	_Atomic unsigned int references;

	pthread_mutex_t lock; /* Held for a command, never while waiting for an event. */
	struct xr_connection connection;
	bool engine_gone;
	struct ledger ledger;
};

/* NULL for any other descriptor, which it finds out without a lock or a system call. */
struct cm_channel *cm_channel_get(int fd);
/* Leaves errno alone. Its argument is a void pointer so that it can clean up a cancelled thread. */
void cm_channel_put(void *channel);

#endif
