/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The client's end of a session's mailbox. Like connection.h, it makes raw system calls only. */
#ifndef XROCE_IPC_MAILBOX_H
#define XROCE_IPC_MAILBOX_H

#include <xroce/mailbox.h>

/* All zero while there is no mailbox. */
struct mailbox {
	struct xr_mailbox *shared;
};

enum mailbox_outcome {
	MAILBOX_NOT_POSTED,
	MAILBOX_ANSWERED,
	MAILBOX_AWAIT_SOCKET,
};

/* Returns the descriptor to give to the engine, or -1. */
int mailbox_create(struct mailbox *mailbox);
void mailbox_destroy(struct mailbox *mailbox);

enum mailbox_outcome mailbox_ask(struct mailbox *mailbox, const struct xr_request *request,
				 struct xr_reply *reply);

#endif
