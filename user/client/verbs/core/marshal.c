// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Each struct's fields are listed once, and the list serves both directions. */
#include "client/verbs/core/marshal.h"

#include "client/library.h"

/* clang-format off */
#define ADDRESS_FIELDS(X) X(dlid) X(sl) X(src_path_bits) X(static_rate) X(is_global) X(port_num)

#define ROUTE_FIELDS(X) X(grh.flow_label) X(grh.sgid_index) X(grh.hop_limit) X(grh.traffic_class)

#define PATH_FIELDS(X) \
	X(dlid) X(slid) X(raw_traffic) X(flow_label) X(reversible) X(mtu) X(pkey) X(hop_limit) \
	X(traffic_class) X(numb_path) X(sl) X(mtu_selector) X(rate_selector) X(rate) \
	X(packet_life_time_selector) X(packet_life_time) X(preference)

#define QP_FIELDS(X) \
	X(qp_state, STATE) X(cur_qp_state, CUR_STATE) X(path_mtu, PATH_MTU) \
	X(path_mig_state, PATH_MIG_STATE) X(qkey, QKEY) X(rq_psn, RQ_PSN) X(sq_psn, SQ_PSN) \
	X(dest_qp_num, DEST_QPN) X(qp_access_flags, ACCESS_FLAGS) X(pkey_index, PKEY_INDEX) \
	X(alt_pkey_index, ALT_PATH) X(en_sqd_async_notify, EN_SQD_ASYNC_NOTIFY) \
	X(max_rd_atomic, MAX_QP_RD_ATOMIC) X(max_dest_rd_atomic, MAX_DEST_RD_ATOMIC) \
	X(min_rnr_timer, MIN_RNR_TIMER) X(port_num, PORT) X(timeout, TIMEOUT) \
	X(retry_cnt, RETRY_CNT) X(rnr_retry, RNR_RETRY) X(alt_port_num, ALT_PATH) \
	X(alt_timeout, ALT_PATH)
/* clang-format on */

#define COPY(field, ...) to->field = from->field;
#define COPY_IF_NAMED(field, bit) to->field = mask & IBV_QP_##bit ? from->field : 0;

void marshal_address(struct ib_uverbs_ah_attr *to, const struct ibv_ah_attr *from)
{
	ADDRESS_FIELDS(COPY)
	if (!from->is_global)
		return;
	ROUTE_FIELDS(COPY)
	memcpy(to->grh.dgid, &from->grh.dgid, sizeof(to->grh.dgid));
}

void marshal_qp_attr(struct ib_uverbs_qp_attr *to, const struct ibv_qp_attr *from, uint32_t mask)
{
	to->qp_attr_mask = mask;
	QP_FIELDS(COPY_IF_NAMED)
	if (mask & IBV_QP_AV)
		marshal_address(&to->ah_attr, &from->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		marshal_address(&to->alt_ah_attr, &from->alt_ah_attr);
}

XR_EXPORT void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, struct ib_uverbs_ah_attr *from)
{
	ADDRESS_FIELDS(COPY)
	ROUTE_FIELDS(COPY)
	memcpy(&to->grh.dgid, from->grh.dgid, sizeof(to->grh.dgid));
}

XR_EXPORT void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, struct ib_uverbs_qp_attr *from)
{
	/* librdmacm has set the state that it wants, and asks only for the rest. */
	enum ibv_qp_state state = to->qp_state;

	QP_FIELDS(COPY)
	to->qp_state = state;
	to->sq_draining = from->sq_draining;
	to->cap = (struct ibv_qp_cap){ .max_send_wr = from->max_send_wr,
				       .max_recv_wr = from->max_recv_wr,
				       .max_send_sge = from->max_send_sge,
				       .max_recv_sge = from->max_recv_sge,
				       .max_inline_data = from->max_inline_data };
	ibv_copy_ah_attr_from_kern(&to->ah_attr, &from->ah_attr);
	ibv_copy_ah_attr_from_kern(&to->alt_ah_attr, &from->alt_ah_attr);
}

XR_EXPORT void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to,
					   struct ib_user_path_rec *from)
{
	PATH_FIELDS(COPY)
	memcpy(&to->dgid, from->dgid, sizeof(to->dgid));
	memcpy(&to->sgid, from->sgid, sizeof(to->sgid));
}

XR_EXPORT void ibv_copy_path_rec_to_kern(struct ib_user_path_rec *to, struct ibv_sa_path_rec *from)
{
	PATH_FIELDS(COPY)
	memcpy(to->dgid, &from->dgid, sizeof(to->dgid));
	memcpy(to->sgid, &from->sgid, sizeof(to->sgid));
}
