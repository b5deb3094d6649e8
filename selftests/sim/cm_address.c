// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Ports, addresses, multicast, devices that change, and what users may do to each other. */
#include "support/cm_program.h"
#include "support/suite.h"

static struct program *lone_program(void)
{
	return program_new(node_new(), TEST_UID);
}

static bool same_address(struct sockaddr_in6 a, struct sockaddr_in6 b)
{
	return !memcmp(&a, &b, sizeof(a));
}

CmTest(cm_address, a_port_is_taken_where_addresses_overlap)
{
	static const struct {
		const char *first, *second;
		bool ipv6_only;
		int error;
	} pairs[] = {
		{ "10.0.0.1", "10.0.0.1", false, EADDRINUSE },
		{ "10.0.0.1", "0.0.0.0", false, EADDRINUSE },
		{ "0.0.0.0", "127.0.0.1", false, EADDRINUSE },
		{ "::", "10.0.0.1", false, EADDRINUSE },
		{ "::", "0.0.0.0", false, EADDRINUSE },
		{ "::ffff:10.0.0.1", "10.0.0.1", false, EADDRINUSE },
		{ "::", "fd00::1", true, EADDRINUSE },
		{ "::", "0.0.0.0", true, 0 },
		{ "0.0.0.0", "fd00::1", false, 0 },
		{ "10.0.0.1", "127.0.0.1", false, 0 },
		{ "fe80::1", "fd00::1", false, 0 },
	};
	struct program *program = lone_program();

	for (unsigned int i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct id first = id_new(program), second = id_new(program);

		succeeds(id_set_option(first, RDMA_OPTION_ID_AFONLY, pairs[i].ipv6_only));
		succeeds(id_bind(first, pairs[i].first, TEST_PORT));
		check_equal(id_bind(second, pairs[i].second, TEST_PORT), pairs[i].error);
		id_destroy_checked(first);
		id_destroy_checked(second);
	}
}

CmTest(cm_address, binding_checks_its_address)
{
	struct program *program = lone_program();
	struct id id = id_new(program), datagram = id_typed(program, RDMA_PS_UDP, 0);
	struct sockaddr_in6 unscoped = address_of("fe80::1", 0);
	uint16_t port;

	unscoped.sin6_scope_id = 0;
	check_equal(id_bind(id, "10.0.0.9", 0), EADDRNOTAVAIL);
	check_equal(id_call(id, BIND_IP, bind, .addr = unscoped), EINVAL);
	check_equal(id_call(id, BIND_IP, bind, .addr.sin6_family = AF_UNIX), EAFNOSUPPORT);
	check_equal(id_bind(id, "10.0.0.1", 1023), EACCES);
	succeeds(id_bind(id, "10.0.0.1", 0));
	check_equal(id_bind(id, "10.0.0.1", 0), EINVAL);
	port = ntohs(id_route(id).src_addr.sin6_port);
	check(port >= 32768 && id_route(id).node_guid);
	succeeds(id_bind(datagram, "0.0.0.0", port));
	check(!id_route(datagram).node_guid);
	id = id_new(program_new(program->node, 0));
	succeeds(id_bind(id, "10.0.0.1", 1023));
}

/* libfabric lists the interfaces only if binding to localhost gives it no device. */
CmTest(cm_address, a_loopback_address_has_a_device_only_on_the_local_engine)
{
	struct id wired = id_new(lone_program());
	struct id local = id_new(program_new(node_new(.local_only = true), TEST_UID));

	succeeds(id_bind(wired, "127.0.0.1", 0));
	succeeds(id_bind(local, "127.0.0.1", 0));
	check(!id_route(wired).node_guid && id_route(local).node_guid);
	succeeds(id_resolve(wired, address_of("10.0.0.9", 1)));
	expect_cm_within(wired, ADDR_ERROR, -ENETUNREACH, MOMENT);
	succeeds(id_resolve(wired, address_of("10.0.0.1", 1)));
	expect_cm(wired, ADDR_RESOLVED);
	check(id_route(wired).node_guid);
}

static struct id reusing_id(struct program *program)
{
	struct id id = id_new(program);

	succeeds(id_set_option(id, RDMA_OPTION_ID_REUSEADDR, 1));
	return id;
}

