// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "port/udp/sockets.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

int udp_sockets_init(struct udp_sockets *sockets)
{
	*sockets = (struct udp_sockets){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	list_init(&sockets->addresses);
	list_init(&sockets->groups);
	return sockets->epoll < 0 ? -errno : 0;
}

void udp_sockets_fini(struct udp_sockets *sockets)
{
	udp_sockets_remove_all(sockets);
	close(sockets->epoll);
}

static struct list *list_for(struct udp_sockets *sockets, const struct gid *address)
{
	return gid_is_multicast(address) ? &sockets->groups : &sockets->addresses;
}

int udp_sockets_add(struct udp_sockets *sockets, const struct udp_socket *socket)
{
	struct udp_socket *copy = malloc(sizeof(*copy));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = copy };

	if (!copy || epoll_ctl(sockets->epoll, EPOLL_CTL_ADD, socket->fd, &event)) {
		int err = -errno;

		free(copy);
		close(socket->fd);
		return err;
	}
	*copy = *socket;
	list_append(list_for(sockets, &socket->address), &copy->link);
	return 0;
}

static void count_drops(struct udp_sockets *sockets, struct udp_socket *socket)
{
	uint32_t memory[SK_MEMINFO_VARS];
	socklen_t size = sizeof(memory);

	if (getsockopt(socket->fd, SOL_SOCKET, SO_MEMINFO, memory, &size))
		return;
	sockets->drops += memory[SK_MEMINFO_DROPS] - socket->drops;
	socket->drops = memory[SK_MEMINFO_DROPS];
}

void udp_sockets_remove(struct udp_sockets *sockets, struct udp_socket *socket)
{
	sockets->busy = NULL;
	count_drops(sockets, socket);
	/* Closing is not enough while the parent has yet to close its copy. */
	epoll_ctl(sockets->epoll, EPOLL_CTL_DEL, socket->fd, NULL);
	close(socket->fd);
	list_remove(&socket->link);
	free(socket);
}

void udp_sockets_remove_all(struct udp_sockets *sockets)
{
	list_for_each(struct udp_socket, socket, &sockets->addresses, link)
		udp_sockets_remove(sockets, socket);
	list_for_each(struct udp_socket, socket, &sockets->groups, link)
		udp_sockets_remove(sockets, socket);
}

struct udp_socket *udp_sockets_find(struct udp_sockets *sockets, const struct gid *address,
				    uint32_t ifindex)
{
	list_for_each(struct udp_socket, socket, list_for(sockets, address), link)
		if (gid_equal(&socket->address, address) &&
		    (!ifindex || socket->ifindex == ifindex))
			return socket;
	return NULL;
}

uint64_t udp_sockets_count_drops(struct udp_sockets *sockets)
{
	list_for_each(struct udp_socket, socket, &sockets->addresses, link)
		count_drops(sockets, socket);
	list_for_each(struct udp_socket, socket, &sockets->groups, link)
		count_drops(sockets, socket);
	return sockets->drops;
}
