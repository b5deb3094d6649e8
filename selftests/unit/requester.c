// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* An RC requester, against a scripted responder that loses nothing. */
#include "support/suite.h"

static struct peer *selective_peer(void)
{
	return peer_start(
		(struct qp_options){
			.type = IBV_QPT_RC, .depth = 64, .sges = 4, .selective = true },
		TERMS());
}

WorldTest(requester, a_send_is_gathered_and_cut_at_the_mtu)
{
	struct peer *peer = connected_peer();
	const struct ibv_sge sges[] = { sge_of(peer->mr, 9000, 1500), sge_of(peer->mr, 0, 549) };
	const struct packet *packet;

	pattern_fill(peer->mr->bytes + 9000, 1500, 0);
	pattern_fill(peer->mr->bytes, 549, 1500);
	post(peer->qp, IBV_WR_SEND_WITH_IMM, .wr_id = 3, .sges = sges, .count = 2, .immediate = 9,
	     .flags = IBV_SEND_SOLICITED);
	check(!expect(peer, RC(SEND_FIRST), .psn = PSN(0), .length = 1024, .dest_qpn = PEER_QPN)
		       ->headers.solicited);
	packet = expect(peer, RC(SEND_MIDDLE), .psn = PSN(1), .length = 1024);
	check(pattern_holds(packet->payload, 1024, 1024));
	check_equal(packet->envelope.traffic_class, ECN_CAPABLE);
	expect(peer, RC(SEND_LAST_IMMEDIATE), .psn = 0, .length = 1, .immediate = 9,
	       .solicited = true, .ack_request = true);
	inject(peer, RC(ACK), .psn = PSN(1));
	expect_empty(peer->qp->send_cq);
	inject(peer, RC(ACK), .psn = PSN(2));
	expect_sent(peer->qp, .wr_id = 3, .opcode = IBV_WC_SEND);
	expect_counter(peer->node, rdma_sends, 1);
	expect_counter(peer->node, sent_pkts, 3);
	expect_counter(peer->node, sent_bytes, 3 * 58 + 2048 + 4 + 4);
}

WorldTest(requester, inline_and_staged_data_need_no_copy)
{
	struct peer *peer = connected_peer();
	struct xr_send_wqe *wqe;

	post(peer->qp, IBV_WR_RDMA_WRITE, .data = "inline", .length = 6, .va = 0x1000, .rkey = 5);
	wqe = post(peer->qp, IBV_WR_SEND, .sge = sge_of(peer->mr, 0, 6), .flags = XR_SEND_STAGED);
	memcpy((struct ibv_sge *)(wqe + 1) + 1, "staged", 6);
	post(peer->qp, IBV_WR_SEND);
	expect(peer, RC(WRITE_ONLY), .psn = PSN(0), .length = 6, .payload = "inline", .va = 0x1000,
	       .rkey = 5, .dma_length = 6);
	expect(peer, RC(SEND_ONLY), .psn = PSN(1), .length = 6, .payload = "staged");
	expect(peer, RC(SEND_ONLY), .psn = PSN(2));
	check_equal(peer->app->memory.copies, 0);
}

WorldTest(requester, requests_that_wait_together_share_one_copy)
{
	struct peer *peer = connected_peer();

	pattern_fill(peer->mr->bytes, 8192, 0);
	post(peer->qp, IBV_WR_SEND, .sge = sge_of(peer->mr, 4096, 1100));
	post(peer->qp, IBV_WR_RDMA_WRITE, .data = "inline", .length = 6, .rkey = 5);
	post(peer->qp, IBV_WR_SEND, .sge = sge_of(peer->mr, 7, 301));
	check(pattern_holds(expect(peer, RC(SEND_FIRST), .psn = PSN(0), .length = 1024)->payload,
			    1024, 4096));
	check(pattern_holds(expect(peer, RC(SEND_LAST), .psn = PSN(1), .length = 76)->payload, 76,
			    5120));
	expect(peer, RC(WRITE_ONLY), .psn = PSN(2), .length = 6, .payload = "inline", .rkey = 5,
	       .dma_length = 6);
	check(pattern_holds(expect(peer, RC(SEND_ONLY), .psn = PSN(3), .length = 301)->payload, 301,
			    7));
	check_equal(peer->app->memory.copies, 1);
}

