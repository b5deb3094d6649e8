// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibv_modify_qp's rules, against the table in its manual page. */
#include "support/suite.h"

enum {
	PEER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	PORT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
};

static struct ib_uverbs_qp_attr next_step(const struct peer *peer, enum ibv_qp_state state)
{
	return attr_for(peer->qp->type, state, peer->self, PEER_QPN, TERMS());
}

static void expect_no_change(struct peer *peer, struct ib_uverbs_qp_attr attr, int error,
			     const char *words)
{
	struct ib_uverbs_qp_attr before = qp_attributes(peer->qp), after;

	expect_refusal(peer->app, qp_apply(peer->qp, attr), error, words);
	after = qp_attributes(peer->qp);
	check(!memcmp(&before, &after, sizeof(before)));
}

static void climb(enum ibv_qp_type type, const uint32_t required[3], uint32_t foreign)
{
	struct peer *peer = typed_peer(type, .state = IBV_QPS_RESET);

	for (unsigned int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ib_uverbs_qp_attr attr = next_step(peer, state);
		uint32_t mask = IBV_QP_STATE | required[state - IBV_QPS_INIT];

		for (uint32_t bit = IBV_QP_CUR_STATE; bit; bit <<= 1) {
			attr.qp_attr_mask = mask ^ bit;
			if (bit & (mask | foreign | IBV_QP_CAP))
				expect_no_change(peer, attr, EINVAL,
						 bit & mask ? "lacks" : "may not have");
		}
		attr.qp_attr_mask = mask;
		check(!qp_apply(peer->qp, attr));
	}
}

WorldTest(attributes, each_step_needs_its_attributes_and_takes_no_foreign_ones)
{
	static const uint32_t rc[] = { PORT | IBV_QP_ACCESS_FLAGS,
				       PEER | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
				       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
					       IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT };
	static const uint32_t uc[] = { PORT | IBV_QP_ACCESS_FLAGS, PEER, IBV_QP_SQ_PSN };
	static const uint32_t ud[] = { PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN };

	climb(IBV_QPT_RC, rc, IBV_QP_QKEY);
	climb(IBV_QPT_UC, uc, IBV_QP_QKEY | IBV_QP_TIMEOUT | IBV_QP_MIN_RNR_TIMER);
	climb(IBV_QPT_UD, ud, PEER | IBV_QP_ACCESS_FLAGS | IBV_QP_RETRY_CNT);
}

WorldTest(attributes, only_the_transitions_of_the_state_diagram_exist)
{
	/* From RESET, INIT, RTR, RTS, SQD, SQE and ERR, to each of them. SQE is for the engine to
	 * enter. */
	static const char *const allowed[] = { "xx.....", "xxx...x", "x..x..x", "x..xx.x",
					       "x..xx.x", NULL,	     "x.....x" };
	struct peer *peer = connected_peer();

	for (unsigned int i = 0; i < 7 * 7; i++) {
		unsigned int from = i / 7, to = i % 7;
		struct ib_uverbs_qp_attr attr = next_step(peer, to);

		if (!allowed[from])
			continue;
		qp_move(peer->qp, IBV_QPS_RESET);
		qp_bring_up(peer->qp, peer->self, PEER_QPN, TERMS(.state = min(from, IBV_QPS_RTS)));
		if (from > IBV_QPS_RTS)
			qp_move(peer->qp, from);
		if (to != from + 1 || to > IBV_QPS_RTS)
			attr.qp_attr_mask = IBV_QP_STATE;
		if (allowed[from][to] == 'x')
			check(!qp_apply(peer->qp, attr) && qp_attributes(peer->qp).qp_state == to);
		else
			expect_no_change(peer, attr, EINVAL, "no such transition");
	}
}

#define refuses(peer, state, change, error, words)                      \
	do {                                                            \
		struct ib_uverbs_qp_attr attr = next_step(peer, state); \
		attr.change;                                            \
		expect_no_change(peer, attr, error, words);             \
	} while (0)

WorldTest(attributes, values_out_of_range_are_named_and_change_nothing)
{
	struct peer *peer = connected_peer(.state = IBV_QPS_RESET);

	refuses(peer, IBV_QPS_INIT, port_num = 0, EINVAL, "the only port is 1");
	refuses(peer, IBV_QPS_INIT, pkey_index = 1, EINVAL, "pkey_index is 1");
	check(!qp_apply(peer->qp, next_step(peer, IBV_QPS_INIT)));
	peer->node->state.info.active_mtu = IBV_MTU_1024;
	peer->node->state.max_ip_length = 2111;
	node_update(peer->node);
	refuses(peer, IBV_QPS_RTR, path_mtu = 0, EINVAL, "IBV_MTU_256 to IBV_MTU_4096");
	refuses(peer, IBV_QPS_RTR, path_mtu = IBV_MTU_2048, EINVAL, "active MTU of 1024");
	refuses(peer, IBV_QPS_RTR, dest_qp_num = 1 << 24, EINVAL, "dest_qp_num");
	refuses(peer, IBV_QPS_RTR, max_dest_rd_atomic = 129, EINVAL, "max_dest_rd_atomic");
	refuses(peer, IBV_QPS_RTR, min_rnr_timer = 32, EINVAL, "min_rnr_timer");
	refuses(peer, IBV_QPS_RTR, ah_attr.is_global = 0, EINVAL, "needs a GRH");
	refuses(peer, IBV_QPS_RTR, ah_attr.grh.sgid_index = 9, EINVAL, "not in use");
	refuses(peer, IBV_QPS_RTR, ah_attr.grh.sgid_index = GID_IPV6, EINVAL, "other IP version");
	refuses(peer, IBV_QPS_RTR, ah_attr.grh.dgid[12] = 239, EINVAL, "multicast");
	refuses(peer, IBV_QPS_RTR, qp_attr_mask |= IBV_QP_ALT_PATH, EOPNOTSUPP, "alternate");
	check(!qp_apply(peer->qp, next_step(peer, IBV_QPS_RTR)));
	refuses(peer, IBV_QPS_RTS, retry_cnt = 8, EINVAL, "retry_cnt");
	refuses(peer, IBV_QPS_RTS, rnr_retry = 8, EINVAL, "rnr_retry");
	refuses(peer, IBV_QPS_RTS, timeout = 32, EINVAL, "timeout");
	refuses(peer, IBV_QPS_RTS, qp_attr_mask |= IBV_QP_CUR_STATE, EINVAL, "cur_qp_state");
}

WorldTest(attributes, a_query_gives_what_was_set_and_a_reset_forgets_it)
{
	struct peer *peer = connected_peer();
	struct ib_uverbs_qp_attr set = next_step(peer, IBV_QPS_RTS), got = qp_attributes(peer->qp);

	set.qp_attr_mask = set.qkey = 0;
	set.cur_qp_state = IBV_QPS_RTS;
	check(!memcmp(&set, &got, sizeof(set)));
	post(peer->qp, IBV_WR_SEND);
	post_recv(peer->qp);
	peer_drain(peer);
	qp_move(peer->qp, IBV_QPS_RESET);
	got = qp_attributes(peer->qp);
	check(all_zero(&got, sizeof(got)));
	expect_silence_for(peer, SECOND);
	expect_empty(peer->qp->send_cq);
	expect_empty(peer->qp->recv_cq);
}
