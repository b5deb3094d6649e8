/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Converts between the structs of verbs.h and the kernel's, which the engine speaks too. */
#ifndef XROCE_CLIENT_VERBS_CORE_MARSHAL_H
#define XROCE_CLIENT_VERBS_CORE_MARSHAL_H

#include <infiniband/sa.h>
#include <rdma/ib_user_sa.h>
#include <rdma/ib_user_verbs.h>

/* `to` starts from zero. Fields that the program need not have set are not read. */
void marshal_address(struct ib_uverbs_ah_attr *to, const struct ibv_ah_attr *from);
void marshal_qp_attr(struct ib_uverbs_qp_attr *to, const struct ibv_qp_attr *from, uint32_t mask);

/* libibverbs exports these for librdmacm, but installs no header for them. */
void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, struct ib_uverbs_ah_attr *from);
void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, struct ib_uverbs_qp_attr *from);
void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to, struct ib_user_path_rec *from);
void ibv_copy_path_rec_to_kern(struct ib_user_path_rec *to, struct ibv_sa_path_rec *from);

#endif
