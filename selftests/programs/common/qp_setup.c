// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "qp_setup.h"

#include <stdbool.h>

struct ibv_ah_attr roce_address(const union ibv_gid *gid, int sgid_index)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = *gid, .sgid_index = sgid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = 1,
	};
}

static int datagram_mask(enum ibv_qp_state state)
{
	if (state == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY;
	return state == IBV_QPS_RTS ? IBV_QP_SQ_PSN : 0;
}

static int connected_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const bool responder = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
	const bool requester = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;
	int mask;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS;
	if (state == IBV_QPS_RTR) {
		mask = IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_PATH_MTU | IBV_QP_RQ_PSN;
		if (responder)
			mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		return mask;
	}
	mask = IBV_QP_SQ_PSN;
	if (requester || responder)
		mask |= IBV_QP_TIMEOUT;
	if (requester)
		mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

int qp_required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	return IBV_QP_STATE |
	       (type == IBV_QPT_UD ? datagram_mask(state) : connected_mask(type, state));
}

int qp_advance(struct ibv_qp *qp, const struct ibv_qp_attr *attr, enum ibv_qp_state from,
	       enum ibv_qp_state to)
{
	struct ibv_qp_attr step = *attr;
	int err = 0;

	for (step.qp_state = from + 1; !err && step.qp_state <= to; step.qp_state++)
		err = ibv_modify_qp(qp, &step, qp_required_mask(qp->qp_type, step.qp_state));
	return err;
}
