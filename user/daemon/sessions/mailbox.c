// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sessions/mailbox.h"

#include <errno.h>

#include "daemon/datapath/client_memory.h"

#define OPEN_TIME (300 * MICROSECOND)

static struct xr_mailbox *shared_of(const struct mailbox *mailbox)
{
	return (struct xr_mailbox *)mailbox->memory.base;
}

int mailbox_map(struct mailbox *mailbox, struct core *core, const struct owner *owner, int fd)
{
	if (shared_of(mailbox))
		return refuse(core, EINVAL, "the session has a mailbox already");
	return shared_map(&mailbox->memory, core, owner, fd, sizeof(struct xr_mailbox));
}

void mailbox_unmap(struct mailbox *mailbox, const struct owner *owner)
{
	list_remove(&mailbox->link);
	if (shared_of(mailbox))
		shared_unmap(&mailbox->memory, owner);
}

bool mailbox_open(struct mailbox *mailbox, struct list *watched, const struct xr_reply *reply,
		  uint64_t now)
{
	struct xr_mailbox *shared = shared_of(mailbox);

	if (!shared)
		return false;
	mailbox->closes_at = now + OPEN_TIME;
	list_remove(&mailbox->link);
	list_append(watched, &mailbox->link);
	if (reply)
		shared->reply = *reply;
	return atomic_exchange(&shared->state, XR_MAILBOX_OPEN) == XR_MAILBOX_ASLEEP;
}

struct mailbox *mailbox_next(struct list *watched, uint64_t now)
{
	list_for_each(struct mailbox, mailbox, watched, link) {
		struct xr_mailbox *shared = shared_of(mailbox);

		if (now < mailbox->closes_at && shared->state == XR_MAILBOX_OPEN)
			continue;
		if (now < mailbox->closes_at ||
		    !xr_mailbox_move(shared, XR_MAILBOX_OPEN, XR_MAILBOX_CLOSED))
			return mailbox;
		list_remove(&mailbox->link);
	}
	return NULL;
}

void mailbox_read(const struct mailbox *mailbox, struct xr_request *request)
{
	*request = shared_of(mailbox)->request;
	/* The compiler must not read the client's bytes again in place of the copy. */
	atomic_signal_fence(memory_order_seq_cst);
}