WorldTest(requester, an_unreadable_request_is_blamed_and_not_those_that_share_its_copy)
{
	struct peer *peer = connected_peer();

	peer->mr->buffer->hole_start = 4096;
	peer->mr->buffer->hole_end = 8192;
	for (unsigned int i = 0; i < 4; i++)
		post(peer->qp, IBV_WR_SEND, .wr_id = i, .sge = sge_of(peer->mr, 2048 * i, 300));
	expect(peer, RC(SEND_ONLY), .psn = PSN(0), .length = 300);
	expect(peer, RC(SEND_ONLY), .psn = PSN(1), .length = 300);
	expect_silence(peer);
	inject(peer, RC(ACK), .psn = PSN(1));
	expect_sent(peer->qp, .wr_id = 0);
	expect_sent(peer->qp, .wr_id = 1);
	expect_sent(peer->qp, .wr_id = 2, .status = IBV_WC_LOC_PROT_ERR);
	expect_sent(peer->qp, .wr_id = 3, .status = IBV_WC_WR_FLUSH_ERR);
	check_equal(driver_counters(peer->node).copy_faults, 1);
}

WorldTest(requester, one_ack_completes_many_and_only_the_signalled_show)
{
	struct peer *peer = selective_peer();

	for (unsigned int i = 0; i < 5; i++)
		post(peer->qp, IBV_WR_SEND, .wr_id = i, .flags = i % 2 ? IBV_SEND_SIGNALED : 0);
	check(!expect(peer, RC(SEND_ONLY), .psn = PSN(0))->headers.ack_request);
	check_equal(peer_drain(peer), 4);
	check(peer->packet.headers.ack_request);
	inject(peer, RC(ACK), .psn = PSN(4));
	expect_sent(peer->qp, .wr_id = 1);
	expect_sent(peer->qp, .wr_id = 3);
	expect_empty(peer->qp->send_cq);
	check_equal(peer->qp->send.shared->head, 4);
}

WorldTest(requester, an_unsignalled_send_asks_for_an_ack_unless_packets_follow)
{
	struct peer *peer = selective_peer();

	post(peer->qp, IBV_WR_SEND);
	post(peer->qp, IBV_WR_LOCAL_INV, .flags = IBV_SEND_FENCE);
	expect(peer, RC(SEND_ONLY), .psn = PSN(0), .ack_request = true);

	peer = selective_peer();
	post(peer->qp, IBV_WR_SEND);
	post(peer->qp, IBV_WR_SEND, .sge = { 1, 1, 0xbad });
	expect(peer, RC(SEND_ONLY), .psn = PSN(0), .ack_request = true);

	peer = selective_peer();
	peer->node->port.ring = 1;
	post(peer->qp, IBV_WR_SEND);
	post(peer->qp, IBV_WR_SEND);
	expect(peer, RC(SEND_ONLY), .psn = PSN(0), .ack_request = true);
	check(driver_counters(peer->node).tx_ring_full);
}

WorldTest(requester, a_read_is_scattered)
{
	struct peer *peer = connected_peer();
	const struct ibv_sge sges[] = { sge_of(peer->mr, 9000, 1500), sge_of(peer->mr, 0, 600) };

	post(peer->qp, IBV_WR_RDMA_READ, .sges = sges, .count = 2, .va = 64, .rkey = 5);
	post(peer->qp, IBV_WR_SEND);
	expect(peer, RC(READ_REQUEST), .psn = PSN(0), .va = 64, .rkey = 5, .dma_length = 2100);
	expect(peer, RC(SEND_ONLY), .psn = PSN(3));
	inject(peer, RC(READ_RESPONSE_FIRST), .psn = PSN(0), .length = 1024);
	inject(peer, RC(READ_RESPONSE_MIDDLE), .psn = PSN(1), .length = 1024, .offset = 1024);
	inject(peer, RC(READ_RESPONSE_LAST), .psn = PSN(2), .length = 52, .offset = 2048);
	expect_sent(peer->qp, .opcode = IBV_WC_RDMA_READ, .byte_len = 2100);
	check(pattern_holds(peer->mr->bytes + 9000, 1500, 0) &&
	      pattern_holds(peer->mr->bytes, 600, 1500));
}

