// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Packets from the wire that claim an address which only the engine's own packets can have. */
#include "support/suite.h"

WorldTest(spoofing, a_connection_within_the_device_takes_nothing_from_the_wire)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC };

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		struct peer *peer = peer_new(node_new(), GID_IPV4);
		struct app *app = app_new(peer->node);
		uint8_t service = types[i] == IBV_QPT_RC ? SERVICE_RC : SERVICE_UC;

		peer->mr = mr_new(app, 8);
		peer->qp = qp_new(app, .type = types[i]);
		qp_pair(peer->qp, qp_new(app, .type = types[i]));
		peer->envelope.source = peer->envelope.destination;
		inject(peer, service | OP_WRITE_ONLY, .psn = PSN(0), .length = 8);
		inject(peer, OPCODE_CNP, .length = CNP_PAYLOAD);
		expect_counter(peer->node, drop_wrong_address, 2);
		expect_counter(peer->node, rp_cnp_handled, 0);
		check(!peer->mr->buffer->written && !app->notes->count);
	}
}

WorldTest(spoofing, a_request_within_the_device_is_not_completed_from_the_wire)
{
	struct peer *peer = peer_new(node_new(), GID_IPV4);
	struct app *app = app_new(peer->node);

	peer->qp = qp_new(app);
	qp_bring_up(peer->qp, peer->node, PEER_QPN, TERMS());
	post(peer->qp, IBV_WR_SEND);
	world_run(MOMENT);
	peer->envelope.source = peer->envelope.destination;
	inject(peer, RC(ACK), .psn = PSN(0));
	expect_sent(peer->qp, .status = IBV_WC_RETRY_EXC_ERR);
	expect_counter(peer->node, drop_wrong_address, 1);
}

WorldTest(spoofing, datagrams_from_an_own_or_a_loopback_address_are_dropped)
{
	static const uint8_t loopback[] = { 127, 0, 0, 1 };
	struct peer *peer = typed_peer(IBV_QPT_UD);
	const struct gid honest = peer->envelope.source;
	const struct gid forged[] = { peer->envelope.destination, gid_from_ipv4(loopback) };

	post_recv(peer->qp, .sge = sge_of(peer->mr, 0, 100));
	for (unsigned int i = 0; i < ARRAY_SIZE(forged); i++) {
		peer->envelope.source = forged[i];
		inject(peer, UD(SEND_ONLY));
		/* The connection manager never sees it, or it would count a bad Q_Key. */
		inject(peer, UD(SEND_ONLY), .dest_qpn = QPN_MANAGEMENT);
	}
	expect_empty(peer->qp->recv_cq);
	expect_counter(peer->node, drop_wrong_address, 4);
	expect_counter(peer->node, drop_bad_qkey, 0);
	peer->envelope.source = honest;
	inject(peer, UD(SEND_ONLY));
	inject(peer, UD(SEND_ONLY), .dest_qpn = QPN_MANAGEMENT);
	expect_received(peer->qp);
	expect_counter(peer->node, drop_bad_qkey, 1);
}
