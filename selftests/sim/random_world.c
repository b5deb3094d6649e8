// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One seed's world: its network, its connections, and what goes wrong with them in mid-flight. */
#include "sim/random.h"

#include "wire/psn.h"

enum {
	APPS = 4,
	MAX_CONNECTIONS = 12,
};

struct scene {
	struct app *apps[APPS];
	struct connection connections[MAX_CONNECTIONS];
	unsigned int count;
	bool calm; /* Nothing is lost, late or disturbed, so no probe may be needed. */
};

struct random_totals random_totals;

static uint32_t some_chance(uint32_t at_most)
{
	return one_in(2) ? 0 : roll(at_most >> roll(5));
}

static void make_weather(void)
{
	world.link.drop = some_chance(20 * PERCENT);
	world.link.duplicate = some_chance(20 * PERCENT);
	world.link.corrupt = some_chance(5 * PERCENT);
	world.link.reorder = some_chance(20 * PERCENT);
	world.link.reorder_delay = MICROSECOND << roll(12);
	world.link.delay = MICROSECOND << roll(8);
}

static struct node *make_node(bool calm)
{
	struct node *node = node_new(.workers = one_in(4) ? 2 + roll(2) : 1);
	struct port *port = &node->port;

	port->frame_time = one_in(2) ? 0 : roll(calm ? 200 : 3000);
	port->ring = 1U << roll(9);
	node_engine(node, 0)->core.capturing = one_in(4);
	if (calm)
		return node;
	if (one_in(4))
		node->most_jitter = MICROSECOND << roll(12);
	if (one_in(4)) {
		port->rate = UINT64_C(100000000) << roll(5);
		port->queue_limit = one_in(2) ? 0 : 16384 << roll(4);
		port->mark_all = one_in(2) ? 0 : 4096 << roll(4);
	}
	return node;
}

static void start_flows(struct connection *connection)
{
	unsigned int most_ops = least(MAX_OPS, 2 + 200000 / (connection->longest + 1));

	qp_pair_up(connection->qps[0], connection->qps[1], connection->terms);
	for (unsigned int i = 0; i < 2; i++) {
		struct flow *flow = &connection->flows[i];
		bool backwards = i && connection->type == IBV_QPT_XRC_SEND;

		*flow = (struct flow){ .connection = connection,
				       .sender = connection->qps[i],
				       .receiver = connection->qps[!i],
				       .srq = flow->srq,
				       .receive_cq = flow->receive_cq };
		flow_start(flow, backwards ? 0 : roll(most_ops + 1));
	}
}

static void make_end(struct connection *connection, unsigned int end, struct app *app)
{
	struct qp_options options = { .type = connection->type, .depth = 1U << roll(7), .sges = 4 };
	struct flow *inbound = &connection->flows[!end];
	bool xrc = connection->type == IBV_QPT_XRC_SEND;

	options.selective = true;
	options.send_cq = cq_new(app, .cqe = MAX_OPS);
	options.recv_cq = inbound->receive_cq = cq_new(app, .cqe = MAX_OPS);
	if (xrc && end) {
		options.type = IBV_QPT_XRC_RECV;
		options.xrcd = app_xrcd(app, 0);
		inbound->srq = srq_new(app, .xrcd = options.xrcd, .cq = options.recv_cq->handle);
	} else if (!xrc && connection->shared_queues) {
		options.srq = inbound->srq = srq_new(app, .max_wr = options.depth);
	}
	connection->qps[end] = qp_start(app, options);
}

static void make_connection(struct scene *scene, struct connection *connection)
{
	static const enum ibv_qp_type others[] = { IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND };
	enum ibv_mtu mtu = one_in(2) ? IBV_MTU_256 : IBV_MTU_256 + roll(5);

	connection->type = one_in(3) ? others[roll(ARRAY_SIZE(others))] : IBV_QPT_RC;
	connection->shared_queues = one_in(5) || connection->type == IBV_QPT_XRC_SEND;
	connection->terms = TERMS(.gid = roll(3), .mtu = mtu, .psn = psn_of(-roll(300)));
	connection->terms.rd_atomic = 1U << roll(8);
	connection->terms.min_rnr_timer = 1 + roll(14);
	connection->longest = one_in(6) ? MAX_LENGTH : 8 + roll(4 * mtu_bytes(mtu));
	if (connection->type == IBV_QPT_UD)
		connection->longest = least(connection->longest, MAX_PAYLOAD);
	connection->in_order = !world.link.duplicate && !world.link.reorder;
	for (unsigned int end = 0; end < 2; end++)
		make_end(connection, end, scene->apps[one_in(6) ? roll(APPS) : end + 2 * roll(2)]);
	start_flows(connection);
}

static void make_scene(struct scene *scene)
{
	scene->calm = one_in(8);
	if (!scene->calm)
		make_weather();
	make_node(scene->calm);
	make_node(scene->calm);
	for (unsigned int i = 0; i < APPS; i++) {
		struct node *node = world.nodes[i % 2];

		scene->apps[i] = app_new(node, .worker = roll(node->options.workers));
	}
	scene->count = 1 + roll(one_in(8) ? MAX_CONNECTIONS : 3);
	for (unsigned int i = 0; i < scene->count; i++)
		make_connection(scene, &scene->connections[i]);
}

static void settle_accounts(struct connection *connection)
{
	for (unsigned int i = 0; i < 2; i++) {
		flow_poll(&connection->flows[i]);
		flow_audit(&connection->flows[i]);
	}
}

