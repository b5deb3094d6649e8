/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's files: the lock that makes it the only one, its socket, and its sysfs tree. */
#ifndef XROCE_DAEMON_RUNTIME_DIR_H
#define XROCE_DAEMON_RUNTIME_DIR_H

#include "daemon/state/node.h"

/* Takes the lock, which both processes then hold, and clears away what an earlier engine left. */
int runtime_dir_lock(struct node *node, struct error_text *error);
/* Makes node->sysfs, which this user may write. */
int runtime_dir_make_sysfs(struct node *node, uid_t writer, struct error_text *error);
/* Returns the listening socket. Clients see the credentials that the caller has now. */
int runtime_dir_listen(struct node *node, struct error_text *error);
/* Removes the files. It takes a struct node. */
void runtime_dir_clean(void *node);

#endif
