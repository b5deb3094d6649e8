// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Connections between two engines: what is agreed, and how they end. */
#include "support/cm_program.h"
#include "support/suite.h"

static void expect_private_data(const uint8_t *data, unsigned int length, unsigned int wanted)
{
	check_equal(length, wanted);
	check(pattern_holds(data, length, 0));
	check(all_zero(data + length, RDMA_MAX_PRIVATE_DATA - length));
}

/* Checks that `length` bytes of private data are sent, and that one more is refused. */
static void fill_to_the_brim(struct id id, struct xr_cm_request *request, uint8_t *data,
			     uint8_t *data_length, unsigned int length)
{
	pattern_fill(data, RDMA_MAX_PRIVATE_DATA, 0);
	*data_length = length + 1;
	check_equal(program_command(id.program, request), EINVAL);
	*data_length = length;
	succeeds(program_command(id.program, request));
}

static void connect_with_data(struct id id, unsigned int length)
{
	struct xr_cm_request request = { .connect = { .cmd = UCMA_CMD_CONNECT, .id = id.handle } };
	struct ucma_abi_conn_param *param = &request.connect.conn_param;

	param->valid = 1;
	fill_to_the_brim(id, &request, param->private_data, &param->private_data_len, length);
}

static void accept_with_data(struct id id, unsigned int length)
{
	struct xr_cm_request request = { .accept = { .cmd = UCMA_CMD_ACCEPT, .id = id.handle } };
	struct ucma_abi_conn_param *param = &request.accept.conn_param;

	*param = (struct ucma_abi_conn_param){ .valid = 1, .qp_num = PASSIVE_QPN };
	fill_to_the_brim(id, &request, param->private_data, &param->private_data_len, length);
}

static void reject_with_data(struct id id, unsigned int length)
{
	struct xr_cm_request request = { .reject = { .cmd = UCMA_CMD_REJECT, .id = id.handle } };

	fill_to_the_brim(id, &request, request.reject.private_data,
			 &request.reject.private_data_len, length);
}

static struct cm_pair two_machines(void)
{
	struct node *first = node_new();

	return cm_pair_routed(first, node_new());
}

CmTest(cm_connect, private_data_fills_each_message)
{
	struct cm_pair pair = two_machines();
	struct ucma_abi_event_resp event;

	connect_with_data(pair.active, 56);
	event = expect_cm(pair.listener, CONNECT_REQUEST);
	expect_private_data(event.param.conn.private_data, event.param.conn.private_data_len, 56);
	pair.passive = (struct id){ pair.listener.program, event.id };
	accept_with_data(pair.passive, 196);
	/* Its rejection does not overwrite a reply that is still waiting. */
	reject_with_data(pair.passive, 148);
	world_run(MOMENT);
	event = expect_cm(pair.active, CONNECT_RESPONSE);
	expect_private_data(event.param.conn.private_data, event.param.conn.private_data_len, 196);
	event = expect_cm_within(pair.active, REJECTED, REJECT_CONSUMER, MOMENT);
	expect_private_data(event.param.conn.private_data, event.param.conn.private_data_len, 148);
}

CmTest(cm_connect, both_qps_get_matching_attributes)
{
	struct cm_pair pair = two_machines();
	struct ib_uverbs_qp_attr receiving[2], sending[2];
	struct ucma_abi_event_resp event;

	succeeds(id_set_option(pair.active, RDMA_OPTION_ID_ACK_TIMEOUT, 12));
	succeeds(id_connect(pair.active, .responder_resources = 8, .initiator_depth = 16,
			    .retry_count = 5, .rnr_retry_count = 3));
	event = expect_cm(pair.listener, CONNECT_REQUEST);
	check_equal(event.param.conn.responder_resources, 16);
	check_equal(event.param.conn.initiator_depth, 8);
	pair.passive = (struct id){ pair.listener.program, event.id };
	succeeds(id_accept(pair.passive, .responder_resources = 4, .rnr_retry_count = 200));
	expect_cm(pair.active, CONNECT_RESPONSE);
	for (int i = 0; i < 2; i++) {
		receiving[i] = id_qp_attr(i ? pair.passive : pair.active, IBV_QPS_RTR);
		sending[i] = id_qp_attr(i ? pair.passive : pair.active, IBV_QPS_RTS);
	}
	for (int i = 0; i < 2; i++) {
		check_equal(sending[i].sq_psn, receiving[!i].rq_psn);
		check_equal(sending[i].max_rd_atomic, i ? 0 : 4);
		check_equal(receiving[i].max_dest_rd_atomic, i ? 4 : 0);
		check_equal(receiving[i].dest_qp_num, i ? ACTIVE_QPN : PASSIVE_QPN);
		check_equal(receiving[i].path_mtu, IBV_MTU_4096);
		check_equal(receiving[i].ah_attr.grh.sgid_index, GID_IPV4);
		check_equal(receiving[i].ah_attr.grh.dgid[15], i ? 1 : 2);
		check_equal(sending[i].timeout, 12);
		check_equal(sending[i].retry_cnt, 5);
		check_equal(sending[i].rnr_retry, i ? 3 : 7);
	}
	check_equal(id_qp_attr(pair.active, IBV_QPS_INIT).qp_access_flags, IBV_ACCESS_REMOTE_WRITE);
	check(id_qp_attr(pair.passive, IBV_QPS_INIT).qp_access_flags & IBV_ACCESS_REMOTE_READ);
}

