// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The parts of the program that are right. */
#include "fixture.h"

#include <unistd.h>

static void open_end(struct fixture *fixture, struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 16 },
					 .qp_type = type };
	union ibv_gid gid;

	CHECK(!ibv_query_gid(fixture->context, 1, IPV4_GID, &gid));
	end->mr = ibv_reg_mr(fixture->pd, end->memory, REGION_SIZE, FULL_ACCESS);
	end->cq = ibv_create_cq(fixture->context, QUEUE_DEPTH, NULL, NULL, 0);
	CHECK(end->mr && end->cq);
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	end->qp = ibv_create_qp(fixture->pd, &init);
	CHECK(end->qp);

	/* Few and short retries, so that a failure comes soon. */
	end->attr = (struct ibv_qp_attr){
		.cap = init.cap,
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = FULL_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.sq_psn = FIRST_PSN,
		.rq_psn = FIRST_PSN,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 1,
		.timeout = 14,
		.retry_cnt = 3,
		.rnr_retry = 3,
		.ah_attr = roce_address(&gid, IPV4_GID),
	};
}

void fixture_open(struct fixture *fixture, enum ibv_qp_type type)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	CHECK(devices && devices[0]);
	fixture->context = ibv_open_device(devices[0]);
	CHECK(fixture->context);
	ibv_free_device_list(devices);
	fixture->pd = ibv_alloc_pd(fixture->context);
	CHECK(fixture->pd);
	open_end(fixture, &fixture->sender, type);
	open_end(fixture, &fixture->receiver, type);
	fixture->sender.attr.dest_qp_num = fixture->receiver.qp->qp_num;
	fixture->receiver.attr.dest_qp_num = fixture->sender.qp->qp_num;
	fixture->ah = ibv_create_ah(fixture->pd, &fixture->sender.attr.ah_attr);
	CHECK(fixture->ah);
	set_request(fixture, IBV_WR_SEND, 64);
}

static void close_end(struct end *end)
{
	CHECK(!ibv_destroy_qp(end->qp));
	CHECK(!ibv_destroy_cq(end->cq));
	CHECK(!ibv_dereg_mr(end->mr));
}

void fixture_close(struct fixture *fixture)
{
	close_end(&fixture->sender);
	close_end(&fixture->receiver);
	CHECK(!ibv_destroy_ah(fixture->ah));
	CHECK(!ibv_dealloc_pd(fixture->pd));
	CHECK(!ibv_close_device(fixture->context));
}

int required_mask(const struct end *end, enum ibv_qp_state state)
{
	return qp_required_mask(end->qp->qp_type, state);
}

int try_move(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, mask);
}

void advance(struct end *end, enum ibv_qp_state state)
{
	CHECK(!qp_advance(end->qp, &end->attr, end->qp->state, state));
}

void connect_both(struct fixture *fixture)
{
	advance(&fixture->sender, IBV_QPS_RTS);
	advance(&fixture->receiver, IBV_QPS_RTS);
}

void register_again(struct fixture *fixture, struct end *end, struct ibv_pd *pd, int access)
{
	CHECK(!ibv_dereg_mr(end->mr));
	end->mr = ibv_reg_mr(pd, end->memory, REGION_SIZE, access);
	CHECK(end->mr);
	set_request(fixture, fixture->wr.opcode, fixture->sge.length);
}

void set_request(struct fixture *fixture, enum ibv_wr_opcode opcode, uint32_t length)
{
	const struct end *to = &fixture->receiver;
	struct ibv_send_wr *wr = &fixture->wr;

	fixture->sge = (struct ibv_sge){ (uintptr_t)fixture->sender.memory, length,
					 fixture->sender.mr->lkey };
	*wr = (struct ibv_send_wr){
		.wr_id = 1,
		.sg_list = &fixture->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
	};
	if (to->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = fixture->ah;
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

int try_send(struct fixture *fixture)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(fixture->sender.qp, &fixture->wr, &bad);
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

void send_expecting(struct fixture *fixture, enum ibv_wc_status status)
{
	CHECK(!try_send(fixture));
	expect_completion(&fixture->sender, status);
}
