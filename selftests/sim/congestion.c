// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Shares of a bottleneck and of a lossy link. Time is virtual, so every run gives the same. */
#include "sim/load.h"
#include "support/suite.h"

enum {
	SENDERS = 16,
	KIB = 1024,
	FRAME = 1024 + 58,
};

struct incast {
	uint64_t rate;
	uint64_t queue;
	bool marks;
	bool jitter;
	enum ibv_qp_type type;
	uint8_t opcode;
	double goodput; /* The least that must come of it. */
	double fairness;
};

static struct app *app_on_busy_machine(bool jitter)
{
	struct node *node = paced_node(FRAME_TIME);

	node->min_jitter = jitter ? 50 * MICROSECOND : 0;
	node->max_jitter = jitter ? 200 * MICROSECOND : 0;
	return app_new(node);
}

static void run_incast(struct incast incast)
{
	struct app *sink = app_on_busy_machine(incast.jitter);
	uint64_t duration = 40000 * FRAME * SECOND / incast.rate;
	struct port *port = &sink->node->port;
	struct stream streams[SENDERS];
	double goodput, fairness;

	world.link.delay = 5 * MICROSECOND;
	port->frame_time = 0;
	port->rate = incast.rate;
	port->queue_limit = incast.queue;
	port->mark_from = 32 * KIB;
	port->mark_all = incast.marks ? 256 * KIB : 0;
	for (unsigned int i = 0; i < SENDERS; i++) {
		struct app *source = app_on_busy_machine(incast.jitter);
		bool read = incast.opcode == IBV_WR_RDMA_READ;

		stream_start(&streams[i], read ? sink : source, read ? source : sink,
			     .type = incast.type, .opcode = incast.opcode);
	}
	streams_run(streams, SENDERS, duration / 2);
	goodput = streams_run(streams, SENDERS, duration) * FRAME / KIB / (double)incast.rate;
	fairness = streams_fairness(streams, SENDERS);
	cr_log_info("goodput %.3f, Jain's index %.3f", goodput, fairness);
	check_that(goodput >= incast.goodput && fairness >= incast.fairness,
		   "goodput is %.3f, and Jain's index %.3f", goodput, fairness);
}

#define marking(...)                                      \
	run_incast((struct incast){ .rate = 10 * GIGABIT, \
				    .queue = 2048 * KIB,  \
				    .marks = true,        \
				    .type = IBV_QPT_RC,   \
				    .goodput = 0.9,       \
				    .fairness = 0.95,     \
				    __VA_ARGS__ })
#define dropping(...)                                   \
	run_incast((struct incast){ .rate = GIGABIT,    \
				    .queue = 256 * KIB, \
				    .type = IBV_QPT_RC, \
				    .goodput = 0.8,     \
				    .fairness = 0.7,    \
				    __VA_ARGS__ })

WorldTest(congestion, marks_share_10_gigabits)
{
	marking();
}

WorldTest(congestion, marks_share_1_gigabit)
{
	marking(.rate = GIGABIT);
}

WorldTest(congestion, marks_work_between_busy_machines)
{
	marking(.jitter = true);
}

WorldTest(congestion, marks_share_1_gigabit_between_busy_machines)
{
	marking(.rate = GIGABIT, .jitter = true, .goodput = 0.85);
}

WorldTest(congestion, read_responses_obey_marks)
{
	marking(.opcode = IBV_WR_RDMA_READ);
}

WorldTest(congestion, uc_obeys_marks)
{
	marking(.type = IBV_QPT_UC);
}

WorldTest(congestion, a_short_queue_that_drops_stays_useful)
{
	dropping(.queue = 64 * KIB, .jitter = true);
}

WorldTest(congestion, a_short_queue_that_drops_is_shared_fairly_at_10_gigabits)
{
	dropping(.rate = 10 * GIGABIT, .queue = 128 * KIB, .goodput = 0.75, .fairness = 0.9);
}

WorldTest(congestion, a_long_queue_that_drops_stays_useful)
{
	dropping(.queue = 1024 * KIB);
}

WorldTest(congestion, reads_back_away_from_a_queue_that_drops)
{
	dropping(.opcode = IBV_WR_RDMA_READ);
}

static void bear_losses(uint8_t opcode)
{
	struct app *from = app_on_busy_machine(true), *to = app_on_busy_machine(true);
	struct stream stream;
	double rates[3];

	stream_start(&stream, from, to, .opcode = opcode);
	for (unsigned int i = 0; i < ARRAY_SIZE(rates); i++) {
		world.link.drop = (const uint32_t[]){ 0, PERCENT / 10, PERCENT }[i];
		streams_run(&stream, 1, 10 * MILLISECOND);
		rates[i] = streams_run(&stream, 1, 150 * MILLISECOND);
	}
	cr_log_info("%.3f at 0.1%% loss, %.3f at 1%%", rates[1] / rates[0], rates[2] / rates[0]);
	check(rates[0] > 0.95 * KIB * SECOND / FRAME_TIME);
	check(rates[1] >= 0.8 * rates[0] && rates[2] >= 0.5 * rates[0]);
	expect_counter(from->node, completer_retry_err, 0);
}

WorldTest(congestion, writes_bear_random_loss)
{
	bear_losses(IBV_WR_RDMA_WRITE);
}

WorldTest(congestion, reads_bear_random_loss)
{
	bear_losses(IBV_WR_RDMA_READ);
}