WorldTest(requester, a_read_of_no_bytes_names_no_key_however_often_it_is_sent)
{
	struct peer *peer = connected_peer();

	post(peer->qp, IBV_WR_RDMA_READ, .va = 64, .rkey = 5);
	check(expect(peer, RC(READ_REQUEST), .psn = PSN(0))->headers.rkey == 0);
	check(expect(peer, RC(READ_REQUEST), .psn = PSN(0), .within = SECOND)->headers.rkey == 0);
	inject(peer, RC(READ_RESPONSE_ONLY), .psn = PSN(0));
	expect_sent(peer->qp, .opcode = IBV_WC_RDMA_READ);
}

WorldTest(requester, requests_of_no_bytes_keep_clear_of_other_reads)
{
	struct peer *peer = connected_peer();

	post(peer->qp, IBV_WR_RDMA_READ, .sge = sge_of(peer->mr, 0, 8));
	post(peer->qp, IBV_WR_RDMA_WRITE);
	post(peer->qp, IBV_WR_RDMA_READ);
	post(peer->qp, IBV_WR_RDMA_WRITE, .sge = sge_of(peer->mr, 0, 8));
	expect(peer, RC(READ_REQUEST), .psn = PSN(0));
	expect_silence(peer);
	inject(peer, RC(READ_RESPONSE_ONLY), .psn = PSN(0), .length = 8);
	expect(peer, RC(WRITE_ONLY), .psn = PSN(1));
	expect(peer, RC(READ_REQUEST), .psn = PSN(2));
	expect_silence(peer);
	inject(peer, RC(READ_RESPONSE_ONLY), .psn = PSN(2));
	expect(peer, RC(WRITE_ONLY), .psn = PSN(3), .length = 8);
}

WorldTest(requester, atomics_carry_their_operands_and_store_the_original)
{
	struct peer *peer = connected_peer();
	const uint64_t *words = (uint64_t *)peer->mr->bytes;

	post(peer->qp, IBV_WR_ATOMIC_CMP_AND_SWP, .sge = sge_of(peer->mr, 0, 8), .compare_add = 1,
	     .swap = 2);
	post(peer->qp, IBV_WR_ATOMIC_FETCH_AND_ADD, .sge = sge_of(peer->mr, 8, 8),
	     .compare_add = 3);
	expect(peer, RC(COMPARE_SWAP), .psn = PSN(0), .compare = 1, .swap_add = 2);
	expect(peer, RC(FETCH_ADD), .psn = PSN(1), .swap_add = 3);
	inject(peer, RC(ATOMIC_ACK), .psn = PSN(0), .original = 0x0102030405060708);
	inject(peer, RC(ATOMIC_ACK), .psn = PSN(1), .original = 9);
	expect_sent(peer->qp, .opcode = IBV_WC_COMP_SWAP, .byte_len = 8);
	expect_sent(peer->qp, .opcode = IBV_WC_FETCH_ADD, .byte_len = 8);
	check(words[0] == 0x0102030405060708 && words[1] == 9);
}

WorldTest(requester, reads_wait_for_max_rd_atomic_and_a_fence_for_reads)
{
	struct peer *peer = connected_peer(.rd_atomic = 2);

	for (unsigned int i = 0; i < 3; i++)
		post(peer->qp, IBV_WR_RDMA_READ, .sge = sge_of(peer->mr, 0, 8));
	post(peer->qp, IBV_WR_SEND, .flags = IBV_SEND_FENCE);
	check_equal(peer_drain(peer), 2);
	inject(peer, RC(READ_RESPONSE_ONLY), .psn = PSN(0), .length = 8);
	expect(peer, RC(READ_REQUEST), .psn = PSN(2));
	inject(peer, RC(READ_RESPONSE_ONLY), .psn = PSN(1), .length = 8);
	expect_silence(peer);
	inject(peer, RC(READ_RESPONSE_ONLY), .psn = PSN(2), .length = 8);
	expect(peer, RC(SEND_ONLY), .psn = PSN(3));
}

