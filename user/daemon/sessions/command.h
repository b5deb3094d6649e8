/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One command of a session, and what the handlers of several kinds of command share. */
#ifndef XROCE_DAEMON_SESSIONS_COMMAND_H
#define XROCE_DAEMON_SESSIONS_COMMAND_H

#include "daemon/sessions/session.h"

/* Whichever descriptors are still here after the command are closed. */
struct exchange {
	struct node *node;
	struct session *session;
	struct xr_request request;
	struct xr_reply reply;
	int received_fd;
	bool had_no_room; /* For the descriptor that came with it. */
	int reply_fd;
	bool reply_fd_is_lent;
};

/* Handlers return 0, or a negative errno whose cause they have put in this core. */
static inline struct core *command_core(const struct exchange *exchange)
{
	return main_core(exchange->node);
}

/* `err` is the negative errno with which the engine failed to get something for the command. */
int refuse_for_resources(const struct exchange *exchange, int err);
/* Returns NULL, with the cause, if there is no such device. */
struct link *find_link(struct exchange *exchange, uint32_t index);
/* As session_count_as_client, but it refuses. */
int count_as_client(struct exchange *exchange);

#endif
