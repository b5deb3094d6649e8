/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A session's faster way for commands that carry no descriptor: a page that the engine watches for
 * a moment after each command, since commands come in runs. At other times they take the socket.
 */
#ifndef XROCE_MAILBOX_H
#define XROCE_MAILBOX_H

#include <stdbool.h>

#include <xroce/commands.h>

/*
 * Only the client leaves OPEN for ASKED and ASKED for ASLEEP, and only the engine leaves OPEN for
 * CLOSED, each by compare-and-swap. The engine answers by setting OPEN again.
 */
enum xr_mailbox_state {
	XR_MAILBOX_CLOSED,
	XR_MAILBOX_OPEN,
	XR_MAILBOX_ASKED,
	XR_MAILBOX_ASLEEP, /* A request is posted, and the client sleeps on the socket. */
};

struct xr_mailbox {
	_Atomic uint32_t state;
	uint8_t reserved[XR_CACHE_LINE - sizeof(uint32_t)];
	struct xr_reply reply;
	struct xr_request request;
};

_Static_assert(sizeof(struct xr_mailbox) == 3400, "mailbox layout");

static inline bool xr_mailbox_move(struct xr_mailbox *mailbox, uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(&mailbox->state, &from, to);
}

#endif