/* The new PSNs are far from the old, whose packets may still be about. */
static void reconnect(struct connection *connection)
{
	if (connection->type != IBV_QPT_RC || connection->shared_queues ||
	    !lives(connection->qps[0]) || !lives(connection->qps[1]))
		return;
	qp_move(connection->qps[0], IBV_QPS_RESET);
	qp_move(connection->qps[1], IBV_QPS_RESET);
	settle_accounts(connection);
	connection->terms.psn = psn_of(connection->terms.psn + 0x123457);
	connection->disturbed = false;
	start_flows(connection);
}

static void disturb_all(struct scene *scene, const struct app *app)
{
	for (struct connection *c = scene->connections; c < scene->connections + scene->count; c++)
		c->disturbed |= !app || c->qps[0]->app == app || c->qps[1]->app == app;
}

static void partition(struct scene *scene)
{
	struct port *port = &world.nodes[roll(2)]->port;
	uint64_t duration = MICROSECOND << roll(21);

	if (duration > 50 * MILLISECOND)
		disturb_all(scene, NULL);
	port->cut = true;
	world_run(duration);
	port->cut = false;
}

static void deregister(struct flow *flow)
{
	if (flow->deregistered || !flow->remote->app->context)
		return;
	check(!app_destroy(flow->remote->app, XR_KIND_MR, flow->remote->handle));
	flow->deregistered = flow->connection->disturbed = true;
	flow->frozen_at = flow->remote->buffer->written;
}

static void drain_and_resume(struct test_qp *qp)
{
	if (qp_try(qp, IBV_QPS_SQD, 0))
		return;
	world_run(MICROSECOND << roll(10));
	qp_try(qp, IBV_QPS_RTS, 0);
}

static void mishap(struct scene *scene, struct connection *connection)
{
	struct test_qp *qp = connection->qps[roll(2)];

	if (!lives(qp))
		return;
	switch (roll(10)) {
	case 0:
		connection->disturbed = true;
		qp_move(qp, IBV_QPS_ERR);
		break;
	case 1:
		connection->disturbed = true;
		check(!app_destroy(qp->app, XR_KIND_QP, qp->handle));
		qp->app = NULL;
		break;
	case 2:
		disturb_all(scene, qp->app);
		app_close(qp->app);
		break;
	case 3:
		deregister(&connection->flows[roll(2)]);
		break;
	case 4:
	case 5:
		reconnect(connection);
		break;
	case 6:
		partition(scene);
		break;
	case 7:
		app_do(qp->app, XR_OP_SET_FAULTS,
		       .faults = { .seed = roll(100),
				   .delay_ns = roll(MILLISECOND),
				   .drop_ppm = PERCENT });
		break;
	default:
		drain_and_resume(qp);
	}
}

static void act(struct scene *scene)
{
	struct connection *connection = &scene->connections[roll(scene->count)];
	struct flow *flow = &connection->flows[roll(2)];

	for (unsigned int left = roll(8); left && flow_post_receive(flow);)
		left--;
	for (unsigned int left = roll(8); left && flow_post_send(flow);)
		left--;
	if (one_in(2))
		world_run(roll(MICROSECOND << roll(10)));
	if (one_in(2))
		flow_poll(flow);
	if (!scene->calm && one_in(40))
		mishap(scene, connection);
}

/* Posts what is left to post. Returns whether every request has completed. */
static bool push_on(struct scene *scene)
{
	bool done = true;

	for (unsigned int i = 0; i < 2 * scene->count; i++) {
		struct flow *flow = &scene->connections[i / 2].flows[i % 2];

		flow_poll(flow);
		while (flow_post_receive(flow) || flow_post_send(flow))
			;
		done &= flow->completed == flow->planned || !lives(flow->sender);
	}
	return done;
}

static void finish(struct connection *connection)
{
	connection->disturbed = true;
	for (unsigned int i = 0; i < 2; i++)
		if (lives(connection->qps[i]))
			qp_move(connection->qps[i], IBV_QPS_ERR);
	settle_accounts(connection);
	for (const struct flow *flow = connection->flows; flow < connection->flows + 2; flow++)
		if (lives(flow->receiver) && !flow->srq)
			check_equal(flow->receives_completed, flow->receives_posted);
}

uint32_t random_run(uint64_t seed, uint8_t poison)
{
	struct scene *scene;
	bool flawless;

	world_start(seed);
	world.poison = poison;
	scene = world_alloc(sizeof(*scene));
	make_scene(scene);
	for (unsigned int steps = roll(30 * scene->count); steps; steps--)
		act(scene);
	for (uint64_t limit = world.now + 60 * SECOND, wait = 0; !push_on(scene); wait++) {
		check_that(world.now < limit, "a request never completed");
		world_run(MICROSECOND * (10 + wait * wait / 16));
	}
	flawless = scene->calm;
	for (unsigned int i = 0; i < scene->count; i++) {
		flawless &= !scene->connections[i].disturbed;
		finish(&scene->connections[i]);
	}
	for (unsigned int i = 0; i < world.node_count; i++) {
		const struct xr_port_counters counters = port_counters(world.nodes[i]);

		check_that(!flawless || !counters.early_retries, "it stalled on a perfect link");
		random_totals.packets += counters.sent_pkts;
		random_totals.retransmissions += counters.retransmitted_pkts;
	}
	random_totals.seeds++;
	world_end();
	return world.digest;
}
