// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "port/parent/client.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/send_message.h"

struct parent {
	pthread_mutex_t lock; /* Keeps each reply with its request. */
	int channel;
};

struct parent *parent_connect(int channel)
{
	struct parent *parent = malloc(sizeof(*parent));

	if (parent)
		*parent = (struct parent){ .lock = PTHREAD_MUTEX_INITIALIZER, .channel = channel };
	return parent;
}

void parent_finish(struct parent *parent)
{
	close(parent->channel);
	free(parent);
}

static int exchange(int channel, const struct parent_request *request, struct parent_answer *answer)
{
	struct iovec data = { &answer->reply, sizeof(answer->reply) };
	union parent_control control = {};
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	struct iovec query = { (void *)request, sizeof(*request) };
	int err = send_message(channel, &(struct msghdr){ .msg_iov = &query, .msg_iovlen = 1 });
	ssize_t size;

	if (err)
		return err;
	size = TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC));
	if (size != sizeof(answer->reply))
		return size < 0 ? -errno : -EPIPE;
	if (CMSG_FIRSTHDR(&message)) {
		answer->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(answer->fds, control.space + CMSG_LEN(0), answer->fd_count * sizeof(int));
	}
	return 0;
}

int parent_ask(struct parent *parent, const struct parent_request *request,
	       struct parent_answer *answer, struct error_text *error)
{
	int err;

	memset(answer, 0, sizeof(*answer));
	pthread_mutex_lock(&parent->lock);
	err = exchange(parent->channel, request, answer);
	pthread_mutex_unlock(&parent->lock);
	if (err)
		return error_set(error, err,
				 "the privileged parent does not answer (%m); restart xroced");
	if (answer->reply.result)
		*error = answer->reply.error;
	return answer->reply.result;
}
