// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/ucma/id_cache.h"

#include <search.h>
#include <stdlib.h>

/* The handle comes first, so that a bare one serves as a key. */
struct ledger_entry {
	uint32_t handle;
	uint32_t events_reported;
	uint64_t cookie; /* 0 for what takes no event of removal. */
	struct xr_cm_snapshot snapshot;
};

static int compare(const void *a, const void *b)
{
	const uint32_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

static struct ledger_entry *find(struct ledger *ledger, uint32_t handle)
{
	struct ledger_entry **found = tfind(&handle, &ledger->listening, compare)
					      ?: tfind(&handle, &ledger->silent, compare);

	return found ? *found : NULL;
}

static void **tree_of(struct ledger *ledger, const struct ledger_entry *entry)
{
	return entry->cookie ? &ledger->listening : &ledger->silent;
}

struct ledger_entry *ledger_take(struct ledger *ledger, uint32_t handle)
{
	struct ledger_entry *entry = find(ledger, handle);

	if (!entry)
		return NULL;
	tdelete(entry, tree_of(ledger, entry), compare);
	entry->snapshot = (struct xr_cm_snapshot){ 0 };
	return entry;
}

/* Without memory the id works all the same, but would not hear of the engine's death. */
void ledger_put(struct ledger *ledger, struct ledger_entry *entry)
{
	if (!entry)
		return;
	/* A join that went with its id has left an entry behind. */
	free(ledger_take(ledger, entry->handle));
	if (!tsearch(entry, tree_of(ledger, entry), compare))
		free(entry);
}

static void add(struct ledger *ledger, uint32_t handle, uint64_t cookie)
{
	struct ledger_entry *entry = malloc(sizeof(*entry));

	if (entry)
		*entry = (struct ledger_entry){ .handle = handle, .cookie = cookie };
	ledger_put(ledger, entry);
}

static void count_event(struct ledger *ledger, uint32_t handle)
{
	struct ledger_entry *entry = find(ledger, handle);

	if (entry)
		entry->events_reported++;
}

void ledger_follow(struct ledger *ledger, const struct xr_cm_request *request,
		   const struct xr_cm_reply *reply)
{
	struct ledger_entry *entry;

	switch (request->header.cmd) {
	case UCMA_CMD_CREATE_ID:
		add(ledger, reply->handle, request->create.uid);
		break;
	case UCMA_CMD_JOIN_IP_MCAST:
		add(ledger, reply->handle, 0);
		break;
	case UCMA_CMD_ACCEPT: /* A request reports no event before this. */
		if (request->accept.conn_param.valid)
			add(ledger, request->accept.id, request->accept.uid);
		break;
	case UCMA_CMD_GET_EVENT:
		if (reply->event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
			add(ledger, reply->event.id, 0);
		count_event(ledger, reply->reporter);
		count_event(ledger, reply->join);
		break;
	case UCMA_CMD_DESTROY_ID:
	case UCMA_CMD_LEAVE_MCAST:
		free(ledger_take(ledger, request->destroy.id));
		break;
	default:
		break;
	}
	entry = find(ledger, reply->snapshot.handle);
	if (entry)
		entry->snapshot = reply->snapshot;
}

bool ledger_recall(struct ledger *ledger, const struct xr_cm_request *request,
		   struct xr_cm_reply *reply)
{
	uint32_t index = request->qp_attr.qp_state - IBV_QPS_INIT;
	const struct ledger_entry *entry;

	if (request->header.cmd == UCMA_CMD_QUERY_ROUTE) {
		entry = find(ledger, request->query.id);
		if (!entry || !entry->snapshot.has_route)
			return false;
		reply->route = entry->snapshot.route;
		return true;
	}
	if (request->header.cmd != UCMA_CMD_INIT_QP_ATTR || index > IBV_QPS_RTS - IBV_QPS_INIT)
		return false;
	entry = find(ledger, request->qp_attr.id);
	if (!entry || !entry->snapshot.has_qp_attr[index])
		return false;
	reply->qp_attr = entry->snapshot.qp_attr[index];
	return true;
}

static bool report_removal(struct ledger *ledger, struct ucma_abi_event_resp *event)
{
	struct ledger_entry *entry;

	if (!ledger->listening)
		return false;
	entry = *(struct ledger_entry **)ledger->listening;
	tdelete(entry, &ledger->listening, compare);
	event->uid = entry->cookie;
	event->id = entry->handle;
	event->event = RDMA_CM_EVENT_DEVICE_REMOVAL;
	entry->cookie = 0;
	entry->events_reported++;
	ledger_put(ledger, entry);
	return true;
}

bool ledger_answer(struct ledger *ledger, const struct xr_cm_request *request,
		   struct xr_cm_reply *reply)
{
	uint32_t command = request->header.cmd;
	struct ledger_entry *entry;

	if (command == UCMA_CMD_GET_EVENT)
		return report_removal(ledger, &reply->event);
	if (command != UCMA_CMD_DESTROY_ID && command != UCMA_CMD_LEAVE_MCAST)
		return false;
	entry = ledger_take(ledger, request->destroy.id);
	reply->events_reported = entry ? entry->events_reported : 0;
	free(entry);
	return true;
}

void ledger_clear(struct ledger *ledger)
{
	tdestroy(ledger->listening, free);
	tdestroy(ledger->silent, free);
	*ledger = (struct ledger){ 0 };
}
