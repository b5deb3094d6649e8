// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Event descriptors as files: their readiness, their copies, their closing and their number. */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm_api.h"

enum {
	DESCRIPTOR_LIMIT = 1024,
	/* The library's own: the session of the CM channels, and /proc/self/mem. */
	OVERHEAD = 2,
};

/* Asks poll, epoll and select for everything. */
static void expect_readiness(int fd, bool readable)
{
	struct pollfd polled = { .fd = fd, .events = POLLIN | POLLOUT | POLLPRI | POLLRDHUP };
	struct epoll_event event = { .events = polled.events };
	int epoll = epoll_create1(0);
	fd_set sets[3];

	require(poll(&polled, 1, readable ? 10000 : 0) == readable);
	require(polled.revents == (readable ? POLLIN : 0));
	require(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	require(epoll_wait(epoll, &event, 1, 0) == readable);
	require(!readable || event.events == EPOLLIN);
	close(epoll);
	for (int i = 0; i < 3; i++) {
		FD_ZERO(&sets[i]);
		FD_SET(fd, &sets[i]);
	}
	require(select(fd + 1, &sets[0], &sets[1], &sets[2], &(struct timeval){ 0 }) == readable);
	require(!!FD_ISSET(fd, &sets[0]) == readable);
}

void only_readable(char **arguments)
{
	struct rdma_event_channel *channel = new_channel();
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct ibv_recv_wr receive = { 0 }, *bad;
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	void *unused;

	expect_readiness(channel->fd, false);
	id = resolving_id(channel, arguments[0]);
	expect_readiness(channel->fd, true);
	take(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	expect_readiness(channel->fd, false);
	expect_readiness(id->verbs->async_fd, false);

	require(!rdma_create_qp(id, NULL, &init) && !ibv_req_notify_cq(id->recv_cq, 0));
	require(!ibv_post_recv(id->qp, &receive, &bad));
	expect_readiness(id->recv_cq_channel->fd, false);
	require(!ibv_modify_qp(id->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			       IBV_QP_STATE));
	expect_readiness(id->recv_cq_channel->fd, true);
	require(!ibv_get_cq_event(id->recv_cq_channel, &cq, &unused));
	expect_readiness(id->recv_cq_channel->fd, false);
}

static bool port_is_taken(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel);
	bool taken = rdma_bind_addr(id, test_address("0.0.0.0"));

	require((!taken || errno == EADDRINUSE) && !rdma_destroy_id(id));
	return taken;
}

static void replace_descriptor(struct rdma_event_channel *channel, int copy)
{
	require(copy >= 0 && !close(channel->fd));
	channel->fd = copy;
}

void copies(char **arguments)
{
	struct rdma_event_channel *channel = new_channel(), *other = new_channel();
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	struct stat status;

	require(!fstat(channel->fd, &status) && S_ISCHR(status.st_mode));
	require(fcntl(channel->fd, F_GETFD) == FD_CLOEXEC);
	require((fcntl(channel->fd, F_GETFL) & (O_ACCMODE | O_NONBLOCK)) == O_RDWR);
	new_listener(channel);
	replace_descriptor(channel, dup(channel->fd));
	id = resolving_id(channel, arguments[0]);
	replace_descriptor(channel, fcntl(channel->fd, F_DUPFD_CLOEXEC, 500));
	require(take(channel, RDMA_CM_EVENT_ADDR_RESOLVED) == id && !rdma_resolve_route(id, 1000));

	/* The source of a migration is named by a copy that nothing has been written to. */
	replace_descriptor(channel, dup2(channel->fd, 600));
	require(!rdma_migrate_id(id, other) && take(other, RDMA_CM_EVENT_ROUTE_RESOLVED) == id);
	expect_readiness(channel->fd, false);
	require(!fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	require(rdma_get_cm_event(channel, &event) && errno == EAGAIN);
	require(port_is_taken(other));
}

void last_close(char **arguments)
{
	struct rdma_event_channel *other = new_channel(), *channel;
	int gate[2], status;
	pid_t child;

	(void)arguments;
	for (int i = 0; i < 200; i++) {
		channel = new_channel();
		new_listener(channel);
		rdma_destroy_event_channel(channel);
		require(!port_is_taken(other));
	}

	channel = new_channel();
	new_listener(channel);
	require(!pipe(gate));
	child = fork();
	if (!child)
		_exit(close(gate[1]) || read(gate[0], &status, 1));
	rdma_destroy_event_channel(channel);
	require(port_is_taken(other));
	require(!close(gate[1]) && waitpid(child, &status, 0) == child && !status);
	require(!port_is_taken(other));
}

/* Leaves Linux so many descriptors for endpoints: all but the standard three and a context's two.
 */
static int limit_descriptors(void)
{
	closefrom(STDERR_FILENO + 1);
	require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT }));
	return DESCRIPTOR_LIMIT - 5;
}

/* A synchronous endpoint has a CM channel and two completion channels. */
void many_endpoints(char **arguments)
{
	static struct rdma_cm_id *ids[DESCRIPTOR_LIMIT];
	const struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	const int room = limit_descriptors() - OVERHEAD;
	struct rdma_addrinfo *where;

	require(!rdma_getaddrinfo(arguments[0], "7200", &hints, &where));
	for (int round = 0; round < 2; round++) {
		int count = 0;

		while (!rdma_create_ep(&ids[count], where, NULL,
				       &(struct ibv_qp_init_attr){ .cap = { 4, 4, 1, 1 } }))
			count++;
		printf("%d endpoints: %s\n", count, strerror(errno));
		/* librdmacm says ENOMEM for any failure to make an endpoint's CM channel. */
		require(errno == EMFILE || (!rdma_create_event_channel() && errno == EMFILE));
		require(count >= room / 3);
		while (count)
			rdma_destroy_ep(ids[--count]);
	}
}

void many_channels(char **arguments)
{
	const int room = limit_descriptors() + 2 - OVERHEAD;
	struct rdma_event_channel *last = NULL, *channel;
	int count = 0;

	(void)arguments;
	for (; (channel = rdma_create_event_channel()); count++)
		last = channel;
	require(errno == EMFILE && count >= room && last);
	new_listener(last);
	rdma_destroy_event_channel(last);
	new_listener(new_channel());
}

/* A refusal must leave nothing behind in the engine, which has only so many descriptors. */
void many_completion_channels(char **arguments)
{
	const int room = limit_descriptors() - OVERHEAD;
	struct ibv_context *context = rdma_get_devices(NULL)[0];
	struct ibv_comp_channel *last = NULL, *channel;
	int count = 0;

	(void)arguments;
	for (; (channel = ibv_create_comp_channel(context)); count++)
		last = channel;
	require(count >= room && last);
	for (int i = 0; i < 2 * DESCRIPTOR_LIMIT; i++)
		require(!ibv_create_comp_channel(context) && errno == EMFILE);
	require(!ibv_destroy_comp_channel(last) && ibv_create_comp_channel(context));
}

/* A handle's symbols are librdmacm's own, whatever has been preloaded. */
void from_dlopen(char **arguments)
{
	void *library = dlopen("librdmacm.so.1", RTLD_NOW | RTLD_LOCAL);
	typeof(&rdma_create_event_channel) create;
	struct rdma_event_channel *channel;

	require(library && (create = dlsym(library, "rdma_create_event_channel")));
	require((channel = create()));
	resolving_id(channel, arguments[0]);
	take(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
}
