// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sessions/channel.h"

#include <stdlib.h>
#include <sys/epoll.h>

/* A channel has room for an event from every QP or CQ that a context can have. */
enum {
	MAX_BACKLOG_BYTES = XR_MAX_OBJECTS * sizeof(struct xr_event),
	MAX_USER_BACKLOG_BYTES = 16 * MAX_BACKLOG_BYTES,
};

struct message {
	struct list link;
	size_t size;
	uint8_t bytes[];
};

struct channel {
	struct event_source source;
	struct daemon *daemon;
	struct session *session;
	int client_fd;
	bool watched;
	struct list backlog;
	size_t backlog_bytes;
};

static bool try_send(const struct channel *channel, const void *bytes, size_t size)
{
	return send(channel->source.fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
	       errno == EPIPE;
}

static bool keep(struct channel *channel, struct list *before, const void *bytes, size_t size)
{
	struct message *message = malloc(sizeof(*message) + size);

	if (!message)
		return false;
	message->size = size;
	memcpy(message->bytes, bytes, size);
	list_append(before, &message->link);
	channel->backlog_bytes += size;
	channel->session->user->backlog_bytes += size;
	return true;
}

static void forget(struct channel *channel, struct message *message)
{
	channel->backlog_bytes -= message->size;
	channel->session->user->backlog_bytes -= message->size;
	list_remove(&message->link);
	free(message);
}

static void drain_backlog(struct channel *channel)
{
	list_for_each(struct message, message, &channel->backlog, link) {
		if (!try_send(channel, message->bytes, message->size))
			break;
		forget(channel, message);
	}
	if (channel->watched && !channel->backlog_bytes) {
		source_ignore(channel->daemon, &channel->source);
		channel->watched = false;
	} else if (!channel->watched && channel->backlog_bytes) {
		channel->watched = !source_watch(channel->daemon, &channel->source, EPOLLOUT);
	}
}

static void has_room(struct daemon *daemon, struct event_source *source)
{
	struct channel *channel = container_of(source, struct channel, source);

	/* Another worker may have begun to watch it, so nothing in it is read before this. */
	workers_enter(daemon);
	drain_backlog(channel);
	workers_leave(daemon);
}

int channel_open(struct daemon *daemon, struct session *session, struct channel **channel)
{
	struct channel *made = calloc(1, sizeof(*made));
	int pair[2];

	if (!made)
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) {
		int err = -errno;

		free(made);
		return err;
	}
	made->source = (struct event_source){ pair[0], has_room };
	made->daemon = daemon;
	made->session = session;
	made->client_fd = pair[1];
	list_init(&made->backlog);
	if (!session_may_keep(session, pair[1])) {
		channel_close(made);
		return -EMFILE;
	}
	shutdown(pair[0], SHUT_RD);
	*channel = made;
	return 0;
}

int channel_client_fd(const struct channel *channel)
{
	return channel->client_fd;
}

void channel_close(struct channel *channel)
{
	list_for_each(struct message, message, &channel->backlog, link)
		forget(channel, message);
	source_close(channel->daemon, &channel->source);
	close(channel->client_fd);
	free(channel);
}

bool channel_post(struct channel *channel, const void *message, size_t size)
{
	if (!channel->backlog_bytes && try_send(channel, message, size))
		return true;
	if (channel->backlog_bytes + size > MAX_BACKLOG_BYTES ||
	    channel->session->user->backlog_bytes + size > MAX_USER_BACKLOG_BYTES ||
	    !keep(channel, &channel->backlog, message, size))
		return false;
	if (!channel->watched)
		drain_backlog(channel);
	return true;
}

static bool is_about(const struct message *message, const struct xr_event *event)
{
	struct xr_event other;

	memcpy(&other, message->bytes, sizeof(other));
	return other.kind == event->kind && other.cookie == event->cookie;
}

void channel_retract(struct channel *channel, const struct xr_event *event)
{
	struct list *newer = channel->backlog.next;
	struct xr_event unread;

	/* Nobody will read them, and to do this for each of its objects would hold everybody up. */
	if (channel->session->ending)
		return;
	while (recv(channel->client_fd, &unread, sizeof(unread), MSG_DONTWAIT) == sizeof(unread))
		keep(channel, newer, &unread, sizeof(unread));
	list_for_each(struct message, message, &channel->backlog, link)
		if (message->size == sizeof(*event) && is_about(message, event))
			forget(channel, message);
	drain_backlog(channel);
}
