// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The CM on a link that loses, repeats and reorders. */
#include "support/cm_program.h"
#include "support/suite.h"

#define FIRST_RETRY (300 * MILLISECOND)

CmTest(cm_loss, each_message_may_be_lost)
{
	struct node *first = node_new();
	struct cm_pair pair = cm_pair_routed(first, node_new());

	for (enum message_kind kind = CM_REQ; kind <= CM_DREP; kind++)
		lose_messages(kind, 1);
	succeeds(id_connect(pair.active));
	pair.passive.program = pair.listener.program;
	pair.passive.handle = expect_cm_within(pair.listener, CONNECT_REQUEST, 0, REQUEST_RETRY).id;
	succeeds(id_accept(pair.passive));
	expect_cm_within(pair.active, CONNECT_RESPONSE, 0, FIRST_RETRY);
	succeeds(id_confirm(pair.active));
	expect_cm_within(pair.passive, ESTABLISHED, 0, SECOND);
	succeeds(id_disconnect(pair.active));
	expect_cm_within(pair.passive, DISCONNECTED, 0, FIRST_RETRY);
	id_destroy_checked(pair.passive);
	expect_cm_within(pair.active, DISCONNECTED, 0, SECOND);
	expect_no_cm(pair.listener.program, 100 * SECOND);
}

/* Linux may hold a REQ for a second, and a resent copy must not overtake it. */
CmTest(cm_loss, a_request_is_not_repeated_within_a_second)
{
	struct node *first = node_new();
	struct cm_pair pair = cm_pair_routed(first, node_new());

	lose_messages(CM_REQ, 1);
	succeeds(id_connect(pair.active));
	expect_no_cm(pair.listener.program, 1100 * MILLISECOND);
	expect_cm_within(pair.listener, CONNECT_REQUEST, 0, SECOND);
}

CmTest(cm_loss, a_lost_rejection_is_repeated_without_asking_the_program)
{
	struct cm_pair pair = cm_pair_requested();

	lose_messages(CM_REJ, 2);
	id_destroy_checked(pair.passive);
	expect_cm_within(pair.active, REJECTED, REJECT_CONSUMER, 3 * REQUEST_RETRY);
	expect_no_cm(pair.listener.program, MOMENT);
}

static struct cm_pair without_rtu(void)
{
	struct cm_pair pair = cm_pair_requested();

	lose_messages(CM_RTU, UINT32_MAX);
	succeeds(id_accept(pair.passive));
	expect_cm(pair.active, CONNECT_RESPONSE);
	succeeds(id_confirm(pair.active));
	expect_no_cm(pair.passive.program, MOMENT);
	return pair;
}

CmTest(cm_loss, data_before_the_rtu_establishes_once)
{
	struct cm_pair pair = without_rtu();

	succeeds(id_call(pair.passive, NOTIFY, notify, .event = IBV_EVENT_COMM_EST));
	expect_cm(pair.passive, ESTABLISHED);
	check_equal(id_call(pair.passive, NOTIFY, notify, .event = IBV_EVENT_COMM_EST), EISCONN);
	expect_no_cm(pair.passive.program, 100 * SECOND);
}

CmTest(cm_loss, a_disconnect_from_either_end_stands_in_for_the_rtu)
{
	for (int i = 0; i < 2; i++) {
		struct cm_pair pair = without_rtu();

		succeeds(id_disconnect(i ? pair.active : pair.passive));
		expect_cm(pair.passive, ESTABLISHED);
		expect_cm(i ? pair.passive : pair.active, DISCONNECTED);
	}
}

CmTest(cm_loss, a_dead_programs_disconnect_is_repeated)
{
	struct cm_pair pair = cm_pair_established();

	lose_messages(CM_DREQ, 2);
	program_close(pair.active.program);
	expect_cm_within(pair.passive, DISCONNECTED, 0, SECOND);
}

CmTest(cm_loss, silence_ends_each_wait_when_it_would_on_linux)
{
	struct cm_pair requested = cm_pair_requested(), replied = cm_pair_requested();
	struct cm_pair established = cm_pair_established();

	world.link.drop = 100 * PERCENT;
	succeeds(id_accept(replied.passive));
	succeeds(id_disconnect(established.active));
	expect_no_cm(requested.active.program, 68 * SECOND);
	expect_cm_within(requested.active, UNREACHABLE, -ETIMEDOUT, SECOND);
	expect_cm_within(replied.passive, UNREACHABLE, -ETIMEDOUT, SECOND);
	expect_cm_within(established.active, DISCONNECTED, -ETIMEDOUT, SECOND);
}

