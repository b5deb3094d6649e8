// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibv_modify_cq: an event waits for a number of completions, or for a time. */
#include "support/suite.h"

static void flush_receives(struct test_qp *qp, unsigned int count)
{
	while (count--)
		post_recv(qp);
	world_run(MOMENT);
}

WorldTest(moderation, an_event_comes_with_the_count_or_the_period_whichever_is_first)
{
	struct app *app = app_new(node_new());
	struct channel *events;
	struct test_cq *cq =
		cq_new(app, .channel = app_channel(app, XR_CHANNEL_COMPLETION, &events));
	struct test_qp *qp = qp_new(app, .recv_cq = cq);

	qp_bring_up(qp, NULL, 0, TERMS(.state = IBV_QPS_INIT));
	qp_move(qp, IBV_QPS_ERR);
	app_do(app, XR_OP_MODERATE_CQ, .moderation = { cq->handle, 3, 1000 });
	cq->ring.shared->signal = XR_ARM_ANY;
	flush_receives(qp, 2);
	check_equal(events->count, 0);
	flush_receives(qp, 1);
	check_equal(events->count, 1);

	cq->ring.shared->signal = XR_ARM_ANY;
	world_run(2 * MILLISECOND);
	flush_receives(qp, 1);
	world_run(900 * MICROSECOND);
	check_equal(events->count, 1);
	world_run(100 * MICROSECOND);
	check_equal(events->count, 2);

	/* The CQ is destroyed with its timer running. */
	cq->ring.shared->signal = XR_ARM_ANY;
	flush_receives(qp, 1);
	app_close(app);
	world_run(2 * MILLISECOND);
}
