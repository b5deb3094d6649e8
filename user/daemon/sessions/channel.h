/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Events on their way to a client. A socket holds only a few hundred messages, so the rest wait
 * in a backlog. The engine keeps the client's end too, to take unread events back.
 */
#ifndef XROCE_DAEMON_SESSIONS_CHANNEL_H
#define XROCE_DAEMON_SESSIONS_CHANNEL_H

#include "daemon/sessions/session.h"

/* The client gets a copy of channel_client_fd(). The channel must not outlive the session. */
int channel_open(struct daemon *daemon, struct session *session, struct channel **channel);
int channel_client_fd(const struct channel *channel);
void channel_close(struct channel *channel);

/* Returns false if the message was dropped. */
bool channel_post(struct channel *channel, const void *message, size_t size);
void channel_retract(struct channel *channel, const struct xr_event *event);

#endif
