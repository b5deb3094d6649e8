// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/network/stats.h"

#include <stdlib.h>

#include "daemon/network/links.h"

struct stats {
	pthread_mutex_t lock;
	struct xr_driver_counters drivers[MAX_WORKERS];
	struct xr_port_counters ports[XR_MAX_DEVICES][MAX_WORKERS];
};

int stats_create(struct daemon *daemon)
{
	daemon->stats = calloc(1, sizeof(*daemon->stats));
	if (!daemon->stats)
		return -ENOMEM;
	pthread_mutex_init(&daemon->stats->lock, NULL);
	return 0;
}

/* Each total is stored whole, since bpftool may be reading. */
static void add_up(void *totals, const void *parts, size_t size, unsigned int count)
{
	size_t fields = size / sizeof(__u64);

	for (size_t field = 0; field < fields; field++) {
		__u64 total = 0;

		for (unsigned int i = 0; i < count; i++)
			total += ((const __u64 *)parts)[i * fields + field];
		((volatile __u64 *)totals)[field] = total;
	}
}

void stats_publish(struct worker *worker)
{
	struct daemon *daemon = worker->daemon;
	struct core *core = worker_core(worker);
	struct stats *stats = daemon->stats;

	pthread_mutex_lock(&stats->lock);
	stats->drivers[worker->index] = core->counters;
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++) {
		struct port *port;

		if (!core->devices[i])
			continue;
		stats->ports[i][worker->index] = core->devices[i]->counters;
		port = daemon->links[i]->port;
		if (!port)
			continue;
		add_up(&port->counters->counters, stats->ports[i], sizeof(struct xr_port_counters),
		       core->workers);
		add_up(&port->driver->counters, stats->drivers, sizeof(struct xr_driver_counters),
		       core->workers);
	}
	pthread_mutex_unlock(&stats->lock);
}

void stats_read(struct daemon *daemon, uint32_t device, struct xr_reply *reply)
{
	struct link *link = device == XR_NO_DEVICE ? NULL : daemon->links[device];
	unsigned int workers = daemon->options.workers;

	if (link)
		link_count_drops(daemon, link);
	for (unsigned int i = 0; i < workers; i++)
		stats_publish(daemon->workers[i]);
	add_up(&reply->counters.driver, daemon->stats->drivers, sizeof(reply->counters.driver),
	       workers);
	if (link)
		add_up(&reply->counters.port, daemon->stats->ports[device],
		       sizeof(reply->counters.port), workers);
	if (link)
		reply->counters.xdp = link_read_xdp(link);
}

void stats_forget(struct daemon *daemon, unsigned int device)
{
	memset(daemon->stats->ports[device], 0, sizeof(daemon->stats->ports[device]));
}
