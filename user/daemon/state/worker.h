/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A thread on the packet path, with its engine and its share of every port's queues. */
#ifndef XROCE_DAEMON_STATE_WORKER_H
#define XROCE_DAEMON_STATE_WORKER_H

#include <poll.h>
#include <stdatomic.h>

#include "daemon/state/daemon.h"
#include "daemon/state/idle.h"

enum {
	RANDOM_POOL = 64
};

struct worker {
	struct host host;
	struct daemon *daemon;
	struct engine *engine;
	unsigned int index;
	unsigned int contexts;
	pthread_t thread;

	/* Its own thread holds the lock, except while it sleeps or is `wanted`. */
	pthread_mutex_t lock;
	int bell;
	bool quit;
	bool asked; /* It has rung the main thread for the path questions that wait. */
	struct waiting waiting;
	unsigned int stream; /* Packets received without a gap. */
	uint64_t received_at;
	uint64_t receive_at;
	uint64_t control_at;
	uint64_t attentive_until;
	uint64_t published_at;
	bool unpublished;
	uint32_t handed_to; /* A bit for each worker that may need waking. */
	uint32_t random[RANDOM_POOL];
	unsigned int random_left;
	struct handover *inbox[MAX_WORKERS]; /* From each other worker. */

	/* For the watchdog: odd while it touches something of a client's, and that client. */
	_Atomic uint64_t visits;
	_Atomic uint32_t visited_pid;

	/* What other threads read or write while it runs has a cache line of its own. */
	_Alignas(XR_CACHE_LINE) atomic_bool wanted;
	atomic_bool asleep;
};

static inline struct core *worker_core(struct worker *worker)
{
	return &worker->engine->core;
}

/* The core in which the main thread counts, and records the causes of its refusals. */
static inline struct core *main_core(struct daemon *daemon)
{
	return worker_core(daemon->workers[0]);
}

int workers_create(struct daemon *daemon, struct error_text *error);
int workers_start(struct daemon *daemon, struct error_text *error);
/* Is worker 0 until the daemon is stopping, and then ends the other threads. */
void workers_run(struct daemon *daemon);

/* For the main thread: holds a worker, or all, between two bursts. They do not nest. */
void worker_enter(struct worker *worker);
void worker_leave(struct worker *worker);
void workers_enter(struct daemon *daemon);
void workers_leave(struct daemon *daemon);

/* One round of the packet path. Returns whether it found work. */
bool worker_step(struct worker *worker);
/* Before a sleep: readies the worker's sockets for any burst, lists them, and returns how many. */
unsigned int worker_leave_sockets(struct worker *worker, struct pollfd *fds);

/* Fills in worker->host. */
void host_init(struct worker *worker);

#endif
