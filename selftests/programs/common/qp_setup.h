/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Takes a QP from RESET to RTS, for every test program that connects its QPs without rdma_cm. */
#ifndef COMMON_QP_SETUP_H
#define COMMON_QP_SETUP_H

#include <infiniband/verbs.h>

enum {
	FULL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
		      IBV_ACCESS_REMOTE_ATOMIC,
};

/* The address of `gid` from port 1, with the source GID at `sgid_index`. */
struct ibv_ah_attr roce_address(const union ibv_gid *gid, int sgid_index);

/* The attributes that ibv_modify_qp requires for the step to INIT, RTR or RTS. */
int qp_required_mask(enum ibv_qp_type type, enum ibv_qp_state state);

/*
 * Makes every step from the state `from` up to the state `to`, with the values in `attr`.
 * Returns the error of the first step that fails.
 */
int qp_advance(struct ibv_qp *qp, const struct ibv_qp_attr *attr, enum ibv_qp_state from,
	       enum ibv_qp_state to);

static inline int qp_connect(struct ibv_qp *qp, const struct ibv_qp_attr *attr)
{
	return qp_advance(qp, attr, IBV_QPS_RESET, IBV_QPS_RTS);
}

#endif
