// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One round of the packet path: receive, run, send. Worker N has the queues N, N + workers, ... */
#include "daemon/datapath/handover.h"
#include "daemon/network/links.h"
#include "daemon/state/worker.h"

#define STREAM_GAP (5 * MICROSECOND)
#define GATHER_TIME (12 * MICROSECOND)
#define MONOLOGUE_GAP (200 * MICROSECOND)

enum {
	RECEIVE_BURST = 64,
	STREAM_PACKETS = 24,
	MONOLOGUE_PACKETS = 1024,
};

static unsigned int receive(struct worker *worker, struct device *device, struct xsk *xsk)
{
	struct xsk_packet packets[RECEIVE_BURST];
	struct arrival arrivals[RECEIVE_BURST];
	unsigned int count = xsk_receive(xsk, packets, RECEIVE_BURST);

	for (unsigned int i = 0; i < count; i++)
		arrivals[i] = (struct arrival){ .device = device,
						.frame = packets[i].data,
						.length = packets[i].length,
						.sender = NOBODY };
	if (count)
		engine_receive(worker->engine, arrivals, count);
	xsk_set_thrifty(xsk, worker->engine->monologue >= MONOLOGUE_PACKETS);
	xsk_release(xsk);
	return count;
}

static struct port *port_at(const struct worker *worker, unsigned int index)
{
	const struct link *link = worker->daemon->links[index];

	return link ? link->port : NULL;
}

/*
 * A worker that keeps up with a stream would take it a packet at a time, each with a copy of its
 * own, and pull the rings' cache lines from under the kernel. So it lets a burst gather.
 */
static void moderate(struct worker *worker, unsigned int count, uint64_t now)
{
	if (!count && now - worker->received_at > STREAM_GAP)
		worker->stream = 0;
	if (!count && now - worker->received_at > MONOLOGUE_GAP)
		worker->engine->monologue = 0;
	if (!count)
		return;
	worker->received_at = now;
	worker->stream = least(worker->stream + count, STREAM_PACKETS);
	worker->waiting.backlog |= count >= RECEIVE_BURST / 2;
	if (worker->stream == STREAM_PACKETS && count < RECEIVE_BURST / 2)
		worker->receive_at = now + GATHER_TIME;
}

static bool receive_all(struct worker *worker)
{
	struct core *core = worker_core(worker);
	unsigned int count = 0;

	if (core->now < worker->receive_at)
		return false;
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		const struct port *port = port_at(worker, i);

		for (unsigned int queue = worker->index; port && queue < port->info.queues;
		     queue += core->workers)
			count += receive(worker, core->devices[i], port->sockets[queue]);
	}
	moderate(worker, count, core->now);
	return count;
}

bool worker_step(struct worker *worker)
{
	bool busy;

	engine_set_time(worker->engine, clock_now(CLOCK_MONOTONIC));
	busy = worker_core(worker)->workers > 1 && handover_receive(worker);
	busy |= receive_all(worker);
	busy |= engine_run(worker->engine);
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
		if (port_at(worker, i))
			busy |= xsk_kick(port_at(worker, i)->sockets[worker->index]);
	if (worker->handed_to)
		handover_wake(worker);
	return busy;
}

unsigned int worker_leave_sockets(struct worker *worker, struct pollfd *fds)
{
	unsigned int count = 0;

	worker->engine->monologue = 0;
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		const struct port *port = port_at(worker, i);

		for (unsigned int queue = worker->index; port && queue < port->info.queues;
		     queue += worker->daemon->options.workers) {
			xsk_set_thrifty(port->sockets[queue], false);
			fds[count++] = (struct pollfd){ xsk_fd(port->sockets[queue]), POLLIN, 0 };
		}
	}
	return count;
}