WorldTest(requester, the_window_bounds_what_is_unacknowledged)
{
	struct peer *peer = connected_peer();
	unsigned int sent = 0, burst = 0;

	post(peer->qp, IBV_WR_RDMA_WRITE,
	     .sge = sge_of(mr_new(peer->app, 1 << 24, .period = 4096), 0, 1 << 24));
	for (unsigned int round = 0; round < 10; round++) {
		sent += burst = peer_drain(peer);
		check(burst && burst <= 256 && peer->packet.headers.ack_request);
		inject(peer, RC(ACK), .psn = PSN(sent - 1));
	}
	check_equal(burst, 256);
}

WorldTest(requester, each_fatal_nak_has_its_status)
{
	static const uint8_t cases[][2] = { { NAK_INVALID_REQUEST, IBV_WC_REM_INV_REQ_ERR },
					    { NAK_REMOTE_ACCESS, IBV_WC_REM_ACCESS_ERR },
					    { NAK_REMOTE_OPERATION, IBV_WC_REM_OP_ERR },
					    { SYNDROME_NAK | 9, IBV_WC_BAD_RESP_ERR } };

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct peer *peer = selective_peer();

		for (unsigned int id = 0; id < 3; id++)
			post(peer->qp, IBV_WR_RDMA_WRITE, .wr_id = id);
		peer_drain(peer);
		inject(peer, RC(ACK), .psn = PSN(1), .syndrome = cases[i][0]);
		expect_sent(peer->qp, .wr_id = 1, .status = cases[i][1]);
		expect_sent(peer->qp, .wr_id = 2, .status = IBV_WC_WR_FLUSH_ERR);
		expect_state(peer->qp, IBV_QPS_ERR);
		expect_counter(peer->node, req_cqe_error, 1);
	}
}

WorldTest(requester, a_response_of_the_wrong_kind_or_size_is_bad)
{
	static const uint8_t cases[][3] = { { IBV_WR_RDMA_READ, RC(READ_RESPONSE_ONLY), 12 },
					    { IBV_WR_RDMA_READ, RC(ATOMIC_ACK), 0 },
					    { IBV_WR_ATOMIC_FETCH_AND_ADD, RC(READ_RESPONSE_ONLY),
					      8 },
					    { IBV_WR_SEND, RC(READ_RESPONSE_ONLY), 8 } };

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct peer *peer = connected_peer();

		post(peer->qp, cases[i][0], .sge = sge_of(peer->mr, 0, 8));
		peer_drain(peer);
		inject(peer, cases[i][1], .psn = PSN(0), .length = cases[i][2]);
		expect_sent(peer->qp, .status = IBV_WC_BAD_RESP_ERR);
		check(!peer->mr->buffer->written);
	}
}

/* The error waits for the request before it, and nothing goes out after it. */
static void expect_local_error(struct peer *peer, uint8_t opcode, struct work work,
			       enum ibv_wc_status status)
{
	post(peer->qp, IBV_WR_SEND);
	post_work(peer->qp, opcode, work);
	post(peer->qp, IBV_WR_SEND);
	check_equal(peer_drain(peer), 1);
	expect_empty(peer->qp->send_cq);
	inject(peer, RC(ACK), .psn = PSN(0));
	expect_sent(peer->qp);
	expect_sent(peer->qp, .status = status);
	expect_sent(peer->qp, .status = IBV_WC_WR_FLUSH_ERR);
	qp_move(peer->qp, IBV_QPS_RESET);
	qp_bring_up(peer->qp, peer->self, PEER_QPN, TERMS());
}

#define fails_locally(peer, status, opcode, ...) \
	expect_local_error(peer, opcode, (struct work){ __VA_ARGS__ }, status)