CmTest(cm_address, a_port_is_shared_by_one_user_until_it_listens)
{
	struct program *program = lone_program();
	struct id first = reusing_id(program), second = reusing_id(program);
	struct id strangers = reusing_id(program_new(program->node, TEST_UID + 1));

	succeeds(id_bind(first, "0.0.0.0", TEST_PORT));
	succeeds(id_bind(second, "0.0.0.0", TEST_PORT));
	check_equal(id_bind(strangers, "0.0.0.0", TEST_PORT), EADDRINUSE);
	check_equal(id_call(first, LISTEN, listen), EADDRINUSE);
	id_destroy_checked(second);
	succeeds(id_call(first, LISTEN, listen));
	second = reusing_id(program);
	check_equal(id_bind(second, "0.0.0.0", TEST_PORT), EADDRINUSE);
}

/* Connects to a wildcard listener. Both ends must report the same two addresses. */
static void connect_to(struct id listener, struct program *client, const char *to, const char *from)
{
	static uint32_t qpn;
	struct id id = id_routed(id_new(client), address_of(to, TEST_PORT)), passive;
	struct sockaddr_in6 source = id_route(id).src_addr;

	check(same_address(source, address_of(from, ntohs(source.sin6_port))));
	succeeds(id_connect(id, .qp_num = ++qpn));
	passive = expect_request(listener);
	check(same_address(id_route(passive).dst_addr, source));
	check(same_address(id_route(passive).src_addr, id_route(id).dst_addr));
	/* Programs that manage their QPs may give any number, even the peer's. */
	succeeds(id_accept(passive, .qp_num = qpn));
	expect_cm(id, CONNECT_RESPONSE);
}

CmTest(cm_address, every_kind_of_address_connects)
{
	struct program *near = lone_program(), *far = lone_program();
	struct id listener = id_listening(id_new(program_new(near->node, TEST_UID)), 0);

	connect_to(listener, far, "10.0.0.1", "10.0.0.2");
	connect_to(listener, far, "::ffff:10.0.0.1", "::ffff:10.0.0.2");
	connect_to(listener, far, "fd00::1", "fd00::2");
	connect_to(listener, far, "fe80::1", "fe80::2");
	connect_to(listener, near, "10.0.0.1", "10.0.0.1");
	connect_to(listener, near, "127.0.0.1", "127.0.0.1");
	connect_to(listener, near, "0.0.0.0", "127.0.0.1");
	connect_to(listener, near, "::1", "::1");
}

CmTest(cm_address, the_local_device_reaches_only_its_machine)
{
	struct program *program = program_new(node_new(.local_only = true), TEST_UID);
	struct id listener = id_listening(id_new(program_new(program->node, TEST_UID)), 0);
	struct id id = id_new(program);

	connect_to(listener, program, "127.0.0.1", "127.0.0.1");
	connect_to(listener, program, "127.3.2.1", "127.3.2.1");
	connect_to(listener, program, "::1", "::1");
	succeeds(id_resolve(id, address_of("fd00::2", 1)));
	expect_cm_within(id, ADDR_ERROR, -ENETUNREACH, MOMENT);
}

CmTest(cm_address, a_failed_resolution_can_be_tried_again)
{
	struct program *program = lone_program();
	struct sockaddr_in6 peer = node_address(node_new(), GID_IPV4, TEST_PORT);
	struct id id = id_new(program);

	succeeds(id_resolve(id, address_of("192.0.2.1", 1)));
	expect_cm_within(id, ADDR_ERROR, -ENETUNREACH, MOMENT);
	check_equal(id_call(id, RESOLVE_ROUTE, resolve_route), EINVAL);
	check_equal(id_resolve(id, address_of("fd00::2", 1)), EINVAL);
	program->node->neighbours = PATH_RESOLVING;
	succeeds(id_resolve(id, peer));
	expect_no_cm(program, 1999 * MILLISECOND);
	expect_cm_within(id, ADDR_ERROR, -ETIMEDOUT, 2 * MILLISECOND);
	succeeds(id_resolve(id, peer));
	expect_no_cm(program, SECOND);
	program->node->neighbours = PATH_READY;
	node_ask(program->node);
	expect_cm(id, ADDR_RESOLVED);
}

