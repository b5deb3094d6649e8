// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Healthy connections among many others: crowds of senders, dead peers and busy neighbours. */
#include "sim/load.h"
#include "support/suite.h"

enum {
	FRAME = 1024 + 58,
	RECEIVE_RING = 2048, /* Of the XDP port. */
	OTHER_UID = TEST_UID + 1,
};

struct incast {
	unsigned int hosts;
	unsigned int qps; /* For each host. */
	uint32_t length;
	uint8_t opcode;
	uint64_t stagger; /* Between the hosts' starts. */
	uint64_t pause;	  /* The longest for which a machine is without a core. */
	double waste;	  /* The share of the packets that may be sent in vain, if not a tenth. */
};

static void pause_at_random(struct node *node, uint64_t longest)
{
	if (longest && world.now >= node->away_until && one_in(4))
		node->away_until = world.now + roll(longest);
}

static void run_incast(struct incast incast)
{
	struct stream *streams = world_alloc((size_t)incast.hosts * incast.qps * sizeof(*streams));
	struct node *sink = node_new();
	bool read = incast.opcode == IBV_WR_RDMA_READ;
	unsigned int count = 0;
	double sent = 0, arrived = 0;

	sink->port.receive_ring = RECEIVE_RING;
	sink->port.rate = FRAME * SECOND / FRAME_TIME;
	for (unsigned int host = 0; host < incast.hosts; host++) {
		struct app *source = app_new(paced_node(FRAME_TIME)), *server = app_new(sink);

		for (unsigned int i = 0; i < incast.qps; i++)
			stream_start(&streams[count++], read ? server : source,
				     read ? source : server, .opcode = incast.opcode,
				     .length = incast.length, .depth = 4);
		if (incast.stagger)
			streams_run(streams, count, incast.stagger);
	}
	for (unsigned int round = 0; round < 40; round++) {
		for (unsigned int i = 0; i < world.node_count; i++)
			pause_at_random(world.nodes[i], incast.pause);
		streams_run(streams, count, 20 * MILLISECOND);
	}
	for (unsigned int i = 1; i < world.node_count; i++)
		sent += (double)port_counters(world.nodes[i]).sent_pkts;
	for (unsigned int i = 0; i < count; i++)
		arrived += (double)stream_bytes(&streams[i]) / 1024;
	cr_log_info("%.0f packets, %.1f%% in vain", sent, 100 * (1 - arrived / sent));
	check_that(arrived > (1 - (incast.waste ?: 0.1)) * sent,
		   "of %.0f packets, only %.0f were of use", sent, arrived);
	check(arrived > (incast.pause ? 0.3 : 0.85) * 800 * MILLISECOND / FRAME_TIME);
}

#define incast(...)                                              \
	run_incast((struct incast){ .hosts = 64,                 \
				    .qps = 64,                   \
				    .length = 65536,             \
				    .opcode = IBV_WR_RDMA_WRITE, \
				    __VA_ARGS__ })

WorldTest(sharing, an_incast_of_64_hosts_fails_no_qp_and_repeats_little)
{
	incast();
}

WorldTest(sharing, an_incast_survives_machines_that_lose_their_cores)
{
	incast(.qps = 32, .pause = 100 * MILLISECOND);
}

/* A latecomer never sees the path without its queue, and so takes more of the losses for noise. */
WorldTest(sharing, hosts_that_join_an_incast_late_back_away_too)
{
	incast(.hosts = 32, .qps = 1, .stagger = 10 * MILLISECOND, .pause = 4 * MILLISECOND,
	       .waste = 0.25);
}

WorldTest(sharing, an_incast_of_single_packets_backs_away)
{
	incast(.hosts = 32, .length = 1024);
}

WorldTest(sharing, a_host_that_reads_from_many_backs_away)
{
	incast(.hosts = 32, .qps = 8, .opcode = IBV_WR_RDMA_READ);
}

struct ping_pong {
	struct test_qp *qps[2];
	struct test_mr *mrs[2];
};

static struct ping_pong ping_pong_new(struct app *a, struct app *b)
{
	struct ping_pong made = { { qp_new(a), qp_new(b) }, { mr_new(a, 4096), mr_new(b, 4096) } };

	qp_pair(made.qps[0], made.qps[1]);
	return made;
}

/* In small steps, so that the clock does not leap past the completion. */
static void await_completion(struct test_cq *cq)
{
	uint64_t limit = world.now + SECOND;
	struct xr_cqe cqe;

	while (!cq_poll(cq, &cqe)) {
		check_that(world.now < limit, "no completion came");
		world_step(world.now + MICROSECOND);
	}
	check_equal(cqe.status, IBV_WC_SUCCESS);
}

