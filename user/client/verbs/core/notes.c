// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads a context's channel of explanations, in a thread that has every signal blocked. */
#include "client/verbs/core/notes.h"

#include <poll.h>

#include <xroce/threads.h>

#include "client/explain.h"
#include "client/library.h"
#include "os/socket_inode.h"

enum {
	/* The longest that unshare() or setns() waits for each context's reader to stop. */
	POLL_MS = 50,
	/* The reader counts the program's threads this often, and ends when none is left. */
	POLLS_BETWEEN_COUNTS = 20,
};

/* Once the engine has closed the channel, ECONNRESET comes before the notes that are unread. */
static long read_note(int fd, char *text, size_t size)
{
	long length;

	do
		length = syscall(SYS_recvfrom, fd, text, size, MSG_DONTWAIT, NULL, NULL);
	while (length < 0 && errno == ECONNRESET);
	return length;
}

/* Returns whether more may come. */
static bool print_waiting(struct notes *notes)
{
	char text[2 * XR_TEXT_SIZE];
	long length;
	bool open;

	/* The program may have closed the channel, and reused its number. */
	if (socket_inode(notes->fd) != notes->inode)
		return false;
	pthread_mutex_lock(&notes->lock);
	while ((length = read_note(notes->fd, text, sizeof(text) - 1)) > 0) {
		text[length] = '\0';
		explain("%.*s", (int)strcspn(text, "\n"), text);
	}
	open = length < 0 && (errno == EAGAIN || errno == EINTR);
	pthread_mutex_unlock(&notes->lock);
	return open;
}

static void read_notes(struct background_thread *reader)
{
	struct notes *notes = container_of(reader, struct notes, reader);
	struct pollfd channel = { .fd = notes->fd, .events = POLLIN };

	for (unsigned int polls = 1; !reader->stopping && print_waiting(notes); polls++) {
		if (polls % POLLS_BETWEEN_COUNTS == 0 && !count_program_threads())
			return;
		syscall(SYS_ppoll, &channel, 1, &(struct timespec){ .tv_nsec = POLL_MS * 1000000L },
			NULL, 0);
	}
}

int notes_start(struct notes *notes, int fd)
{
	static const struct background_thread_ops ops = { .name = XR_EXPLAIN_THREAD,
							  .run = read_notes };

	*notes = (struct notes){ .fd = fd,
				 .inode = socket_inode(fd),
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	return background_thread_start(&notes->reader, &ops);
}

void notes_stop(struct notes *notes)
{
	if (notes->fd < 0)
		return;
	syscall(SYS_shutdown, notes->fd, SHUT_RD);
	background_thread_stop(&notes->reader);
	/* The reader's last recvfrom() can return 0 although a note arrived during the call. */
	print_waiting(notes);
	library_close(notes->fd);
	notes->fd = -1;
}

void notes_drain(struct notes *notes)
{
	int saved = errno;

	if (notes->fd >= 0)
		print_waiting(notes);
	errno = saved;
}
