// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/memory_writer.h"

#include <stdlib.h>

#include <xroce/threads.h>

#include "client/library.h"
#include "os/socket_inode.h"

struct channel {
	int socket;
	ino_t inode;
};

/* The kernel makes the copy, so that a bad address gives an error and no signal. */
static bool store(int socket, struct xr_write *piece)
{
	struct iovec parts[] = { { piece, sizeof(*piece) },
				 { (void *)piece->addr, piece->length } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	return syscall(SYS_recvmsg, socket, &message, MSG_DONTWAIT) ==
	       (long)(sizeof(*piece) + piece->length);
}

static void *store_until_the_end(void *argument)
{
	const struct channel channel = *(struct channel *)argument;
	const int socket = channel.socket;

	free(argument);
	pthread_setname_np(pthread_self(), XR_WRITER_THREAD);
	for (;;) {
		struct xr_write piece;
		const long length =
			syscall(SYS_recvfrom, socket, &piece, sizeof(piece), MSG_PEEK, NULL, NULL);
		bool stored;

		/* The program may have closed the socket meanwhile, and reused its number. */
		if (socket_inode(socket) != channel.inode)
			return NULL;
		if (length < 0 && errno == EINTR)
			continue;
		if (length != sizeof(piece)) {
			library_close(socket);
			return NULL;
		}
		stored = store(socket, &piece);
		syscall(SYS_sendto, socket, &stored, 1L, MSG_NOSIGNAL, NULL, 0L);
	}
}

int memory_writer_start(int socket)
{
	struct channel *channel = malloc(sizeof(*channel));
	pthread_t thread;
	int err = ENOMEM;

	if (channel) {
		*channel = (struct channel){ socket, socket_inode(socket) };
		err = library_start_thread(&thread, store_until_the_end, channel);
	}
	if (err) {
		free(channel);
		library_close(socket);
	} else {
		pthread_detach(thread);
	}
	return err;
}
