// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/network/monitor.h"

#include <stdlib.h>
#include <sys/epoll.h>

#include "daemon/network/links.h"
#include "daemon/network/neighbours.h"

enum {
	SINK_BATCH = 64
};

static void take_event(void *context, const struct rtnl_event *event)
{
	struct daemon *daemon = context;
	struct network *network = daemon->network;

	if (event->change == RTNL_NEIGHBOUR) {
		neighbours_changed(daemon, &event->neighbour);
		return;
	}
	network->routes_changed = true;
	network->links_changed |= event->change != RTNL_ROUTE;
}

static void read_news(struct daemon *daemon, struct event_source *source)
{
	struct network *network = container_of(source, struct network, news);

	network->links_changed = network->routes_changed = false;
	rtnl_monitor_read(network->monitor, take_event, daemon);
	if (network->links_changed)
		links_refresh(daemon);
	if (network->routes_changed)
		neighbours_changed(daemon, NULL);
}

static bool is_on_interface(const struct device *device, uint32_t ifindex)
{
	for (unsigned int i = 0; i < XR_MAX_GIDS; i++)
		if (device->state.gids[i].ifindex == ifindex)
			return true;
	return false;
}

static void empty_sink(struct daemon *daemon, struct event_source *source)
{
	struct device **devices = main_core(daemon)->devices;
	unsigned int ifindex;

	for (unsigned int n = 0; n < SINK_BATCH && (ifindex = udp_sink_discard(source->fd)); n++)
		for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
			if (devices[i] && is_on_interface(devices[i], ifindex))
				devices[i]->counters.drop_unsteered++;
}

void network_hold_port(struct daemon *daemon)
{
	struct error_text error;
	int fds[SINK_SOCKETS];

	if (udp_sink_open(fds, &error))
		log_line("%s", error.text);
	for (unsigned int i = 0; i < SINK_SOCKETS; i++) {
		struct event_source *sink = &daemon->network->sinks[i];

		*sink = (struct event_source){ fds[i], empty_sink };
		if (sink->fd >= 0 && source_watch(daemon, sink, EPOLLIN))
			source_close(daemon, sink);
	}
}

/* A name that is wrong is reported before any port is opened and announced. */
static int check_interfaces(struct daemon *daemon, struct error_text *error)
{
	const struct options *options = &daemon->options;
	struct rtnl_link link;

	for (unsigned int i = 0; i < options->interface_count; i++) {
		const char *name = options->interfaces[i];

		if (rtnl_find_link(daemon->network->rtnl, name, &link) == -ENODEV)
			return error_set(error, -ENODEV,
					 "%s: no such interface; 'ip link' lists them", name);
		for (unsigned int earlier = 0; earlier < i; earlier++)
			if (!strcmp(name, options->interfaces[earlier]))
				return error_set(error, -EINVAL, "%s is named twice", name);
	}
	return 0;
}

int network_open(struct daemon *daemon, struct error_text *error)
{
	struct network *network = calloc(1, sizeof(*network));
	int err = network ? rtnl_monitor_open(&network->monitor) : -ENOMEM;

	daemon->network = network;
	if (!err)
		err = rtnl_open(&network->rtnl);
	if (!err) {
		network->news =
			(struct event_source){ rtnl_monitor_fd(network->monitor), read_news };
		err = source_watch(daemon, &network->news, EPOLLIN);
	}
	if (err)
		return error_set(error, err, "cannot follow the network over rtnetlink: %m");
	return check_interfaces(daemon, error);
}
