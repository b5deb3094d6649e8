// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Causes that --explain must tell apart, where all that a QP sees is that a request fails. */
#include "support/frames.h"
#include "support/suite.h"

struct ends {
	struct test_qp *near;
	struct test_qp *far;
	struct test_mr *local;
	struct test_mr *remote;
};

static struct ends ends_new(void)
{
	struct app *a = app_new(node_new()), *b = app_new(node_new());

	return (struct ends){ qp_new(a), qp_new(b), mr_new(a, 10000), mr_new(b, 10000) };
}

static void transfer(struct ends ends, uint8_t opcode, uint32_t length)
{
	post(ends.near, opcode, .remote = ends.remote, .sge = sge_of(ends.local, 0, length));
}

static bool is_small(struct node *from, const struct packet *packet)
{
	(void)from;
	return packet_ip_length(packet) <= 1500;
}

WorldTest(explanations, a_path_that_drops_only_long_packets_is_recognised)
{
	static const uint8_t opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	static const uint32_t lengths[] = { 3000, 4100, 8192 };

	world.link.filter = is_small;
	for (unsigned int i = 0; i < ARRAY_SIZE(opcodes) * ARRAY_SIZE(lengths); i++) {
		struct ends ends = ends_new();

		qp_pair(ends.near, ends.far, .mtu = IBV_MTU_4096);
		transfer(ends, opcodes[i % 2], lengths[i / 2]);
		expect_sent(ends.near, .status = IBV_WC_RETRY_EXC_ERR);
		expect_note(ends.near->app, "small packets pass");
		check_equal(ends.far->app->notes->count, 0);
	}
}

/* Soft-RoCE never runs out of retries, so only this end can tell. */
WorldTest(explanations, a_peer_that_repeats_a_long_read_for_ever_is_recognised)
{
	struct peer *peer = connected_peer(.mtu = IBV_MTU_4096);

	for (unsigned int i = 0; i < 4; i++) {
		check_equal(peer->app->notes->count, 0);
		inject(peer, RC(READ_REQUEST), .psn = PSN(0), .dma_length = 3000);
		world_run(500 * MILLISECOND);
	}
	inject(peer, RC(READ_REQUEST), .psn = PSN(0), .dma_length = 3000);
	expect_note(peer->app,
		    "keeps repeating a read; small packets pass, but none of 3000 bytes");
}

WorldTest(explanations, a_killed_peer_falls_silent_and_no_key_is_blamed)
{
	static const uint8_t opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
					   IBV_WR_ATOMIC_FETCH_AND_ADD };

	for (unsigned int i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct ends ends = ends_new();

		qp_pair(ends.near, ends.far);
		post_recv(ends.far, .sge = sge_of(ends.remote, 0, 10000));
		transfer(ends, IBV_WR_RDMA_WRITE, 8);
		expect_sent(ends.near);
		ends.far->app->memory.gone = true;
		transfer(ends, opcodes[i], 5000);
		expect_sent(ends.near, .status = IBV_WC_RETRY_EXC_ERR);
		expect_note(ends.near->app, "answered before: it has failed or gone");
	}
}

WorldTest(explanations, a_wrong_psn_is_named_whichever_way_it_is_wrong)
{
	static const struct {
		uint32_t rq_psn;
		const char *words;
	} cases[] = { { 0x100, "expects PSN 0x100, not 0x500" },
		      { 0x4ff, "expects PSN 0x4ff, not 0x500" },
		      { 0x900, "expects PSN 0x900, not 0x500" } };

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ends ends = ends_new();

		qp_bring_up(ends.near, ends.far->app->node, ends.far->qpn, TERMS(.psn = 0x500));
		qp_bring_up(ends.far, ends.near->app->node, ends.near->qpn,
			    TERMS(.psn = cases[i].rq_psn));
		transfer(ends, IBV_WR_RDMA_WRITE, 1000);
		expect_sent(ends.near, .status = IBV_WC_RETRY_EXC_ERR);
		expect_note(ends.near->app, cases[i].words);
	}
}

WorldTest(explanations, a_key_that_worked_is_not_called_wrong)
{
	struct ends ends = ends_new();

	qp_pair(ends.near, ends.far);
	transfer(ends, IBV_WR_RDMA_WRITE, 8);
	expect_sent(ends.near);
	check(!app_destroy(ends.far->app, XR_KIND_MR, ends.remote->handle));
	transfer(ends, IBV_WR_RDMA_WRITE, 8);
	expect_sent(ends.near, .status = IBV_WC_REM_ACCESS_ERR);
	expect_note(ends.near->app, "worked before");
}

WorldTest(explanations, a_cq_overrun_is_not_called_a_wrong_state)
{
	struct app *app = app_new(node_new());
	struct test_qp *near = qp_new(app), *far = qp_new(app, .recv_cq = cq_new(app, .cqe = 1));
	char text[XR_TEXT_SIZE + 1] = "";

	qp_pair(near, far);
	for (unsigned int i = 0; i < 8; i++) {
		post_recv(far);
		post(near, IBV_WR_SEND);
	}
	expect_note(app, "CQ overrun");
	while (channel_read(app->notes, text, XR_TEXT_SIZE))
		check_that(!strstr(text, "not RTR"), "it says: %s", text);
}