CmTest(cm_loss, a_slow_program_gets_more_time)
{
	struct cm_pair pair = cm_pair_requested();

	expect_no_cm(pair.active.program, 300 * SECOND);
	succeeds(id_accept(pair.passive));
	expect_cm(pair.active, CONNECT_RESPONSE);
	expect_no_cm(pair.passive.program, 300 * SECOND);
	succeeds(id_confirm(pair.active));
	expect_cm(pair.passive, ESTABLISHED);
}

CmTest(cm_loss, requests_beyond_the_backlog_wait_their_turn)
{
	struct program *client = program_new(node_new(), TEST_UID);
	struct program *server = program_new(node_new(), TEST_UID);
	struct id listener = id_listening(id_new(server), 2);

	for (unsigned int i = 0; i < 3; i++) {
		struct id id =
			id_routed(id_new(client), node_address(server->node, GID_IPV4, TEST_PORT));

		succeeds(id_connect(id, .qp_num = 100 + i));
	}
	expect_counter(server->node, cm_backlog_drops, 1);
	expect_cm(listener, CONNECT_REQUEST);
	expect_cm(listener, CONNECT_REQUEST);
	expect_no_cm(server, MOMENT);
	check_equal(expect_cm_within(listener, CONNECT_REQUEST, 0, REQUEST_RETRY).param.conn.qp_num,
		    102);
}

/* Fetches one event and reacts as a program would. `seen` counts them by type. */
static bool react(struct program *program, unsigned int *seen)
{
	const struct ucma_abi_event_resp *event = &program->reply.event;
	struct id id = { program, 0 };

	if (!program_next_event(program, 0))
		return false;
	id.handle = event->id;
	check_equal(event->status, 0);
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		succeeds(id_accept(id, .qp_num = ++seen[RDMA_CM_EVENT_CONNECT_REQUEST]));
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		seen[RDMA_CM_EVENT_CONNECT_RESPONSE]++;
		succeeds(id_confirm(id));
		if (one_in(2))
			succeeds(id_disconnect(id));
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		seen[RDMA_CM_EVENT_ESTABLISHED]++;
		succeeds(id_disconnect(id));
		break;
	default:
		check_equal(event->event, RDMA_CM_EVENT_DISCONNECTED);
		seen[RDMA_CM_EVENT_DISCONNECTED]++;
		id_destroy_checked(id);
	}
	return true;
}

static void storm(unsigned int count, struct link link)
{
	struct program *client = program_new(node_new(), TEST_UID);
	struct program *server = program_new(node_new(), TEST_UID);
	struct id *ids = world_alloc(count * sizeof(*ids));
	unsigned int seen[RDMA_CM_EVENT_TIMEWAIT_EXIT + 1] = { 0 };
	size_t allocations;

	id_listening(id_new(server), 0);
	allocations = world.allocations;
	for (unsigned int i = 0; i < count; i++)
		ids[i] = id_routed(id_new(client), node_address(server->node, GID_IPV4, TEST_PORT));
	world.link = link;
	for (unsigned int i = 0; i < count; i++)
		succeeds(id_connect(ids[i], .qp_num = i + 1));
	while (world_until(client->channel->count || server->channel->count, 100 * SECOND))
		while (react(client, seen) || react(server, seen))
			;
	check_equal(seen[RDMA_CM_EVENT_CONNECT_REQUEST], count);
	check_equal(seen[RDMA_CM_EVENT_CONNECT_RESPONSE], count);
	check_equal(seen[RDMA_CM_EVENT_ESTABLISHED], count);
	check_equal(seen[RDMA_CM_EVENT_DISCONNECTED], 2 * count);
	/* The listener keeps its process's table of ids. */
	check_equal(world.allocations, allocations + 1);
}

CmTest(cm_loss, a_thousand_at_once_with_five_percent_lost)
{
	storm(1000, (struct link){ .delay = 10 * MICROSECOND, .drop = 5 * PERCENT });
}

Test(cm_loss, every_event_comes_once_on_a_lossy_link)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		world_start(seed);
		storm(50, (struct link){ .delay = MILLISECOND,
					 .drop = 20 * PERCENT,
					 .duplicate = 20 * PERCENT,
					 .corrupt = 2 * PERCENT,
					 .reorder = 30 * PERCENT,
					 .reorder_delay = 400 * MILLISECOND });
		programs_close();
		world_end();
	}
}
