// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* UC, UD and multicast. */
#include "support/suite.h"

WorldTest(unreliable, uc_completes_without_an_ack_and_cannot_read)
{
	struct peer *peer = typed_peer(IBV_QPT_UC);

	post(peer->qp, IBV_WR_RDMA_WRITE, .sge = sge_of(peer->mr, 0, 1025));
	post(peer->qp, IBV_WR_RDMA_READ);
	expect(peer, UC(WRITE_FIRST), .psn = PSN(0), .length = 1024, .dma_length = 1025);
	check(!expect(peer, UC(WRITE_LAST), .psn = PSN(1), .length = 1)->headers.ack_request);
	expect_sent(peer->qp);
	expect_sent(peer->qp, .status = IBV_WC_LOC_QP_OP_ERR);
	expect_state(peer->qp, IBV_QPS_SQE);
}

WorldTest(unreliable, uc_drops_a_damaged_message_and_keeps_its_receive)
{
	struct peer *peer = typed_peer(IBV_QPT_UC);

	inject(peer, UC(SEND_ONLY), .psn = PSN(0));
	expect_counter(peer->node, drop_no_receive, 1);
	post_recv(peer->qp, .wr_id = 1, .sge = sge_of(peer->mr, 0, 4096));
	inject(peer, UC(SEND_FIRST), .psn = PSN(1), .length = 1024);
	inject(peer, UC(SEND_LAST), .psn = PSN(3), .length = 4);
	inject(peer, UC(WRITE_ONLY), .psn = PSN(4), .length = 4, .rkey = 0xbad);
	inject(peer, UC(SEND_ONLY), .psn = 0x7000, .length = 100, .offset = 5, .ack_request = true);
	expect_received(peer->qp, .wr_id = 1, .byte_len = 100);
	check(pattern_holds(peer->mr->bytes, 100, 5));
	expect_silence(peer);
	expect_state(peer->qp, IBV_QPS_RTS);
}

WorldTest(unreliable, a_uc_write_to_unmapped_memory_spares_the_send_after_it)
{
	struct peer *peer = typed_peer(IBV_QPT_UC);

	peer->mr->buffer->hole_end = 100;
	post_recv(peer->qp, .sge = sge_of(peer->mr, 4096, 100));
	inject(peer, UC(WRITE_ONLY), .psn = PSN(0), .length = 100);
	inject(peer, UC(SEND_ONLY), .psn = PSN(1), .length = 100);
	expect_received(peer->qp, .byte_len = 100);
}

static void receive_datagram(unsigned int gid, uint32_t length, uint32_t ip_at, uint8_t sl)
{
	struct peer *peer = typed_peer(IBV_QPT_UD, .gid = gid);
	const uint8_t *grh = memset(peer->mr->bytes, 0xff, GRH_LENGTH);
	const uint8_t *end = peer->envelope.destination.raw + GID_IPV4_OFFSET;
	struct xr_cqe cqe;

	post_recv(peer->qp, .sge = sge_of(peer->mr, 0, GRH_LENGTH + length));
	inject(peer, UD(SEND_ONLY_IMMEDIATE), .length = length, .ack_request = true,
	       .immediate = 4);
	cqe = expect_received(peer->qp, .byte_len = GRH_LENGTH + length);
	check(cqe.wc_flags == (IBV_WC_GRH | IBV_WC_WITH_IMM) && cqe.src_qp == PEER_QPN &&
	      cqe.sl == sl);
	check(all_zero(grh, ip_at) && header_is_ipv4(grh + ip_at) == (gid == GID_IPV4));
	check(!memcmp(grh + GRH_LENGTH - 4, end, 4) && pattern_holds(grh + GRH_LENGTH, length, 0));
	expect_silence(peer);
}

WorldTest(unreliable, a_datagram_comes_with_its_grh_and_packet_type)
{
	receive_datagram(GID_IPV4, 8, 20, 2);
	receive_datagram(GID_IPV4, 4096, 20, 2);
	receive_datagram(GID_IPV6, 8, 0, 1);
	receive_datagram(GID_LINK_LOCAL, 1000, 0, 1);
}

