// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* CQs, SRQs and XRC, with the events that they raise. */
#include <fcntl.h>

#include "support/suite.h"

static struct peer *peer_with(struct peer *peer, struct qp_options options)
{
	options.depth = options.sges = 8;
	peer->qp = qp_start(peer->app, options);
	qp_bring_up(peer->qp, peer->self, PEER_QPN, TERMS());
	return peer;
}

#define swap_qp(peer, ...) peer_with(peer, (struct qp_options){ .type = IBV_QPT_RC, __VA_ARGS__ })

static void deliver(struct peer *peer, unsigned int number, bool solicited)
{
	post_recv(peer->qp, .wr_id = number);
	inject(peer, RC(SEND_ONLY), .psn = PSN(number), .solicited = solicited);
	world_run(MOMENT);
}

WorldTest(queues, an_armed_cq_notifies_once_and_takes_its_events_along)
{
	struct peer *peer = connected_peer();
	struct channel *channel;
	uint32_t events = app_channel(peer->app, XR_CHANNEL_COMPLETION, &channel);
	struct test_cq *cq = cq_new(peer->app, .channel = events);

	swap_qp(peer, .recv_cq = cq);
	cq->ring.shared->signal = XR_ARM_SOLICITED;
	deliver(peer, 0, false);
	check_equal(channel->count, 0);
	deliver(peer, 1, true);
	deliver(peer, 2, true);
	check_equal(channel->count, 1);
	cq->ring.shared->signal = XR_ARM_ANY;
	deliver(peer, 3, false);
	cq->ring.shared->signal = XR_ARM_SOLICITED;
	post_recv(peer->qp);
	qp_move(peer->qp, IBV_QPS_ERR);
	check_equal(channel->count, 3);

	expect_refusal(peer->app, app_destroy(peer->app, XR_KIND_CQ, cq->handle), EBUSY, "in use");
	expect_refusal(peer->app, app_destroy(peer->app, XR_KIND_CHANNEL, events), EBUSY, "in use");
	check(!app_destroy(peer->app, XR_KIND_QP, peer->qp->handle));
	check(!app_destroy(peer->app, XR_KIND_CQ, cq->handle));
	check_equal(channel->count, 0);
}

WorldTest(queues, an_overrun_is_fatal_unless_the_cq_ignores_it)
{
	for (uint32_t ignore = 0; ignore < 2; ignore++) {
		struct peer *peer = connected_peer();
		struct test_cq *cq = cq_new(peer->app, .cqe = 1, .ignore_overrun = ignore);

		swap_qp(peer, .recv_cq = cq);
		for (unsigned int i = 0; i < 3; i++)
			deliver(peer, i, false);
		expect_counter(peer->node, cq_overruns, 1);
		expect_completion(cq, .wr_id = 0);
		expect_state(peer->qp, ignore ? IBV_QPS_RTS : IBV_QPS_ERR);
		if (ignore)
			continue;
		check_equal(expect_event(peer->app, IBV_EVENT_CQ_ERR).cookie, cq->handle);
		check_equal(expect_event(peer->app, IBV_EVENT_QP_FATAL).cookie, peer->qp->handle);
	}
}

static int resize(struct test_cq *cq, uint32_t entries)
{
	struct test_ring ring = app_ring(cq->app, xr_cq_shape(entries));
	int err = app_call(cq->app, XR_OP_RESIZE_CQ,
			   .cq = { ring.span, .cqe = entries, .handle = cq->handle });

	if (!err)
		cq->ring = ring;
	return err;
}

WorldTest(queues, resizing_a_cq_keeps_its_completions)
{
	struct peer *peer = connected_peer();
	struct test_cq *cq = peer->qp->recv_cq;

	for (unsigned int i = 0; i < 4; i++)
		deliver(peer, i, false);
	expect_completion(cq, .wr_id = 0);
	expect_refusal(peer->app, resize(cq, 2), EINVAL, "holds 3");
	check(!resize(cq, 3));
	expect_completion(cq, .wr_id = 1);
	deliver(peer, 4, false);
	for (unsigned int i = 2; i < 5; i++)
		expect_completion(cq, .wr_id = i);
	expect_counter(peer->node, rdma_recvs, 5);
}

WorldTest(queues, an_srq_feeds_interleaved_messages_and_tells_of_its_limit_once)
{
	struct peer *peer = connected_peer();
	struct test_srq *srq = srq_new(peer->app, .max_wr = 4);
	struct test_qp *first = swap_qp(peer, .srq = srq)->qp,
		       *second = swap_qp(peer, .srq = srq)->qp;

	for (uint64_t i = 0; i < 4; i++)
		post_srq(srq, .wr_id = i, .sge = sge_of(peer->mr, 2048 * i, 2048));
	app_do(peer->app, XR_OP_MODIFY_SRQ,
	       .srq = { .handle = srq->handle, .mask = IBV_SRQ_LIMIT, .limit = 3 });
	inject(peer, RC(SEND_FIRST), .psn = PSN(0), .length = 1024, .dest_qpn = first->qpn);
	expect_no_event(peer->app);
	inject(peer, RC(SEND_ONLY), .psn = PSN(0), .length = 100);
	inject(peer, RC(SEND_LAST), .psn = PSN(1), .length = 1, .offset = 1024,
	       .dest_qpn = first->qpn);
	inject(peer, RC(SEND_FIRST), .psn = PSN(1), .length = 1024);
	expect_received(second, .wr_id = 1, .byte_len = 100);
	/* The request that a QP still holds keeps its slot, for the library to flush if need be. */
	check_equal(srq->ring.shared->head, 2);
	check_equal(*(uint64_t *)xr_ring_entry(srq->ring.shared, srq->ring.shape, 2), 2);
	expect_received(first, .wr_id = 0, .byte_len = 1025);
	check(pattern_holds(peer->mr->bytes, 1025, 0));
	expect_event(peer->app, IBV_EVENT_SRQ_LIMIT_REACHED);
	app_do(peer->app, XR_OP_QUERY_SRQ, .object.handle = srq->handle);
	check_equal(peer->app->reply.srq_limit, 0);

	qp_move(second, IBV_QPS_ERR);
	expect_received(second, .wr_id = 2, .status = IBV_WC_WR_FLUSH_ERR);
	expect_empty(second->recv_cq);
	expect_event(peer->app, IBV_EVENT_QP_LAST_WQE_REACHED);
}

