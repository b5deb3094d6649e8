// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The descriptors that the main thread waits on. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "daemon/state/daemon.h"

int source_watch(struct daemon *daemon, struct event_source *source, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	return epoll_ctl(daemon->epoll, EPOLL_CTL_ADD, source->fd, &event) ? -errno : 0;
}

void source_ignore(struct daemon *daemon, struct event_source *source)
{
	epoll_ctl(daemon->epoll, EPOLL_CTL_DEL, source->fd, NULL);
}

void source_close(struct daemon *daemon, struct event_source *source)
{
	if (source->fd < 0)
		return;
	source_ignore(daemon, source);
	close(source->fd);
	source->fd = -1;
}

/* Level-triggered epoll goes round its ready descriptors, so none starves another. */
struct event_source *source_next(struct daemon *daemon)
{
	struct epoll_event event;

	return epoll_wait(daemon->epoll, &event, 1, 0) == 1 ? event.data.ptr : NULL;
}

void eventfd_signal(int fd)
{
	eventfd_write(fd, 1);
}

void eventfd_drain(int fd)
{
	eventfd_t count;

	eventfd_read(fd, &count);
}
