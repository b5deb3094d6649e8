/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's way to ask its parent process for what its own sandbox forbids. */
#ifndef XROCE_PORT_PARENT_CLIENT_H
#define XROCE_PORT_PARENT_CLIENT_H

#include "port/parent/protocol.h"

struct parent;

struct parent_answer {
	struct parent_reply reply;
	unsigned int fd_count; /* Fewer than were sent, if the engine is out of descriptors. */
	int fds[SERVICE_MAX_FDS];
};

/* Makes the engine's handle, which takes the channel over. NULL means no memory. */
struct parent *parent_connect(int channel);
/* Frees the handle, once every port is closed and the engine is about to exit. */
void parent_finish(struct parent *parent);

/* Waits for the reply, on any thread. Returns its result: a negative errno has a message. */
int parent_ask(struct parent *parent, const struct parent_request *request,
	       struct parent_answer *answer, struct error_text *error);

#endif