WorldTest(unreliable, bad_datagrams_do_not_end_the_qp)
{
	struct peer *peer = typed_peer(IBV_QPT_UD);

	inject(peer, UD(SEND_ONLY));
	expect_counter(peer->node, drop_no_receive, 1);
	post_recv(peer->qp, .sge = sge_of(peer->mr, 0, GRH_LENGTH));
	inject(peer, UD(SEND_ONLY), .qkey = 1);
	expect_counter(peer->node, drop_bad_qkey, 1);
	inject(peer, UD(SEND_ONLY), .length = 1);
	expect_counter(peer->node, drop_no_receive, 2);
	inject(peer, UD(SEND_ONLY));
	expect_received(peer->qp, .byte_len = GRH_LENGTH);
	peer->envelope.destination.raw[15] = 99;
	inject(peer, UD(SEND_ONLY));
	expect_counter(peer->node, drop_wrong_address, 1);
	expect_state(peer->qp, IBV_QPS_RTS);
}

WorldTest(unreliable, a_datagram_one_byte_over_the_mtu_fails_and_the_qp_recovers_from_sqe)
{
	struct peer *peer = typed_peer(IBV_QPT_UD);
	struct gid to = peer->envelope.source;

	for (uint32_t length = 4096; length < 4099; length++)
		post(peer->qp, IBV_WR_SEND, .sge = sge_of(peer->mr, 0, length), .dgid = to,
		     .qpn = 5, .qkey = 6);
	expect(peer, UD(SEND_ONLY), .psn = PSN(0), .length = 4096, .dest_qpn = 5, .qkey = 6,
	       .source_qpn = peer->qp->qpn);
	expect_sent(peer->qp);
	expect_sent(peer->qp, .status = IBV_WC_LOC_LEN_ERR);
	expect_sent(peer->qp, .status = IBV_WC_WR_FLUSH_ERR);
	expect_state(peer->qp, IBV_QPS_SQE);
	post_recv(peer->qp, .sge = sge_of(peer->mr, 0, GRH_LENGTH));
	inject(peer, UD(SEND_ONLY));
	expect_received(peer->qp);
	qp_move(peer->qp, IBV_QPS_RTS);
	post(peer->qp, IBV_WR_SEND, .dgid = to, .qkey = CONTROLLED_QKEY | 1);
	expect(peer, UD(SEND_ONLY), .psn = PSN(1), .qkey = TEST_QKEY);
}

WorldTest(unreliable, a_controlled_qkey_needs_privilege)
{
	struct node *node = node_new();
	struct test_qp *users = qp_new(app_new(node), .type = IBV_QPT_UD);
	struct test_qp *roots = qp_new(app_new(node, .uid = 0), .type = IBV_QPT_UD);
	struct ib_uverbs_qp_attr attr = attr_for(IBV_QPT_UD, IBV_QPS_INIT, NULL, 0, TERMS());

	attr.qkey = CONTROLLED_QKEY;
	expect_refusal(users->app, qp_apply(users, attr), EPERM, "privilege");
	check(!qp_apply(roots, attr));
}

static int membership(struct test_qp *qp, enum xr_op op, struct gid group)
{
	struct xr_request request = { .op = op, .mcast.qp = qp->handle };

	memcpy(request.mcast.gid, group.raw, sizeof(group.raw));
	return app_command(qp->app, &request, NULL);
}