WorldTest(requester, local_errors_complete_in_order)
{
	struct peer *peer = connected_peer();
	struct test_mr *mr = peer->mr;
	struct test_mr *huge = mr_new(peer->app, 2 * XR_MAX_MESSAGE, .period = 8);

	mr->buffer->hole_end = 1;
	fails_locally(peer, IBV_WC_LOC_PROT_ERR, IBV_WR_SEND,
		      .sge = { mr->addr + 8, 8, mr->key ^ 1 });
	fails_locally(peer, IBV_WC_LOC_PROT_ERR, IBV_WR_SEND,
		      .sge = sge_of(mr, PEER_MEMORY - 7, 8));
	fails_locally(peer, IBV_WC_LOC_PROT_ERR, IBV_WR_SEND, .sge = sge_of(mr, 0, 8));
	fails_locally(peer, IBV_WC_LOC_LEN_ERR, IBV_WR_SEND,
		      .sge = sge_of(huge, 0, XR_MAX_MESSAGE + 1));
	fails_locally(peer, IBV_WC_LOC_LEN_ERR, IBV_WR_ATOMIC_FETCH_AND_ADD,
		      .sge = sge_of(mr, 8, 4));
	fails_locally(peer, IBV_WC_LOC_QP_OP_ERR, IBV_WR_RDMA_READ, .data = "", .length = 1);
	fails_locally(peer, IBV_WC_LOC_QP_OP_ERR, IBV_WR_TSO);
	check_equal(driver_counters(peer->node).bad_requests, 2);
}

WorldTest(requester, a_read_into_unmapped_memory_fails)
{
	struct peer *peer = connected_peer();

	peer->mr->buffer->hole_end = 8;
	post(peer->qp, IBV_WR_RDMA_READ, .sge = sge_of(peer->mr, 0, 1100));
	peer_drain(peer);
	inject(peer, RC(READ_RESPONSE_FIRST), .psn = PSN(0), .length = 1024);
	inject(peer, RC(READ_RESPONSE_LAST), .psn = PSN(1), .length = 76);
	expect_sent(peer->qp, .status = IBV_WC_LOC_PROT_ERR);
}

WorldTest(requester, after_err_nothing_unacknowledged_succeeds)
{
	struct peer *peer = connected_peer();

	post(peer->qp, IBV_WR_SEND, .wr_id = 1);
	post_recv(peer->qp, .wr_id = 2);
	peer_drain(peer);
	qp_move(peer->qp, IBV_QPS_ERR);
	inject(peer, RC(ACK), .psn = PSN(0));
	post(peer->qp, IBV_WR_SEND, .wr_id = 3);
	expect_sent(peer->qp, .wr_id = 1, .status = IBV_WC_WR_FLUSH_ERR);
	expect_sent(peer->qp, .wr_id = 3, .status = IBV_WC_WR_FLUSH_ERR);
	expect_received(peer->qp, .wr_id = 2, .status = IBV_WC_WR_FLUSH_ERR);
	post_recv(peer->qp, .wr_id = 4);
	expect_received(peer->qp, .wr_id = 4, .status = IBV_WC_WR_FLUSH_ERR);
	expect_silence_for(peer, SECOND);
}

WorldTest(requester, sqd_finishes_what_has_started_and_holds_the_rest)
{
	struct peer *peer = connected_peer();

	post(peer->qp, IBV_WR_SEND);
	peer_drain(peer);
	check(!qp_try(peer->qp, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY, .en_sqd_async_notify = 1));
	post(peer->qp, IBV_WR_SEND);
	expect_no_event(peer->app);
	check(qp_attributes(peer->qp).sq_draining);
	inject(peer, RC(ACK), .psn = PSN(0));
	expect_event(peer->app, IBV_EVENT_SQ_DRAINED);
	expect_silence_for(peer, SECOND);
	qp_move(peer->qp, IBV_QPS_RTS);
	expect(peer, RC(SEND_ONLY), .psn = PSN(1));
}
