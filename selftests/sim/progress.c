// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Loads under which other RDMA devices stall, starve or collapse. */
#include "sim/load.h"
#include "support/suite.h"

enum {
	MIB = 1 << 20
};

struct pair {
	struct app *a;
	struct app *b;
};

static struct pair pair_new(void)
{
	struct app *first = app_new(paced_node(FRAME_TIME));

	return (struct pair){ first, app_new(paced_node(FRAME_TIME)) };
}

WorldTest(progress, huge_reads_finish_under_loss_with_little_waste)
{
	struct pair pair = pair_new();
	struct stream stream;

	world.link.drop = PERCENT;
	stream_start(&stream, pair.a, pair.b, .opcode = IBV_WR_RDMA_READ, .length = 64 * MIB,
		     .depth = 3);
	streams_run(&stream, 1, 1);
	for (unsigned int i = 1; i <= 3; i++)
		expect_sent(stream.qp, .wr_id = i);
	check(port_counters(pair.b->node).sent_pkts < 2 * (3 * 64 * MIB / 1024));
}

/* Messages go from the busy machine, and then to it, so that it has to find room for ACKs too. */
static void expect_prompt_messages(struct pair pair, struct stream *load, unsigned int count)
{
	struct test_qp *qps[] = { qp_new(pair.a), qp_new(pair.b) };

	qp_pair(qps[0], qps[1]);
	for (unsigned int i = 0; i < 20; i++) {
		streams_run(load, count, 300 * MICROSECOND);
		post(qps[i % 2], IBV_WR_RDMA_WRITE);
		expect_sent(qps[i % 2], .within = MILLISECOND);
	}
}

WorldTest(progress, small_messages_pass_a_huge_read)
{
	struct pair pair = pair_new();
	struct stream read;

	stream_start(&read, pair.a, pair.b, .opcode = IBV_WR_RDMA_READ, .length = 1024 * MIB);
	expect_prompt_messages(pair, &read, 1);
}

WorldTest(progress, a_flood_that_needs_no_acks_cannot_keep_the_ring_to_itself)
{
	struct pair pair = pair_new();
	struct stream floods[3];

	for (unsigned int i = 0; i < ARRAY_SIZE(floods); i++)
		stream_start(&floods[i], pair.a, pair.b, .type = IBV_QPT_UC, .length = 1024 * MIB);
	expect_prompt_messages(pair, floods, ARRAY_SIZE(floods));
	streams_run(floods, ARRAY_SIZE(floods), 10 * MILLISECOND);
	check(streams_fairness(floods, ARRAY_SIZE(floods)) > 0.99);
}

WorldTest(progress, many_qps_with_unsignalled_work_share_a_path_without_a_stall)
{
	enum {
		COUNT = 100
	};
	struct stream *streams = world_alloc(COUNT * sizeof(*streams));
	struct pair pair = pair_new();

	for (unsigned int i = 0; i < COUNT; i++)
		stream_start(&streams[i], pair.a, pair.b, .length = 1024, .depth = 128,
			     .signal_every = 100);
	check(streams_run(streams, COUNT, 100 * MILLISECOND) > 0.95 * 1024 * SECOND / FRAME_TIME);
	check(streams_fairness(streams, COUNT) > 0.95);
	expect_counter(pair.a->node, retransmitted_pkts, 0);
}

WorldTest(progress, dead_qps_do_not_starve_a_live_one_of_the_paths_budget)
{
	struct pair pair = pair_new();
	struct test_mr *mr = mr_new(pair.a, MIB);
	struct stream live;

	stream_start(&live, pair.a, pair.b);
	streams_run(&live, 1, MILLISECOND);
	for (unsigned int i = 0; i < 200; i++) {
		struct test_qp *dead = qp_new(pair.a, .depth = 1);

		qp_bring_up(dead, pair.b->node, PEER_QPN, TERMS(.timeout = 0));
		post(dead, IBV_WR_SEND, .sge = sge_of(mr, 0, MIB));
	}
	streams_run(&live, 1, 50 * MILLISECOND);
	check(streams_run(&live, 1, 50 * MILLISECOND) > 0.8 * 1024 * SECOND / FRAME_TIME);
	expect_counter(pair.a->node, completer_retry_err, 0);
}

WorldTest(progress, a_minute_of_heavy_loss_is_survived_and_forgotten)
{
	struct pair pair = pair_new();
	struct stream streams[2];

	world.link.drop = 30 * PERCENT;
	stream_start(&streams[0], pair.a, pair.b, .length = 8192, .depth = 1);
	for (uint64_t end = world.now + 60 * SECOND; world.now < end; world_run(100 * MILLISECOND))
		streams_run(streams, 1, 1);
	check(streams[0].completed > 400);
	world.link.drop = 0;
	stream_start(&streams[1], pair.a, pair.b);
	check(streams_run(streams, 2, 50 * MILLISECOND) > 0.9 * 1024 * SECOND / FRAME_TIME);
}

WorldTest(progress, objects_can_be_destroyed_under_full_traffic)
{
	for (unsigned int i = 0; i < 8; i++) {
		struct pair pair = pair_new();
		struct stream stream;
		struct test_mr *mr;
		struct test_qp *qp;
		uint64_t copies;

		stream_start(&stream, pair.a, pair.b,
			     .opcode = i & 1 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE);
		streams_run(&stream, 1, MILLISECOND);
		mr = i & 2 ? stream.remote : stream.local;
		qp = i & 2 ? stream.peer : stream.qp;
		check(i & 4 ? !app_destroy(mr->app, XR_KIND_MR, mr->handle)
			    : !app_destroy(qp->app, XR_KIND_QP, qp->handle) &&
				      !app_destroy(qp->app, XR_KIND_CQ, qp->send_cq->handle));
		copies = mr->app->memory.copies;
		world_run(SECOND);
		check_equal(mr->app->memory.copies, copies);
		if (i & 6)
			expect_state(stream.qp, IBV_QPS_ERR);
	}
}
