// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Mistakes that make a verb fail. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "fixture.h"

/* The sender's next move must be refused, with the mask's bits in `toggled` flipped. */
static void refuse_move(struct fixture *fixture, enum ibv_qp_state state, int toggled)
{
	struct end *end = &fixture->sender;

	advance(end, state - 1);
	CHECK(try_move(end, state, required_mask(end, state) ^ toggled));
}

static void missing_attribute(struct fixture *fixture)
{
	refuse_move(fixture, IBV_QPS_RTR, IBV_QP_MIN_RNR_TIMER);
}

static void extra_attribute(struct fixture *fixture)
{
	refuse_move(fixture, IBV_QPS_INIT, IBV_QP_QKEY);
}

static void skipped_state(struct fixture *fixture)
{
	CHECK(try_move(&fixture->sender, IBV_QPS_RTS,
		       required_mask(&fixture->sender, IBV_QPS_RTS)));
}

static void port_zero(struct fixture *fixture)
{
	fixture->sender.attr.port_num = 0;
	refuse_move(fixture, IBV_QPS_INIT, 0);
}

static void wrong_gid_index(struct fixture *fixture)
{
	fixture->sender.attr.ah_attr.grh.sgid_index = 17;
	refuse_move(fixture, IBV_QPS_RTR, 0);
}

static void mixed_gid_families(struct fixture *fixture)
{
	fixture->sender.attr.ah_attr.grh.sgid_index = 0;
	refuse_move(fixture, IBV_QPS_RTR, 0);
}

static void missing_grh(struct fixture *fixture)
{
	fixture->sender.attr.ah_attr.is_global = 0;
	refuse_move(fixture, IBV_QPS_RTR, 0);
}

static void address_without_grh(struct fixture *fixture)
{
	struct ibv_ah_attr by_lid = { .dlid = 1, .port_num = 1 };

	CHECK(!ibv_create_ah(fixture->pd, &by_lid));
}

static void mtu_in_bytes(struct fixture *fixture)
{
	fixture->sender.attr.path_mtu = 1024;
	refuse_move(fixture, IBV_QPS_RTR, 0);
}

static void remote_write_alone(struct fixture *fixture)
{
	CHECK(!ibv_reg_mr(fixture->pd, fixture->sender.memory, REGION_SIZE,
			  IBV_ACCESS_REMOTE_WRITE));
}

static void unmapped_memory(struct fixture *fixture)
{
	CHECK(!ibv_reg_mr(fixture->pd, (void *)0x1000, 4096, IBV_ACCESS_LOCAL_WRITE));
	CHECK(errno == EFAULT);
}

static void read_only_memory(struct fixture *fixture)
{
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(page != MAP_FAILED);
	CHECK(!ibv_reg_mr(fixture->pd, page, 4096, IBV_ACCESS_LOCAL_WRITE));
}

static void queue_too_deep(struct fixture *fixture)
{
	struct ibv_qp_init_attr init = {
		.send_cq = fixture->sender.cq,
		.recv_cq = fixture->sender.cq,
		.cap = { .max_send_wr = 1000000, .max_send_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};

	CHECK(!ibv_create_qp(fixture->pd, &init));
}

static void send_before_rts(struct fixture *fixture)
{
	advance(&fixture->sender, IBV_QPS_RTR);
	CHECK(try_send(fixture));
}

static void receive_in_reset(struct fixture *fixture)
{
	CHECK(try_receive(&fixture->receiver, 64));
}

/* Only a completion frees a send queue's slots. */
static void never_signalled(struct fixture *fixture)
{
	connect_both(fixture);
	set_request(fixture, IBV_WR_RDMA_WRITE, 64);
	fixture->wr.send_flags = 0;
	for (uint32_t i = 0; i < fixture->sender.attr.cap.max_send_wr; i++)
		CHECK(!try_send(fixture));
	expect_silence(&fixture->sender);
	CHECK(try_send(fixture) == ENOMEM);
}

static void full_receive_queue(struct fixture *fixture)
{
	advance(&fixture->receiver, IBV_QPS_INIT);
	for (uint32_t i = 0; i < fixture->receiver.attr.cap.max_recv_wr; i++)
		CHECK(!try_receive(&fixture->receiver, 64));
	CHECK(try_receive(&fixture->receiver, 64) == ENOMEM);
}

static void too_many_sges(struct fixture *fixture)
{
	struct ibv_sge list[40];

	connect_both(fixture);
	for (fixture->wr.num_sge = 0; fixture->wr.num_sge < 40; fixture->wr.num_sge++)
		list[fixture->wr.num_sge] = fixture->sge;
	fixture->wr.sg_list = list;
	CHECK(try_send(fixture));
	fixture->wr.sg_list = NULL;
}

static void inline_too_long(struct fixture *fixture)
{
	connect_both(fixture);
	set_request(fixture, IBV_WR_SEND, 1000);
	fixture->wr.send_flags |= IBV_SEND_INLINE;
	CHECK(try_send(fixture));
}

static void write_on_datagram_qp(struct fixture *fixture)
{
	connect_both(fixture);
	set_request(fixture, IBV_WR_RDMA_WRITE, 64);
	CHECK(try_send(fixture));
}

static void cq_before_qp(struct fixture *fixture)
{
	CHECK(ibv_destroy_cq(fixture->sender.cq) == EBUSY);
}

static void pd_before_its_objects(struct fixture *fixture)
{
	CHECK(ibv_dealloc_pd(fixture->pd) == EBUSY);
}

static void nothing_destroyed(struct fixture *fixture)
{
	connect_both(fixture);
	exit(0);
}

const struct mistake refused_verbs[] = {
	MISTAKE(missing_attribute, RC),	 MISTAKE(extra_attribute, RC),
	MISTAKE(skipped_state, RC),	 MISTAKE(port_zero, RC),
	MISTAKE(wrong_gid_index, RC),	 MISTAKE(mixed_gid_families, RC),
	MISTAKE(missing_grh, RC),	 MISTAKE(address_without_grh, UD),
	MISTAKE(mtu_in_bytes, RC),	 MISTAKE(remote_write_alone, RC),
	MISTAKE(unmapped_memory, RC),	 MISTAKE(read_only_memory, RC),
	MISTAKE(queue_too_deep, RC),	 MISTAKE(send_before_rts, RC),
	MISTAKE(receive_in_reset, RC),	 MISTAKE(never_signalled, RC),
	MISTAKE(full_receive_queue, RC), MISTAKE(too_many_sges, RC),
	MISTAKE(inline_too_long, RC),	 MISTAKE(write_on_datagram_qp, UD),
	MISTAKE(cq_before_qp, RC),	 MISTAKE(pd_before_its_objects, RC),
	MISTAKE(nothing_destroyed, RC),	 { 0 },
};
