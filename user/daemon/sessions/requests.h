/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checks that a session may give a command, and answers it or passes it on. */
#ifndef XROCE_DAEMON_SESSIONS_REQUESTS_H
#define XROCE_DAEMON_SESSIONS_REQUESTS_H

#include "daemon/sessions/command.h"

/* Fills in the reply. */
void request_answer(struct exchange *exchange);
void request_doorbell(struct session *session);

#endif
