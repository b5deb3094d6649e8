// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* cm_api CASE [ARGUMENT...]: runs one case, and exits with 0 if it held. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "cm_api.h"

enum {
	PORT = 7200
};

void give_up(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: false: %s (errno: %s)\n", file, line, what, strerror(errno));
	exit(1);
}

struct sockaddr *test_address(const char *ipv4)
{
	static _Thread_local struct sockaddr_in address;

	address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(PORT) };
	require(inet_pton(AF_INET, ipv4, &address.sin_addr) == 1);
	return (struct sockaddr *)&address;
}

struct rdma_event_channel *new_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	require(channel);
	return channel;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id;

	require(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

struct rdma_cm_id *new_listener(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel);

	require(!rdma_bind_addr(id, test_address("0.0.0.0")) && !rdma_listen(id, 0));
	return id;
}

struct rdma_cm_id *resolving_id(struct rdma_event_channel *channel, const char *ipv4)
{
	struct rdma_cm_id *id = new_id(channel);

	require(!rdma_resolve_addr(id, NULL, test_address(ipv4), 3000));
	return id;
}

struct rdma_cm_id *take(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	require(!rdma_get_cm_event(channel, &event));
	require(event->event == type && !event->status);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(char **arguments);
		int arguments;
	} cases[] = {
		{ "readiness", readiness, 0 },
		{ "interruptions", interruptions, 0 },
		{ "threads", threads, 0 },
		{ "reused_descriptor", reused_descriptor, 0 },
		{ "forked_child", forked_child, 0 },
		{ "engine_death", engine_death, 0 },
		{ "destroy_while_fetching", destroy_while_fetching, 1 },
		{ "only_readable", only_readable, 1 },
		{ "copies", copies, 1 },
		{ "last_close", last_close, 1 },
		{ "many_endpoints", many_endpoints, 1 },
		{ "many_channels", many_channels, 1 },
		{ "many_completion_channels", many_completion_channels, 1 },
		{ "from_dlopen", from_dlopen, 1 },
		{ "newer_commands", newer_commands, 0 },
		{ "print_path", print_path, 2 },
		{ "storm_server", storm_server, 1 },
		{ "storm_client", storm_client, 3 },
	};

	setlinebuf(stdout);
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (count == 2 + cases[i].arguments && !strcmp(arguments[1], cases[i].name)) {
			cases[i].run(arguments + 2);
			return 0;
		}
	}
	fprintf(stderr, "cm_api: no such case, or the wrong number of arguments\n");
	return 2;
}
