// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The real world, as a worker's engine sees it. */
#include <stdlib.h>
#include <sys/random.h>

#include "daemon/datapath/captures.h"
#include "daemon/datapath/client_memory.h"
#include "daemon/datapath/handover.h"
#include "daemon/datapath/word_lock.h"
#include "daemon/network/links.h"
#include "daemon/network/neighbours.h"
#include "daemon/sessions/channel.h"
#include "daemon/state/watchdog.h"
#include "transport/burst.h"

static struct worker *worker_of(struct host *host)
{
	return container_of(host, struct worker, host);
}

static struct link *link_of(struct host *host, const struct device *device)
{
	return device->gone ? NULL : worker_of(host)->daemon->links[device->index];
}

static void *heap_alloc(struct heap *heap, size_t size)
{
	(void)heap;
	return calloc(1, size);
}

static void heap_free(struct heap *heap, void *memory)
{
	(void)heap;
	free(memory);
}

static uint32_t draw_random(struct host *host)
{
	struct worker *worker = worker_of(host);

	_Static_assert(sizeof(worker->random) <= 256, "getrandom gives that much whole");
	while (!worker->random_left) {
		if (getrandom(worker->random, sizeof(worker->random), 0) > 0) {
			worker->random_left = RANDOM_POOL;
		} else if (errno != EINTR) {
			log_line("getrandom: %s; keys would be guessable", strerror(errno));
			abort();
		}
	}
	return worker->random[--worker->random_left];
}

static size_t copy(struct host *host, struct space *space, const struct transfer *transfer)
{
	struct worker *worker = worker_of(host);
	size_t done;

	watchdog_enter(worker, space->pid);
	done = space_copy(space, transfer, &worker_core(worker)->counters);
	watchdog_leave(worker);
	return done;
}

static bool is_gone(struct host *host, struct space *space)
{
	struct worker *worker = worker_of(host);
	bool gone;

	watchdog_enter(worker, space->pid);
	gone = space_is_gone(space);
	watchdog_leave(worker);
	return gone;
}

/* A path is ready for the wire only while its link has a port. */
static struct xsk *socket_for(struct host *host, const struct device *device)
{
	return link_of(host, device)->port->sockets[worker_of(host)->index];
}

static unsigned int reserve(struct host *host, struct device *device, uint8_t **frames,
			    unsigned int count)
{
	_Static_assert((int)BURST <= (int)XSK_MAX_RESERVE, "a burst fits one reservation");
	return xsk_reserve(socket_for(host, device), frames, count);
}

static void commit(struct host *host, struct device *device, const uint32_t *lengths,
		   unsigned int count)
{
	xsk_commit(socket_for(host, device), lengths, count);
}

static void hand_over(struct host *host, unsigned int worker, const struct arrival *arrival)
{
	handover_send(worker_of(host), worker, arrival);
}

static void tap(struct host *host, const struct arrival *frame, struct party receiver)
{
	captures_tap(worker_of(host)->daemon, frame, receiver);
}

static int find_route(struct host *host, const struct gid *source, const struct gid *destination,
		      uint32_t ifindex, struct route *route)
{
	return neighbours_route(worker_of(host)->daemon, source, destination, ifindex, route);
}

static int find_egress(struct host *host, uint32_t ifindex, uint8_t tos, struct egress *egress)
{
	return neighbours_egress(worker_of(host)->daemon, ifindex, tos, egress);
}

static int join(struct host *host, struct device *device, const struct gid *group)
{
	return link_join(worker_of(host)->daemon, link_of(host, device), group);
}

static void leave(struct host *host, struct device *device, const struct gid *group)
{
	link_leave(worker_of(host)->daemon, link_of(host, device), group);
}

static void post(struct host *host, struct channel *channel, const void *message, size_t size)
{
	if (!channel_post(channel, message, size))
		worker_core(worker_of(host))->counters.events_dropped++;
}

static void retract(struct host *host, struct channel *channel, const struct xr_event *event)
{
	(void)host;
	channel_retract(channel, event);
}

static void close_channel(struct host *host, struct channel *channel)
{
	(void)host;
	channel_close(channel);
}

void host_init(struct worker *worker)
{
	worker->host = (struct host){
		.heap = { heap_alloc, heap_free },
		.random = draw_random,
		.copy = copy,
		.lock_word = word_lock,
		.unlock_word = word_unlock,
		.space_is_gone = is_gone,
		.reserve = reserve,
		.commit = commit,
		.hand_over = hand_over,
		.tap = tap,
		.route = find_route,
		.egress = find_egress,
		.join = join,
		.leave = leave,
		.post = post,
		.retract = retract,
		.close = close_channel,
	};
}
