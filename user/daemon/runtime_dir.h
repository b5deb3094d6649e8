/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's files: the lock that makes it the only one, its socket, and its view of sysfs. */
#ifndef XROCE_DAEMON_RUNTIME_DIR_H
#define XROCE_DAEMON_RUNTIME_DIR_H

#include "daemon/state/daemon.h"

/* Takes the lock, which both processes then hold, and clears away what an earlier engine left. */
int premises_claim(struct daemon *daemon, struct port_error *error);
/* Makes daemon->view, which this user may write. */
int premises_make_view(struct daemon *daemon, uid_t writer, struct port_error *error);
/* Returns the listening socket. Clients see the credentials that the caller has now. */
int premises_listen(struct daemon *daemon, struct port_error *error);
/* Takes a struct daemon. */
void premises_vacate(void *daemon);

#endif
