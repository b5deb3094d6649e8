// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/network/unsteered.h"

#include <stdlib.h>
#include <sys/epoll.h>

#include "port/xdp/udp_sink.h"

enum {
	SINK_BATCH = 64
};

struct sink {
	struct event_source source;
	struct node *node;
};

static bool is_on_interface(const struct device *device, uint32_t ifindex)
{
	for (unsigned int i = 0; i < XR_MAX_GIDS; i++)
		if (device->state.gids[i].ifindex == ifindex)
			return true;
	return false;
}

static void empty_sink(struct event_source *source)
{
	struct device **devices =
		main_core(container_of(source, struct sink, source)->node)->devices;
	unsigned int ifindex;

	for (unsigned int n = 0; n < SINK_BATCH && (ifindex = udp_sink_discard(source->fd)); n++)
		for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
			if (devices[i] && is_on_interface(devices[i], ifindex))
				devices[i]->counters.drop_unsteered++;
}

void unsteered_start_counting(struct node *node)
{
	struct error_text error;
	int fds[SINK_SOCKETS];

	node->sinks = calloc(SINK_SOCKETS, sizeof(*node->sinks));
	if (!node->sinks)
		return;
	if (udp_sink_open(fds, &error))
		log_line("%s", error.text);
	for (unsigned int i = 0; i < SINK_SOCKETS; i++) {
		struct sink *sink = &node->sinks[i];

		*sink = (struct sink){ { fds[i], empty_sink }, node };
		if (fds[i] >= 0 && source_watch(node->daemon->epoll, &sink->source, EPOLLIN))
			source_close(node->daemon->epoll, &sink->source);
	}
}

void unsteered_stop_counting(struct node *node)
{
	for (unsigned int i = 0; node->sinks && i < SINK_SOCKETS; i++)
		source_close(node->daemon->epoll, &node->sinks[i].source);
	free(node->sinks);
	node->sinks = NULL;
}
