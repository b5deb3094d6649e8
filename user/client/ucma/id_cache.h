/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the library remembers of a channel's ids and joins. It answers queries without a round
 * trip, and stands in for an engine that has died: each id hears that its device is gone, and can
 * be destroyed.
 */
#ifndef XROCE_CLIENT_UCMA_LEDGER_H
#define XROCE_CLIENT_UCMA_LEDGER_H

#include <stdbool.h>

#include <xroce/cm_commands.h>

/* Trees of tsearch(3). A zeroed ledger is empty. */
struct ledger {
	void *listening; /* Ids that take events, and have not been told of a death. */
	void *silent;
};

/* Follows a command that the engine has carried out. */
void ledger_follow(struct ledger *ledger, const struct xr_cm_request *request,
		   const struct xr_cm_reply *reply);
/* Answers a query from the id's latest snapshot, or returns false. */
bool ledger_recall(struct ledger *ledger, const struct xr_cm_request *request,
		   struct xr_cm_reply *reply);
/* Answers in the dead engine's place. Returns false for a command that needs the engine. */
bool ledger_answer(struct ledger *ledger, const struct xr_cm_request *request,
		   struct xr_cm_reply *reply);
void ledger_clear(struct ledger *ledger);

/* For an id that migrates, which loses its snapshot. Both accept that there is no entry. */
struct ledger_entry *ledger_take(struct ledger *ledger, uint32_t handle);
void ledger_put(struct ledger *ledger, struct ledger_entry *entry);

#endif