CmTest(cm_connect, the_smaller_mtu_is_agreed)
{
	struct node *large = node_new(), *small = node_new(.mtu = IBV_MTU_512);

	for (int i = 0; i < 2; i++) {
		struct cm_pair pair =
			i ? cm_pair_routed(small, large) : cm_pair_routed(large, small);

		succeeds(id_connect(pair.active, .qp_num = 100 + i));
		pair.passive = expect_request(pair.listener);
		succeeds(id_accept(pair.passive, .qp_num = 200 + i));
		expect_cm(pair.active, CONNECT_RESPONSE);
		check_equal(id_qp_attr(pair.active, IBV_QPS_RTR).path_mtu, IBV_MTU_512);
		check_equal(id_qp_attr(pair.passive, IBV_QPS_RTR).path_mtu, IBV_MTU_512);
	}
}

CmTest(cm_connect, the_ib_port_space_connects_uc_and_xrc)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_XRC_SEND };
	struct program *client = program_new(node_new(), TEST_UID);
	struct program *server = program_new(node_new(), TEST_UID);
	struct id listener = id_listening(id_typed(server, RDMA_PS_IB, 0), 0);

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		struct id active = id_routed(id_typed(client, RDMA_PS_IB, types[i]),
					     node_address(server->node, GID_IPV6, TEST_PORT));
		struct id passive;

		succeeds(id_connect(active, .qp_num = 100 + i));
		passive = expect_request(listener);
		succeeds(id_accept(passive, .qp_num = 200 + i));
		check_equal(expect_cm(active, CONNECT_RESPONSE).param.conn.qp_num, 200 + i);
		check(!(id_qp_attr(active, IBV_QPS_RTR).qp_attr_mask & IBV_QP_MIN_RNR_TIMER));
		check_equal(id_qp_attr(passive, IBV_QPS_RTS).qp_attr_mask,
			    IBV_QP_STATE | IBV_QP_SQ_PSN | (i ? IBV_QP_TIMEOUT : 0));
	}
}

CmTest(cm_connect, a_disconnect_waits_for_the_peers_program_and_then_for_timewait)
{
	struct cm_pair pair = cm_pair_established();

	succeeds(id_disconnect(pair.active));
	expect_cm(pair.passive, DISCONNECTED);
	expect_no_cm(pair.active.program, SECOND);
	succeeds(id_disconnect(pair.passive));
	expect_cm(pair.active, DISCONNECTED);
	succeeds(id_disconnect(pair.active));
	expect_no_cm(pair.active.program, 500 * MILLISECOND);
	expect_cm_within(pair.active, TIMEWAIT_EXIT, 0, 50 * MILLISECOND);
	expect_cm(pair.passive, TIMEWAIT_EXIT);
	id_destroy_checked(pair.active);
	check_equal(pair.active.program->reply.events_reported, 5);
}

CmTest(cm_connect, disconnects_that_cross_end_both_sides_once)
{
	struct cm_pair pair = cm_pair_established();

	succeeds(id_disconnect(pair.active));
	succeeds(id_disconnect(pair.passive));
	expect_cm(pair.active, DISCONNECTED);
	expect_cm(pair.passive, DISCONNECTED);
	expect_cm_within(pair.active, TIMEWAIT_EXIT, 0, SECOND);
	expect_cm(pair.passive, TIMEWAIT_EXIT);
	expect_no_cm(pair.active.program, 100 * SECOND);
	expect_counter(pair.active.program->node, cm_retries, 0);
}

CmTest(cm_connect, a_death_disconnects_the_peer_at_once)
{
	struct cm_pair pair = cm_pair_established();

	program_close(pair.passive.program);
	expect_cm(pair.active, DISCONNECTED);
}

CmTest(cm_connect, a_death_in_the_middle_rejects)
{
	struct cm_pair pair = cm_pair_requested();

	program_close(pair.passive.program);
	expect_cm_within(pair.active, REJECTED, REJECT_CONSUMER, MOMENT);

	pair = cm_pair_requested();
	succeeds(id_accept(pair.passive));
	id_destroy_checked(pair.active);
	expect_cm_within(pair.passive, REJECTED, REJECT_TIMEOUT, MOMENT);

	pair = cm_pair_requested();
	id_destroy_checked(pair.active);
	expect_no_cm(pair.passive.program, MOMENT);
	check_equal(id_accept(pair.passive), EINVAL);
}

