// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The parts of the program that are right. */
#include "scene.h"

#include <unistd.h>

static void open_end(struct scene *scene, struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 16 },
					 .qp_type = type };

	end->mr = ibv_reg_mr(scene->pd, end->memory, REGION_SIZE, ALL_ACCESS);
	end->cq = ibv_create_cq(scene->context, QUEUE_DEPTH, NULL, NULL, 0);
	CHECK(end->mr && end->cq);
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	end->qp = ibv_create_qp(scene->pd, &init);
	CHECK(end->qp);

	/* Few and short retries, so that a failure comes soon. */
	end->attr = (struct ibv_qp_attr){
		.cap = init.cap,
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ALL_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.sq_psn = FIRST_PSN,
		.rq_psn = FIRST_PSN,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 1,
		.timeout = 14,
		.retry_cnt = 3,
		.rnr_retry = 3,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .sgid_index = IPV4_GID, .hop_limit = 64 } },
	};
	CHECK(!ibv_query_gid(scene->context, 1, IPV4_GID, &end->attr.ah_attr.grh.dgid));
}

void scene_open(struct scene *scene, enum ibv_qp_type type)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	CHECK(devices && devices[0]);
	scene->context = ibv_open_device(devices[0]);
	CHECK(scene->context);
	ibv_free_device_list(devices);
	scene->pd = ibv_alloc_pd(scene->context);
	CHECK(scene->pd);
	open_end(scene, &scene->sender, type);
	open_end(scene, &scene->receiver, type);
	scene->sender.attr.dest_qp_num = scene->receiver.qp->qp_num;
	scene->receiver.attr.dest_qp_num = scene->sender.qp->qp_num;
	scene->ah = ibv_create_ah(scene->pd, &scene->sender.attr.ah_attr);
	CHECK(scene->ah);
	set_request(scene, IBV_WR_SEND, 64);
}

static void close_end(struct end *end)
{
	CHECK(!ibv_destroy_qp(end->qp));
	CHECK(!ibv_destroy_cq(end->cq));
	CHECK(!ibv_dereg_mr(end->mr));
}

void scene_close(struct scene *scene)
{
	close_end(&scene->sender);
	close_end(&scene->receiver);
	CHECK(!ibv_destroy_ah(scene->ah));
	CHECK(!ibv_dealloc_pd(scene->pd));
	CHECK(!ibv_close_device(scene->context));
}

int required_mask(const struct end *end, enum ibv_qp_state state)
{
	static const int datagram[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	static const int reliable[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};

	return IBV_QP_STATE | (end->qp->qp_type == IBV_QPT_UD ? datagram : reliable)[state];
}

int try_move(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, mask);
}

void advance(struct end *end, enum ibv_qp_state state)
{
	for (enum ibv_qp_state next = end->qp->state + 1; next <= state; next++)
		CHECK(!try_move(end, next, required_mask(end, next)));
}

void connect_both(struct scene *scene)
{
	advance(&scene->sender, IBV_QPS_RTS);
	advance(&scene->receiver, IBV_QPS_RTS);
}

void register_again(struct scene *scene, struct end *end, struct ibv_pd *pd, int access)
{
	CHECK(!ibv_dereg_mr(end->mr));
	end->mr = ibv_reg_mr(pd, end->memory, REGION_SIZE, access);
	CHECK(end->mr);
	set_request(scene, scene->wr.opcode, scene->sge.length);
}

void set_request(struct scene *scene, enum ibv_wr_opcode opcode, uint32_t length)
{
	const struct end *to = &scene->receiver;
	struct ibv_send_wr *wr = &scene->wr;

	scene->sge =
		(struct ibv_sge){ (uintptr_t)scene->sender.memory, length, scene->sender.mr->lkey };
	*wr = (struct ibv_send_wr){
		.wr_id = 1,
		.sg_list = &scene->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
	};
	if (to->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = scene->ah;
		wr->wr.ud.remote_qpn = to->qp->qp_num;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = (uintptr_t)to->memory;
		wr->wr.atomic.rkey = to->mr->rkey;
	} else {
		wr->wr.rdma.remote_addr = (uintptr_t)to->memory;
		wr->wr.rdma.rkey = to->mr->rkey;
	}
}

int try_send(struct scene *scene)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(scene->sender.qp, &scene->wr, &bad);
}

int try_receive(struct end *end, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->memory, length, end->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = 2, .sg_list = &sge, .num_sge = 1 };
	struct ibv_recv_wr *bad;

	return ibv_post_recv(end->qp, &wr, &bad);
}

bool poll_for(struct end *end, struct ibv_wc *wc, int milliseconds)
{
	for (; milliseconds > 0; milliseconds--) {
		int count = ibv_poll_cq(end->cq, 1, wc);

		CHECK(count >= 0);
		if (count)
			return true;
		usleep(1000);
	}
	return false;
}

void expect_completion(struct end *end, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	CHECK(poll_for(end, &wc, 20000));
	if (wc.status != status)
		errx(1, "the status is '%s', not '%s'", ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
}

void expect_silence(struct end *end)
{
	struct ibv_wc wc;

	CHECK(!poll_for(end, &wc, 200));
}

void send_expecting(struct scene *scene, enum ibv_wc_status status)
{
	CHECK(!try_send(scene));
	expect_completion(&scene->sender, status);
}
