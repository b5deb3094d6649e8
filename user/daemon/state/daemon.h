/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The engine process's state.
 *
 * The main thread is worker 0, and between bursts it also does all the control work: sessions,
 * links and neighbours. It touches another worker's engine only inside worker_enter(), and changes
 * what all workers read only inside workers_enter(), so the packet path takes no lock.
 */
#ifndef XROCE_DAEMON_STATE_DAEMON_H
#define XROCE_DAEMON_STATE_DAEMON_H

#include <pthread.h>

#include <xroce/rendezvous.h>

#include "daemon/state/options.h"
#include "engine/engine.h"
#include "os/clock.h"
#include "os/log.h"
#include "os/netns.h"

struct daemon;

/* A descriptor that the main thread waits on. */
struct event_source {
	int fd;
	void (*ready)(struct daemon *daemon, struct event_source *source);
};

struct daemon {
	struct options options;
	uid_t starter; /* Privileged, as root is. */
	struct xr_place place;
	struct netns netns;
	struct parent *parent;
	bool stopping;

	int epoll;
	struct event_source signals;
	struct event_source ticks;
	struct event_source bell; /* Other workers ring it when they have path questions. */

	struct worker *workers[MAX_WORKERS];
	struct link *links[XR_MAX_DEVICES];
	struct network *network;
	struct sessions *sessions;
	struct stats *stats;
	int sysfs; /* The directory that holds the devices' files of /sys and /dev. */

	pthread_mutex_t capture_lock;
	struct list captures;
};

/* Returns 0 or a negative errno. Any thread may call these. */
int source_watch(struct daemon *daemon, struct event_source *source, uint32_t events);
void source_ignore(struct daemon *daemon, struct event_source *source);
/* Stops watching and closes, if the descriptor is open. */
void source_close(struct daemon *daemon, struct event_source *source);

/* Gives one source that is ready, so that its handler may free any other; or NULL. */
struct event_source *source_next(struct daemon *daemon);

/* For an eventfd or a timerfd. */
void eventfd_signal(int fd);
void eventfd_drain(int fd);

#endif