CmTest(cm_connect, a_withdrawn_request_is_still_reported_and_cannot_be_accepted)
{
	struct cm_pair pair = two_machines();

	succeeds(id_connect(pair.active));
	check(world_until(pair.listener.program->channel->count, MOMENT));
	id_destroy_checked(pair.active);
	world_run(MOMENT);
	pair.passive = expect_request(pair.listener);
	check_equal(id_accept(pair.passive), EINVAL);
	expect_no_cm(pair.listener.program, SECOND);
	id_destroy_checked(pair.passive);
	check_equal(pair.listener.program->owner.quota->used[QUOTA_CM_IDS], 1);
}

CmTest(cm_connect, nobody_listening_gives_reason_8)
{
	struct cm_pair pair = two_machines();

	id_destroy_checked(pair.listener);
	succeeds(id_connect(pair.active));
	expect_cm_within(pair.active, REJECTED, 8, 160 * MILLISECOND);
	check_equal(id_connect(pair.active), EINVAL);
}

CmTest(cm_connect, a_listener_may_be_a_moment_late)
{
	struct cm_pair pair = two_machines();

	id_destroy_checked(pair.listener);
	succeeds(id_connect(pair.active));
	world_run(100 * MILLISECOND);
	expect_cm_within(id_listening(id_new(pair.listener.program), 0), CONNECT_REQUEST, 0,
			 60 * MILLISECOND);
}

CmTest(cm_connect, a_listener_takes_its_waiting_requests_with_it)
{
	struct cm_pair pair = two_machines();
	struct program *other = program_new(pair.listener.program->node, TEST_UID);
	struct program *first = pair.listener.program;

	succeeds(id_connect(pair.active));
	world_run(MOMENT);
	pair.listener.program = other;
	succeeds(id_call(pair.listener, MIGRATE_ID, migrate));
	expect_no_cm(first, MOMENT);
	program_close(first);
	expect_no_cm(pair.active.program, MOMENT);
	check(other->channel->count);
	id_destroy_checked(pair.listener);
	expect_no_cm(other, MOMENT);
	expect_cm_within(pair.active, REJECTED, REJECT_CONSUMER, MOMENT);
}

static struct cm_pair lookup_routed(void)
{
	struct program *client = program_new(node_new(), TEST_UID);
	struct program *server = program_new(node_new(), TEST_UID);

	return (struct cm_pair){ .listener = id_listening(id_typed(server, RDMA_PS_UDP, 0), 0),
				 .active = id_routed(
					 id_typed(client, RDMA_PS_UDP, 0),
					 node_address(server->node, GID_IPV4, TEST_PORT)) };
}

CmTest(cm_connect, a_sidr_request_survives_losing_both_messages)
{
	struct cm_pair pair = lookup_routed();
	struct ucma_abi_event_resp event;

	lose_messages(CM_SIDR_REQ, 1);
	lose_messages(CM_SIDR_REP, 1);
	connect_with_data(pair.active, 180);
	event = expect_cm_within(pair.listener, CONNECT_REQUEST, 0, REQUEST_RETRY);
	expect_private_data(event.param.ud.private_data, event.param.ud.private_data_len, 180);
	check(all_zero(&event.param.ud.ah_attr, sizeof(event.param.ud.ah_attr)));
	pair.passive = (struct id){ pair.listener.program, event.id };
	accept_with_data(pair.passive, 136);
	id_destroy_checked(pair.passive);
	event = expect_cm_within(pair.active, ESTABLISHED, 0, 2 * REQUEST_RETRY);
	expect_private_data(event.param.ud.private_data, event.param.ud.private_data_len, 136);
	check_equal(event.param.ud.qp_num, PASSIVE_QPN);
	check_equal(event.param.ud.qkey, RDMA_UDP_QKEY);
	check(event.param.ud.ah_attr.is_global && event.param.ud.ah_attr.grh.dgid[15] == 2);
	expect_no_cm(pair.listener.program, 100 * SECOND);
}

CmTest(cm_connect, a_sidr_request_that_fails_is_unreachable)
{
	struct cm_pair pair = lookup_routed();
	struct ucma_abi_event_resp event;

	succeeds(id_connect(pair.active));
	reject_with_data(expect_request(pair.listener), 136);
	event = expect_cm_within(pair.active, UNREACHABLE, SIDR_REJECTED, MOMENT);
	expect_private_data(event.param.ud.private_data, event.param.ud.private_data_len, 136);

	pair = lookup_routed();
	id_destroy_checked(pair.listener);
	succeeds(id_connect(pair.active));
	expect_cm_within(pair.active, UNREACHABLE, SIDR_NO_SERVICE, 160 * MILLISECOND);
}
