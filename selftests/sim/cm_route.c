// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What links, routes and the TOS make of a connection's MTU, hop limit and service level. */
#include "support/cm_program.h"
#include "support/suite.h"
#include "wire/mtu.h"

static struct node *node_with_link_mtu(uint32_t link_mtu)
{
	struct node *node = node_new();

	node->state.info.link_mtu = node->state.max_ip_length = link_mtu;
	node->state.info.active_mtu = mtu_to_offer(link_mtu);
	node_update(node);
	return node;
}

/* Connects up to the reply. Both ends must have the same path, which is returned. */
static struct ib_uverbs_qp_attr agreed_path(struct node *from, struct node *to, unsigned int gid,
					    uint8_t tos)
{
	struct id listener = id_listening(id_new(program_new(to, TEST_UID)), 0);
	struct id active = id_new(program_new(from, TEST_UID)), passive;
	struct ib_uverbs_qp_attr near, far;

	succeeds(id_set_option(active, RDMA_OPTION_ID_TOS, tos));
	id_routed(active, node_address(to, gid, TEST_PORT));
	/* As in Linux, this comes too late. */
	succeeds(id_set_option(active, RDMA_OPTION_ID_TOS, 0xfc));
	succeeds(id_connect(active));
	passive = expect_request(listener);
	succeeds(id_accept(passive));
	expect_cm(active, CONNECT_RESPONSE);
	near = id_qp_attr(active, IBV_QPS_RTR);
	far = id_qp_attr(passive, IBV_QPS_RTR);
	check_equal(near.path_mtu, far.path_mtu);
	check_equal(near.ah_attr.sl, far.ah_attr.sl);
	check_equal(near.ah_attr.grh.hop_limit, far.ah_attr.grh.hop_limit);
	check_equal(near.ah_attr.grh.traffic_class, tos);
	check_equal(far.ah_attr.grh.traffic_class, tos);
	check_equal(id_route(active).ib_route[0].mtu, near.path_mtu);
	check_equal(id_route(active).ib_route[0].sl, near.ah_attr.sl);
	program_close(listener.program);
	program_close(active.program);
	world_run(SECOND);
	return near;
}

CmTest(cm_route, the_path_mtu_leaves_96_bytes_for_headers)
{
	struct node *large = node_new();

	check_equal(agreed_path(node_with_link_mtu(1088), large, GID_IPV6, 0).path_mtu,
		    IBV_MTU_512);
	check_equal(agreed_path(node_with_link_mtu(4191), large, GID_IPV4, 0).path_mtu,
		    IBV_MTU_2048);
	check_equal(agreed_path(node_with_link_mtu(4192), large, GID_IPV6, 0).path_mtu,
		    IBV_MTU_4096);
}

CmTest(cm_route, a_listener_accepts_what_its_link_carries_in_that_ip_version)
{
	struct node *large = node_new(), *tight = node_with_link_mtu(2112);

	check_equal(agreed_path(large, tight, GID_IPV4, 0).path_mtu, IBV_MTU_2048);
	check_equal(agreed_path(large, tight, GID_IPV6, 0).path_mtu, IBV_MTU_1024);
}

CmTest(cm_route, the_mtu_of_either_ends_route_lowers_the_path_mtu)
{
	struct node *plain = node_new(), *routed = node_new();

	routed->route_mtu = 1500;
	check_equal(agreed_path(routed, plain, GID_IPV4, 0).path_mtu, IBV_MTU_1024);
	check_equal(agreed_path(plain, routed, GID_IPV6, 0).path_mtu, IBV_MTU_1024);
	routed->route_mtu = 9000;
	check_equal(agreed_path(routed, plain, GID_IPV4, 0).path_mtu, IBV_MTU_4096);
}

CmTest(cm_route, the_tos_sets_the_service_level_of_both_ends)
{
	struct node *mapped = node_new(), *plain = node_new();

	mapped->service_level = 5;
	check_equal(agreed_path(mapped, plain, GID_IPV4, 0x68).ah_attr.sl, 5);
	check_equal(agreed_path(plain, mapped, GID_IPV4, 0x68).ah_attr.sl, 0);
}