WorldTest(queues, resizing_an_srq_keeps_its_requests)
{
	struct peer *peer = connected_peer();
	struct test_srq *srq = srq_new(peer->app, .max_wr = 2);
	struct test_ring ring = app_ring(peer->app, xr_recv_shape(8, 4));
	struct xr_srq_request request = { ring.span, .max_wr = 1, .handle = srq->handle,
					  .mask = IBV_SRQ_MAX_WR };

	swap_qp(peer, .srq = srq);
	post_srq(srq, .wr_id = 0);
	post_srq(srq, .wr_id = 1);
	expect_refusal(peer->app, app_call(peer->app, XR_OP_MODIFY_SRQ, .srq = request), EINVAL,
		       "2 posted");
	request.max_wr = 8;
	app_do(peer->app, XR_OP_MODIFY_SRQ, .srq = request);
	srq->ring = ring;
	post_srq(srq, .wr_id = 2);
	for (unsigned int i = 0; i < 3; i++) {
		inject(peer, RC(SEND_ONLY), .psn = PSN(i));
		expect_received(peer->qp, .wr_id = i);
	}
}

WorldTest(queues, an_xrc_request_names_its_srq)
{
	struct peer *peer = typed_peer(IBV_QPT_XRC_SEND);

	post(peer->qp, IBV_WR_SEND, .srqn = 77);
	expect(peer, XRC(SEND_ONLY), .psn = PSN(0), .srqn = 77);
	inject(peer, XRC(SEND_ONLY), .psn = PSN(0));
	inject(peer, XRC(ACK), .psn = PSN(0));
	expect_sent(peer->qp);
	expect_counter(peer->node, drop_no_qp, 1);
}

WorldTest(queues, an_xrc_qp_serves_another_process_and_outlives_its_maker)
{
	struct peer *peer = connected_peer();
	struct app *other = app_new(peer->node);
	uint32_t xrcd = app_xrcd(other, 5), foreign = app_xrcd(other, 6);
	struct test_cq *cq = cq_new(other);
	struct test_srq *srq = srq_new(other, .xrcd = xrcd, .cq = cq->handle);
	struct test_srq *outside = srq_new(other, .xrcd = foreign, .cq = cq->handle);
	uint32_t qpn =
		swap_qp(peer, .type = IBV_QPT_XRC_RECV, .xrcd = app_xrcd(peer->app, 5))->qp->qpn;

	expect_refusal(other, app_call(other, XR_OP_OPEN_QP, .open_qp = { 0, foreign, qpn }),
		       EINVAL, "no receive QP");
	app_do(other, XR_OP_OPEN_QP, .open_qp = { 42, xrcd, qpn });
	app_close(peer->app);
	peer->mr = mr_new(other, 4096);
	post_srq(srq, .wr_id = 1, .sge = sge_of(peer->mr, 0, 100));
	inject(peer, XRC(SEND_ONLY), .psn = PSN(0), .length = 100, .srqn = srq->number);
	inject(peer, XRC(READ_REQUEST), .psn = PSN(1), .dma_length = 100, .srqn = srq->number);
	check_equal(expect_completion(cq, .wr_id = 1, .byte_len = 100).qp_num, qpn);
	check(pattern_holds(
		expect(peer, XRC(READ_RESPONSE_ONLY), .psn = PSN(1), .length = 100)->payload, 100,
		0));
	inject(peer, XRC(SEND_ONLY), .psn = PSN(2), .srqn = outside->number);
	expect(peer, XRC(ACK), .psn = PSN(2), .syndrome = NAK_INVALID_REQUEST);
	check_equal(expect_event(other, IBV_EVENT_QP_REQ_ERR).cookie, 42);
}

WorldTest(queues, an_xrc_domain_opens_as_a_file_does)
{
	struct app *app = app_new(node_new());
	const struct passed_fd passed_fd = { .file = &(struct file_identity){ 1, 5 } };
	struct xr_request request = { .op = XR_OP_CREATE_XRCD };

	expect_refusal(app, app_command(app, &request, &passed_fd), EAGAIN, "O_CREAT");
	app_xrcd(app, 5);
	check(!app_command(app, &request, &passed_fd));
	request.xrcd.oflags = O_CREAT | O_EXCL;
	expect_refusal(app, app_command(app, &request, &passed_fd), EINVAL, "O_EXCL");
}