CmTest(cm_address, a_join_gives_the_groups_address)
{
	struct program *program = lone_program();
	struct id id = id_typed(program, RDMA_PS_UDP, 0);
	struct sockaddr_in6 group = address_of("239.1.2.3", 0);
	struct ucma_abi_event_resp event;

	check_equal(id_call(id, JOIN_IP_MCAST, join, .addr = group), EINVAL);
	succeeds(id_resolve(id, group));
	expect_cm(id, ADDR_RESOLVED);
	check_equal(id_call(id, JOIN_IP_MCAST, join, .addr = address_of("10.0.0.2", 0)), EINVAL);
	succeeds(id_call(id, JOIN_IP_MCAST, join, .addr = group, .uid = 42));
	event = expect_cm(id, MULTICAST_JOIN);
	check(event.uid == 42 && event.param.ud.qp_num == QPN_MULTICAST);
	check_equal(event.param.ud.ah_attr.grh.sgid_index, GID_IPV4);
	check(!memcmp(event.param.ud.ah_attr.grh.dgid + 10, "\xff\xff\xef\x01\x02\x03", 6));
	succeeds(program_call(program, LEAVE_MCAST, destroy, .id = event.id));
	check_equal(program->reply.events_reported, 1);
	/* Leaving takes back an event that is still waiting. */
	succeeds(id_call(id, JOIN_IP_MCAST, join, .addr = address_of("ff0e::1", 0)));
	succeeds(program_call(program, LEAVE_MCAST, destroy, .id = program->reply.handle));
	expect_no_cm(program, MOMENT);
}

CmTest(cm_address, ids_hear_of_their_address_and_their_device)
{
	struct cm_pair pair = cm_pair_established();
	struct node *node = pair.passive.program->node;

	node->state.gids[GID_IPV6].ifindex = 0;
	node_update(node);
	expect_no_cm(pair.passive.program, MOMENT);
	node->state.gids[GID_IPV4].ifindex = 0;
	node_update(node);
	expect_cm(pair.passive, ADDR_CHANGE);
	node_remove_device(node);
	expect_cm(pair.passive, DEVICE_REMOVAL);
	check_equal(id_disconnect(pair.passive), ENODEV);
	id_destroy_checked(pair.passive);

	/* A listener on every address serves the next device. */
	node->state.gids[GID_IPV4].ifindex = NODE_IFINDEX;
	succeeds(engine_add_device(node_engine(node, 0), 0, &node->state));
	connect_to(pair.listener, pair.active.program, "10.0.0.2", "10.0.0.1");
}

struct counts {
	struct record_sink sink;
	unsigned int ids;
};

static void count_id(struct record_sink *sink, const struct xr_record *record)
{
	container_of(sink, struct counts, sink)->ids += record->kind == XR_KIND_CM_ID;
}

static unsigned int ids_seen_by(struct program *program)
{
	struct counts counts = { .sink = { &program->owner, count_id } };

	engine_list(node_engine(program->node, 0), &counts.sink);
	return counts.ids;
}

CmTest(cm_address, users_cannot_touch_each_others_ids)
{
	struct cm_pair pair = cm_pair_established();
	struct node *node = pair.active.program->node;
	struct id stolen = { program_new(node, TEST_UID + 1), pair.active.handle };
	struct id sibling = { program_new(node, TEST_UID), pair.active.handle };

	check_equal(id_disconnect(stolen), ENOENT);
	check_equal(id_call(stolen, MIGRATE_ID, migrate), ENOENT);
	check_equal(id_disconnect(sibling), ENOENT);
	check_equal(ids_seen_by(stolen.program), 0);
	check_equal(ids_seen_by(sibling.program), 1);
	check_equal(ids_seen_by(program_new(node, 0)), 1);
	/* A second connection from this QP would make the peer end the first as stale. */
	stolen = id_routed(id_new(stolen.program), address_of("10.0.0.2", TEST_PORT));
	check_equal(id_connect(stolen), EADDRINUSE);
	expect_no_cm(pair.active.program, SECOND);
}

CmTest(cm_address, ids_are_limited)
{
	struct program *program = lone_program();
	uint64_t *used = &program->owner.quota->used[QUOTA_CM_IDS];

	*used = quota_limit(QUOTA_CM_IDS);
	check_equal(program_call(program, CREATE_ID, create, .ps = RDMA_PS_TCP), ENOMEM);
	*used = 0;
	for (uint32_t i = 0; i < XR_MAX_CM_HANDLES; i++)
		check_equal(id_new(program).handle, i);
	check_equal(program_call(program, CREATE_ID, create, .ps = RDMA_PS_TCP), ENOMEM);
	program_close(program);
	check_equal(*used, 0);
	check_equal(driver_counters(program->node).objects_refused, 2);
	check_equal(driver_counters(program->node).objects_freed, XR_MAX_CM_HANDLES);
}
