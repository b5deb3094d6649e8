/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands that inject faults into more than the session's own context. */
#ifndef XROCE_DAEMON_SESSIONS_FAULT_REQUESTS_H
#define XROCE_DAEMON_SESSIONS_FAULT_REQUESTS_H

#include "daemon/sessions/command.h"

/* XR_OP_SET_FAULTS, from a session that has no context. */
int request_set_cm_faults(struct exchange *exchange);
int request_change_faults(struct exchange *exchange);

#endif