/* Returns how long a message of 4 KiB took to go there and back. */
static uint64_t ping_pong_once(const struct ping_pong *game)
{
	uint64_t start = world.now;

	for (unsigned int from = 0; from < 2; from++) {
		post_recv(game->qps[!from], .sge = sge_of(game->mrs[!from], 0, 4096));
		post(game->qps[from], IBV_WR_SEND, .sge = sge_of(game->mrs[from], 0, 4096));
		await_completion(game->qps[!from]->recv_cq);
	}
	await_completion(game->qps[0]->send_cq);
	await_completion(game->qps[1]->send_cq);
	return world.now - start;
}

static void send_to_dead_peers(struct app *app, struct node *to, struct test_cq *cq,
			       unsigned int count)
{
	struct test_mr *mr = mr_new(app, 65536);

	for (unsigned int i = 0; i < count; i++) {
		struct test_qp *dead = qp_new(app, .depth = 1, .send_cq = cq, .recv_cq = cq);

		qp_bring_up(dead, to, PEER_QPN, TERMS());
		post(dead, IBV_WR_RDMA_WRITE, .sge = sge_of(mr, 0, 65536));
	}
}

static void outlive_dead_peers(uint32_t uid, unsigned int contexts)
{
	enum {
		DEAD = 10000
	};
	struct node *a = paced_node(FRAME_TIME), *b = paced_node(FRAME_TIME);
	struct ping_pong game = ping_pong_new(app_new(a), app_new(b));
	uint64_t longest = 0, start = world.now;

	b->port.receive_ring = RECEIVE_RING;
	for (unsigned int i = 0; i < contexts; i++) {
		struct app *app = app_new(a, .uid = uid);

		send_to_dead_peers(app, b, cq_new(app, .cqe = DEAD), DEAD / contexts);
	}
	while (port_counters(a).retry_exceeded_err < DEAD) {
		longest = max(longest, ping_pong_once(&game));
		world_run(MILLISECOND);
		check_that(world.now - start < 3 * SECOND, "the dead QPs have not all failed");
	}
	cr_log_info("the longest round trip took %.2f ms", (double)longest / MILLISECOND);
	check(longest < 2 * MILLISECOND);
}

WorldTest(sharing, another_users_dead_peers_hold_nobody_up)
{
	outlive_dead_peers(OTHER_UID, 100);
}

WorldTest(sharing, another_programs_dead_peers_hold_nobody_up)
{
	outlive_dead_peers(TEST_UID, 1);
}

static void play_beside_busy_qps(struct node *a, struct node *b, uint8_t opcode, uint64_t allowed)
{
	enum {
		BUSY = 1000,
		ROUNDS = 100
	};
	struct stream *streams = world_alloc(BUSY * sizeof(*streams));
	struct ping_pong game = ping_pong_new(app_new(a), app_new(b));
	struct app *from = app_new(a), *to = app_new(b);
	uint64_t alone, total = 0;

	world.link.delay = 5 * MICROSECOND;
	ping_pong_once(&game);
	alone = ping_pong_once(&game);
	for (unsigned int i = 0; i < BUSY; i++)
		stream_start(&streams[i], from, to, .opcode = opcode, .length = 1 << 24,
			     .depth = 1);
	streams_fill(streams, BUSY);
	for (unsigned int i = 0; i < ROUNDS; i++)
		total += ping_pong_once(&game);
	cr_log_info("%.1f times as long as alone", (double)total / ROUNDS / (double)alone);
	check(total < allowed * ROUNDS * alone);
}

WorldTest(sharing, a_ping_pong_keeps_a_tenth_of_its_rate_beside_1000_writers)
{
	play_beside_busy_qps(paced_node(FRAME_TIME), paced_node(FRAME_TIME), IBV_WR_RDMA_WRITE, 10);
}

WorldTest(sharing, a_ping_pong_keeps_a_tenth_of_its_rate_beside_1000_readers)
{
	play_beside_busy_qps(paced_node(FRAME_TIME), paced_node(FRAME_TIME), IBV_WR_RDMA_READ, 10);
}

WorldTest(sharing, a_ping_pong_keeps_a_tenth_of_its_rate_within_one_device)
{
	struct node *node = node_new(.local_only = true);

	play_beside_busy_qps(node, node, IBV_WR_RDMA_WRITE, 10);
}

WorldTest(sharing, a_user_with_many_contexts_gets_no_more_than_a_user_with_one)
{
	enum {
		MANY = 8
	};
	struct node *a = paced_node(FRAME_TIME), *b = paced_node(FRAME_TIME);
	struct stream streams[1 + MANY];
	double total;

	for (unsigned int i = 0; i < ARRAY_SIZE(streams); i++)
		stream_start(&streams[i], app_new(a, .uid = i ? OTHER_UID : TEST_UID), app_new(b));
	total = streams_run(streams, ARRAY_SIZE(streams), 50 * MILLISECOND) / 20;
	check((double)streams[0].placed > 0.45 * total && (double)streams[0].placed < 0.55 * total);
	check(streams_fairness(streams + 1, MANY) > 0.95);
}
