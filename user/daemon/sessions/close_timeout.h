/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Dropping a descriptor that a client sent can wait: a socket with SO_LINGER does, for as long as
 * its maker likes, even from inside another socket's queue. Only a signal ends that wait, so a
 * timer runs around each call of the main thread that may drop one.
 */
#ifndef XROCE_DAEMON_SESSIONS_CLOSE_TIMEOUT_H
#define XROCE_DAEMON_SESSIONS_CLOSE_TIMEOUT_H

#include "daemon/sessions/session.h"

void close_timeout_set_up(void);
/* The watchdog also names the session's process, should a wait outlast the signals. */
void close_timeout_begin(const struct session *session);
void close_timeout_end(const struct session *session);

#endif
