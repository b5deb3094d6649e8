// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/cluster/loop.h"

#include "daemon/cluster/devices.h"
#include "daemon/datapath/step.h"
#include "daemon/sessions/exchange.h"

/* While others keep the worker busy, a node that has had no work for this long sleeps alone. */
#define NODE_IDLE_TIME (2 * MILLISECOND)

static void wake(struct cluster_node *node)
{
	node->busy_at = node->cluster->now;
	list_enqueue(&node->cluster->awake, &node->awake);
}

static void wake_node(struct node *node)
{
	wake(cluster_node_of(node));
}

static void wake_no_later_than(struct cluster_node *node, uint64_t time)
{
	node->wake_at = min(node->wake_at, time);
	node->cluster->wake_at = min(node->cluster->wake_at, time);
}

static void frame_due(struct memory_switch *fabric, unsigned int number, uint64_t due)
{
	struct cluster_node *node = container_of(fabric, struct cluster, fabric)->nodes[number];

	if (due < node->cluster->now + NODE_IDLE_TIME)
		wake(node);
	else
		wake_no_later_than(node, due);
}

static void wake_due_nodes(struct cluster *cluster)
{
	if (cluster->now < cluster->wake_at)
		return;
	cluster->wake_at = NEVER;
	for (unsigned int number = 1; number <= cluster->node_count; number++) {
		struct cluster_node *node = cluster->nodes[number];

		if (list_linked(&node->awake))
			continue;
		if (node->wake_at <= cluster->now)
			wake(node);
		else
			cluster->wake_at = min(cluster->wake_at, node->wake_at);
	}
}

/* A client that writes to an open mailbox wakes nobody, so those are closed first. */
static void try_sleep(struct cluster_node *node)
{
	struct engine *engine = node->node.shards[0]->engine;

	if (exchange_in_mailboxes(&node->node, UINT64_MAX) || !engine_try_sleep(engine))
		return;
	list_remove(&node->awake);
	node->wake_at = NEVER;
	wake_no_later_than(node, min(engine_deadline(engine), switch_next_due(node->on_switch)));
}

static bool step(struct cluster_node *node)
{
	struct shard *shard = node->node.shards[0];
	const uint64_t now = node->cluster->now;
	bool busy = shard_step(shard);

	busy |= exchange_in_mailboxes(&node->node, now);
	devices_resolve_paths(node);
	if (busy)
		node->busy_at = now;
	else if (now - node->busy_at > NODE_IDLE_TIME)
		try_sleep(node);
	return busy;
}

static bool step_awake_nodes(struct cluster *cluster)
{
	struct idle *idle = &cluster->daemon->workers[0]->idle;
	unsigned int busy = 0;

	wake_due_nodes(cluster);
	list_for_each(struct cluster_node, node, &cluster->awake, awake)
		if (step(node))
			busy++;
	/* A transfer keeps two nodes busy. */
	idle->several_senders = busy > 2;
	return busy;
}

/* Returns whether it slept. */
static bool sleep_until_needed(struct cluster *cluster)
{
	struct pollfd control = { cluster->daemon->epoll, POLLIN, 0 };
	uint64_t left;

	list_for_each(struct cluster_node, node, &cluster->awake, awake)
		try_sleep(node);
	if (!list_empty(&cluster->awake))
		return false;
	left = min(cluster->wake_at - min(cluster->wake_at, clock_now(CLOCK_MONOTONIC)), SECOND);
	ppoll(&control, 1, &(struct timespec){ (time_t)(left / SECOND), (long)(left % SECOND) },
	      NULL);
	return true;
}

void cluster_loop_init(struct cluster *cluster)
{
	list_init(&cluster->awake);
	cluster->daemon->wake = wake_node;
	cluster->fabric.frame_due = frame_due;
}

void cluster_loop_run(struct cluster *cluster)
{
	struct daemon *daemon = cluster->daemon;
	struct idle *idle = &daemon->workers[0]->idle;
	uint64_t control_at = 0;

	idle_init(idle, daemon->options.poll, daemon->rationed);
	while (!daemon->stopping) {
		bool busy;

		cluster->now = clock_now(CLOCK_MONOTONIC);
		busy = step_awake_nodes(cluster);
		busy |= daemon_do_control_work(daemon, &control_at, cluster->now);
		if (idle_end_round(idle, busy, cluster->now) && sleep_until_needed(cluster))
			control_at = 0;
	}
}
