// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What one context or user cannot do to another, and the limits on each. */
#include "support/suite.h"

WorldTest(isolation, handles_mean_nothing_in_another_context)
{
	struct peer *peer = connected_peer();
	struct app *other = app_new(peer->node);

	srq_new(peer->app);
	for (uint32_t kind = XR_KIND_MR; kind <= XR_KIND_XRCD; kind++)
		expect_refusal(other, app_destroy(other, kind, 0), EINVAL, "no such");
	expect_refusal(other, app_destroy(other, XR_KIND_CONTEXT, 0), EINVAL, "kind");
	expect_refusal(other, app_call(other, XR_OP_QUERY_QP, .object.handle = peer->qp->handle),
		       EINVAL, "no such QP");
	expect_refusal(
		other,
		app_call(other, XR_OP_OPEN_QP, .open_qp = { 0, app_xrcd(other, 0), peer->qp->qpn }),
		EINVAL, "no receive QP");
	expect_state(peer->qp, IBV_QPS_RTS);
}

WorldTest(isolation, keys_mean_nothing_in_another_context)
{
	struct peer *peer = connected_peer();
	struct app *other = app_new(peer->node);
	struct test_mr *secret = mr_new(other, 4096);
	struct test_qp *second = qp_new(peer->app);

	check_equal(secret->addr, peer->mr->addr);
	qp_bring_up(second, peer->self, PEER_QPN, TERMS());
	post(second, IBV_WR_SEND, .sge = sge_of(secret, 0, 100));
	expect_sent(second, .status = IBV_WC_LOC_PROT_ERR);
	inject(peer, RC(READ_REQUEST), .psn = PSN(0), .dma_length = 100, .rkey = secret->key);
	expect(peer, RC(ACK), .psn = PSN(0), .syndrome = NAK_REMOTE_ACCESS);
	check(!other->memory.copies && !peer->app->memory.copies);
}

struct counts {
	struct record_sink sink;
	unsigned int kinds[XR_KINDS];
};

static void count_record(struct record_sink *sink, const struct xr_record *record)
{
	witness(record, sizeof(*record));
	container_of(sink, struct counts, sink)->kinds[record->kind]++;
}

static unsigned int listed(struct node *node, uint32_t uid, enum xr_kind kind)
{
	const struct owner reader = node_owner(node, uid);
	struct counts counts = { .sink = { &reader, count_record } };

	engine_list(node_engine(node, 0), &counts.sink);
	return counts.kinds[kind];
}

WorldTest(isolation, a_user_lists_only_their_own_objects)
{
	struct node *node = connected_peer()->node;

	qp_new(app_new(node, .uid = TEST_UID + 1));
	check_equal(listed(node, TEST_UID, XR_KIND_QP), 1);
	check_equal(listed(node, TEST_UID + 2, XR_KIND_CONTEXT), 0);
	check_equal(listed(node, 0, XR_KIND_QP), 2);
	check_equal(listed(node, 0, XR_KIND_CHANNEL), 0);
}

WorldTest(isolation, a_ring_must_lie_within_an_arena)
{
	struct app *app = app_new(node_new());
	const struct xr_span spans[] = { { .arena = 1 },
					 { .offset = 8 },
					 { .offset = app->client.arenas[0].size - XR_CACHE_LINE },
					 { .offset = UINT64_MAX - 63 } };

	for (unsigned int i = 0; i < ARRAY_SIZE(spans); i++)
		expect_refusal(app,
			       app_call(app, XR_OP_CREATE_CQ,
					.cq = { spans[i], .cqe = 1, .channel = XR_NO_HANDLE }),
			       EINVAL, "outside");
}

WorldTest(isolation, lying_ring_entries_fail_only_their_own_qp)
{
	struct peer *peer = connected_peer();

	peer->qp->send.shared->tail = 1000;
	qp_kick(peer->qp);
	expect_silence(peer);
	peer->qp->send.shared->tail = 0;
	post(peer->qp, IBV_WR_SEND)->num_sge = 200;
	expect_sent(peer->qp, .status = IBV_WC_LOC_QP_OP_ERR);

	peer = typed_peer(IBV_QPT_UD);
	post_recv(peer->qp)->num_sge = UINT32_MAX;
	inject(peer, UD(SEND_ONLY));
	expect_received(peer->qp, .status = IBV_WC_LOC_QP_OP_ERR);
}

WorldTest(isolation, a_request_is_read_from_its_ring_only_once)
{
	struct peer *peer = connected_peer();
	struct xr_send_wqe *wqe =
		post(peer->qp, IBV_WR_SEND, .wr_id = 1, .data = "first", .length = 5);

	peer_drain(peer);
	memset(wqe, 0xff, peer->qp->send.shape.stride);
	inject(peer, RC(ACK), .psn = PSN(0), .syndrome = NAK_PSN_SEQUENCE);
	expect(peer, RC(SEND_ONLY), .psn = PSN(0), .length = 5, .payload = "first");
	inject(peer, RC(ACK), .psn = PSN(0));
	expect_sent(peer->qp, .wr_id = 1);
}

WorldTest(isolation, a_context_holds_as_many_objects_as_the_device_reports)
{
	struct app *app = app_new(node_new());

	for (uint32_t i = 1; i < XR_MAX_OBJECTS; i++)
		check_equal(app_do(app, XR_OP_CREATE_PD), i);
	expect_refusal(app, app_call(app, XR_OP_CREATE_PD), ENOMEM, "at most 65536");
	check(!app_destroy(app, XR_KIND_PD, 77));
	check_equal(app_do(app, XR_OP_CREATE_PD), 77);
}

WorldTest(isolation, closing_a_context_frees_all_that_it_owned_and_nothing_else)
{
	struct peer *peer = connected_peer();
	struct xr_driver_counters before = driver_counters(peer->node), after;
	struct app *other = app_new(peer->node);

	qp_new(other, .srq = srq_new(other));
	app_close(other);
	after = driver_counters(peer->node);
	check(after.clients_opened == 2 && after.clients_closed == 1);
	check_equal(after.objects_created - before.objects_created, 7);
	check_equal(after.objects_freed, 7);
	inject(peer, RC(WRITE_ONLY), .psn = PSN(0), .length = 8, .ack_request = true);
	expect(peer, RC(ACK), .psn = PSN(0));
}
