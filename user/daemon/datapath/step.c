// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/datapath/step.h"

#include "daemon/datapath/handover.h"

/* NULL for a device that does not exist, or whose port is stopped. */
static struct port *port_at(const struct shard *shard, unsigned int index)
{
	const struct link *link = shard->node->links[index];

	return link && link->started ? link->port : NULL;
}

static unsigned int receive(struct shard *shard, struct device *device, struct port *port,
			    uint32_t queue)
{
	struct port_packet packets[PORT_BURST];
	struct arrival arrivals[PORT_BURST];
	unsigned int count = port->ops->receive(port, queue, packets, PORT_BURST);

	if (!count)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		arrivals[i] = (struct arrival){ .device = device,
						.frame = packets[i].data,
						.length = packets[i].length,
						.udp = packets[i].udp,
						.sender = NOBODY };
	engine_receive(shard->engine, arrivals, count);
	port->ops->release(port, queue);
	return count;
}

/* A second burst that is waiting shares the first one's ACKs, which cost as much as data to send.
 */
static unsigned int receive_bursts(struct shard *shard, struct device *device, struct port *port,
				   uint32_t queue)
{
	unsigned int count = receive(shard, device, port, queue);

	return count == PORT_BURST ? count + receive(shard, device, port, queue) : count;
}

static bool receive_all(struct shard *shard)
{
	struct core *core = shard_core(shard);
	unsigned int count = 0;

	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		struct port *port = port_at(shard, i);

		for (uint32_t queue = shard->index; port && queue < port->queues;
		     queue += core->workers)
			count += receive_bursts(shard, core->devices[i], port, queue);
	}
	if (count >= PORT_BURST / 2)
		shard->worker->idle.backlog = true;
	return count;
}

static bool flush_all(struct shard *shard)
{
	bool unfinished = false;

	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		struct port *port = port_at(shard, i);

		if (port && port->queues && port->ops->flush(port, shard->index))
			unfinished = true;
	}
	return unfinished;
}

bool shard_step(struct shard *shard)
{
	bool busy;

	engine_set_time(shard->engine, clock_now(CLOCK_MONOTONIC));
	busy = shard_core(shard)->workers > 1 && handover_receive(shard);
	busy |= receive_all(shard);
	busy |= engine_run(shard->engine);
	busy |= flush_all(shard);
	if (shard->handed_to)
		handover_wake(shard);
	engine_wake_pollers(shard->engine);
	return busy;
}

unsigned int shard_list_fds(const struct shard *shard, struct pollfd fds[MAX_SHARD_FDS])
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		const struct port *port = port_at(shard, i);

		for (uint32_t queue = shard->index; port && queue < port->queues;
		     queue += shard->node->shard_count)
			fds[count++] =
				(struct pollfd){ port->ops->poll_fd(port, queue), POLLIN, 0 };
	}
	return count;
}