WorldTest(unreliable, a_multicast_reaches_each_member_once_on_every_worker_and_machine)
{
	const struct gid group = gid_from_ipv4((const uint8_t[]){ 239, 129, 2, 3 });
	struct node *near = node_new(.workers = 2), *far = node_new(.workers = 2);
	struct peer *peer = peer_new(near, GID_IPV4);
	struct test_qp *qps[4];

	for (unsigned int i = 0; i < ARRAY_SIZE(qps); i++) {
		struct app *app = app_new(i < 2 ? near : far, .worker = i % 2);

		qps[i] = qp_new(app, .type = IBV_QPT_UD);
		qp_bring_up(qps[i], NULL, 0, TERMS());
		for (unsigned int twice = 0; twice < 2; twice++) {
			check(!membership(qps[i], XR_OP_ATTACH_MCAST, group));
			post_recv(qps[i], .sge = sge_of(mr_new(app, 64), 0, 64));
		}
	}
	expect_refusal(qps[3]->app, app_destroy(qps[3]->app, XR_KIND_QP, qps[3]->handle), EBUSY,
		       "detach");
	check(!membership(qps[3], XR_OP_DETACH_MCAST, group));
	expect_refusal(qps[3]->app, membership(qps[3], XR_OP_DETACH_MCAST, group), EINVAL,
		       "not attached");
	check_equal(far->joins, 1);

	post(qps[0], IBV_WR_SEND, .dgid = group);
	expect(peer, UD(SEND_ONLY), .psn = PSN(0), .dest_qpn = QPN_MULTICAST);
	check(!memcmp(peer->frame, "\x01\x00\x5e\x01\x02\x03", MAC_LENGTH));
	for (unsigned int i = 0; i < ARRAY_SIZE(qps); i++) {
		if (i < 3)
			expect_received(qps[i], .byte_len = GRH_LENGTH);
		expect_empty(qps[i]->recv_cq);
	}
}

WorldTest(unreliable, a_message_that_is_too_long_spares_a_receive_unless_that_is_an_srqs)
{
	struct peer *peer = typed_peer(IBV_QPT_UC);
	struct test_srq *srq = srq_new(peer->app);

	post_recv(peer->qp, .sge = sge_of(peer->mr, 0, 8));
	inject(peer, UC(SEND_ONLY), .psn = PSN(0), .length = 9);
	inject(peer, UC(SEND_ONLY), .psn = PSN(1), .length = 8);
	expect_received(peer->qp, .byte_len = 8);
	expect_counter(peer->node, drop_no_receive, 1);

	peer->qp = qp_new(peer->app, .type = IBV_QPT_UD, .srq = srq);
	qp_bring_up(peer->qp, NULL, 0, TERMS());
	post_srq(srq, .sge = sge_of(peer->mr, 0, GRH_LENGTH));
	inject(peer, UD(SEND_ONLY), .length = 1);
	expect_received(peer->qp, .status = IBV_WC_LOC_LEN_ERR);
	expect_state(peer->qp, IBV_QPS_RTS);
}

static struct gid numbered_group(unsigned int number)
{
	return gid_from_ipv4((const uint8_t[]){ 239, 1, number >> 8, number & 0xff });
}

WorldTest(unreliable, a_user_gets_a_share_of_the_groups_and_of_each_groups_places)
{
	struct node *node = node_new();
	struct app *greedy = app_new(node);
	struct test_qp *first = qp_new(greedy, .type = IBV_QPT_UD);
	struct test_qp *others = qp_new(app_new(node, .uid = TEST_UID + 1), .type = IBV_QPT_UD);
	const struct gid one_more = numbered_group(XR_MAX_MCAST_GROUPS);

	for (unsigned int i = 0; i < XR_MAX_MCAST_GROUPS; i++)
		check(!membership(first, XR_OP_ATTACH_MCAST, numbered_group(i)));
	expect_refusal(greedy, membership(first, XR_OP_ATTACH_MCAST, one_more), ENOMEM,
		       "1024 multicast groups");
	for (unsigned int i = 1; i <= XR_MAX_MCAST_MEMBERS; i++)
		check_equal(membership(qp_new(greedy, .type = IBV_QPT_UD), XR_OP_ATTACH_MCAST,
				       numbered_group(0)),
			    i < XR_MAX_MCAST_MEMBERS ? 0 : ENOMEM);
	check(!membership(others, XR_OP_ATTACH_MCAST, one_more));
	check(!membership(others, XR_OP_ATTACH_MCAST, numbered_group(0)));
	check(!membership(first, XR_OP_DETACH_MCAST, numbered_group(0)));
	check_equal(membership(first, XR_OP_ATTACH_MCAST, one_more), ENOMEM);
	check(!membership(first, XR_OP_DETACH_MCAST, numbered_group(1)));
	check(!membership(first, XR_OP_ATTACH_MCAST, one_more));
}
