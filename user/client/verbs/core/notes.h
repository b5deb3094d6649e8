/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Under --explain: prints what the engine says about a context's work, as it happens. */
#ifndef XROCE_CLIENT_VERBS_CORE_NOTES_H
#define XROCE_CLIENT_VERBS_CORE_NOTES_H

#include <sys/types.h>

#include "client/verbs/core/background_thread.h"

struct notes {
	int fd; /* -1 without --explain. */
	ino_t inode;
	struct background_thread reader;
	pthread_mutex_t lock; /* Held from reading a note until it is printed. */
};

/* Takes over `fd`. Returns 0 or an errno; notes_stop() must follow in either case. */
int notes_start(struct notes *notes, int fd);
void notes_stop(struct notes *notes);

/* Returns once all that the engine has sent is printed. */
void notes_drain(struct notes *notes);

#endif
