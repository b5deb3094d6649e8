// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sessions/meters.h"

#include "objects/qp.h"

static bool is_metered_by(const struct session *session, uint64_t tag)
{
	for (unsigned int i = 0; tag && i < XR_MAX_METERS; i++)
		if (session->metered_by.tags[i] == tag)
			return true;
	return false;
}

static void add_open_session(struct session *session, struct xr_traffic *sum)
{
	shard_enter(session->shard);
	xr_traffic_add(sum, &session->retired);
	/* An XRC receive QP may have several handles, and counts under the oldest. */
	handles_for_each(struct qp_handle, handle, session->context, XR_KIND_QP)
		if (handle == list_first(&handle->qp->handles, struct qp_handle, link))
			qp_add_traffic(handle->qp, sum);
	shard_leave(session->shard);
}

struct xr_traffic meter_read(const struct session *holder)
{
	struct xr_traffic sum = holder->meter;

	list_for_each(struct node, node, &holder->node->daemon->nodes, link)
		list_for_each(struct session, session, &node->sessions->clients, client_link)
			if (session->context && is_metered_by(session, holder->meter_tag))
				add_open_session(session, &sum);
	return sum;
}

void meters_collect(const struct session *closing)
{
	if (!closing->metered_by.tags[0] || !closing->retired.qps)
		return;
	list_for_each(struct node, node, &closing->node->daemon->nodes, link)
		list_for_each(struct session, holder, &node->sessions->clients, client_link)
			if (is_metered_by(closing, holder->meter_tag))
				xr_traffic_add(&holder->meter, &closing->retired);
}
