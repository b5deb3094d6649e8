// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Making and destroying objects: limits, refusals, and the memory that they take. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

static struct ibv_device_attr limits_of(struct rig *rig)
{
	struct ibv_device_attr limits;

	check(!ibv_query_device(rig->context, &limits));
	return limits;
}

static struct ibv_qp *qp_with(struct rig *rig, struct ibv_qp_cap *cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = rig->cq, .recv_cq = rig->cq, .cap = *cap, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = ibv_create_qp(rig->pd, &attr);

	*cap = attr.cap;
	return qp;
}

static void limits_are_exact(struct rig *rig)
{
	struct ibv_device_attr limits = limits_of(rig);
	union {
		struct ibv_qp_cap cap;
		uint32_t fields[5];
	} max = { { limits.max_qp_wr, limits.max_qp_wr, limits.max_sge, limits.max_sge, 1024 } };
	struct ibv_srq_init_attr srq = { .attr = { limits.max_srq_wr, limits.max_srq_sge, 0 } };

	check(!ibv_destroy_qp(made(qp_with(rig, &max.cap))));
	for (int i = 0; i < 5; i++) {
		max.fields[i]++;
		check_refused(qp_with(rig, &max.cap), EINVAL);
		max.fields[i]--;
	}
	check(!ibv_destroy_cq(made(ibv_create_cq(rig->context, limits.max_cqe, NULL, NULL, 0))));
	check_refused(ibv_create_cq(rig->context, limits.max_cqe + 1, NULL, NULL, 0), EINVAL);
	check_refused(ibv_create_cq(rig->context, 0, NULL, NULL, 0), EINVAL);
	check_refused(ibv_create_cq(rig->context, -1, NULL, NULL, 0), EINVAL);
	check(!ibv_destroy_srq(made(ibv_create_srq(rig->pd, &srq))));
	srq.attr.max_wr++;
	check_refused(ibv_create_srq(rig->pd, &srq), EINVAL);
}

static void capacities_are_reported_alike(struct rig *rig)
{
	struct ibv_qp_cap cap = { 5, 9, 3, 3, 130 };
	struct ibv_qp *qp = made(qp_with(rig, &cap));
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	check(cap.max_send_wr >= 5 && cap.max_recv_wr >= 9 && cap.max_send_sge >= 3 &&
	      cap.max_recv_sge >= 3 && cap.max_inline_data >= 130);
	check(!ibv_query_qp(qp, &attr, IBV_QP_CAP, &init));
	check(!memcmp(&attr.cap, &cap, sizeof(cap)) && !memcmp(&init.cap, &cap, sizeof(cap)));
	check(!ibv_destroy_qp(qp));
}

static void objects_in_use_are_busy(struct rig *rig)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = made(ibv_alloc_pd(rig->context)),
		.td = made(ibv_alloc_td(rig->context, &(struct ibv_td_init_attr){ 0 }))
	};
	struct ibv_pd *parent = made(ibv_alloc_parent_domain(rig->context, &attr));
	struct ibv_mr *mr = made(ibv_reg_mr(parent, rig->memory, 64, 0));

	check(ibv_dealloc_pd(rig->pd) == EBUSY);
	check(ibv_destroy_cq(rig->cq) == EBUSY);
	check(ibv_destroy_comp_channel(rig->channel) == EBUSY);
	check(ibv_dealloc_pd(parent) == EBUSY);
	check(!ibv_dereg_mr(mr));
	check(ibv_dealloc_pd(attr.pd) == EBUSY);
	check(ibv_dealloc_td(attr.td) == EBUSY);
	check(!ibv_dealloc_pd(parent) && !ibv_dealloc_td(attr.td) && !ibv_dealloc_pd(attr.pd));
	expect_traffic(rig);
}

static void contexts_do_not_mix(struct rig *rig)
{
	struct rig other;
	struct ibv_qp_init_attr attr = { .send_cq = rig->cq, .qp_type = IBV_QPT_RC };

	rig_open(&other);
	attr.recv_cq = other.cq;
	check_refused(ibv_create_qp(rig->pd, &attr), EINVAL);
	check_refused(ibv_create_cq(rig->context, 1, NULL, other.channel, 0), EINVAL);
	rig_close(&other);
}

static void registration_checks_the_pages(struct rig *rig)
{
	size_t page = getpagesize();
	char *memory = map_memory(3 * page);
	struct ibv_mr *mr;

	check(!mprotect(memory + page, page, PROT_READ) && !munmap(memory + 2 * page, page));
	check_refused(ibv_reg_mr(rig->pd, memory, page + 1, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	check_refused(ibv_reg_mr(rig->pd, memory, 2 * page + 1, 0), EFAULT);
	check_refused(ibv_reg_mr(rig->pd, memory, SIZE_MAX, 0), EINVAL);
	mr = made(ibv_reg_mr(rig->pd, memory + 1, 2 * page - 1, IBV_ACCESS_RELAXED_ORDERING));
	check(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS) ==
	      IBV_REREG_MR_ERR_CMD);
	check(!ibv_dereg_mr(mr));
}

static long shared_kib(void)
{
	FILE *status = made(fopen("/proc/self/status", "r"));
	char line[128];
	long kib = -1;

	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssShmem:", 9))
			kib = strtol(line + 9, NULL, 10);
	fclose(status);
	check(kib >= 0);
	return kib;
}

/* Rings of many sizes are filled and freed out of order, so their successors get their memory. */
static void rings_start_empty_and_give_memory_back(struct rig *rig)
{
	enum {
		COUNT = 512
	};
	struct ibv_qp *qps[COUNT] = { 0 };
	long before = shared_kib();

	for (unsigned int step = 0; step < 4 * COUNT; step++) {
		struct ibv_qp **qp = &qps[step * (2 * (step / COUNT) + 37) % COUNT];
		struct ibv_qp_cap cap = { 1, 1 + step * 7 % 300, 1, 1 + step % 5, 0 };

		check(!*qp || !ibv_destroy_qp(*qp));
		*qp = made(qp_with(rig, &cap));
		check(post_receive(*qp, part(rig, 0, 1), 0) == EINVAL);
		connect_qp(*qp, 1000);
		for (uint32_t i = 0; i < cap.max_recv_wr; i++)
			check(!post_receive(*qp, part(rig, 0, 1), UINT64_MAX));
		check(post_receive(*qp, part(rig, 0, 1), 0) == ENOMEM);
	}
	check(shared_kib() > before + 4096);
	for (int i = 0; i < COUNT; i++)
		check(!ibv_destroy_qp(qps[i]));
	check(shared_kib() < before + 256);
	expect_traffic(rig);
}

static void an_xrc_qp_lasts_until_its_last_handle(struct rig *rig)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = made(ibv_open_xrcd(rig->context, &domain)) };
	struct ibv_qp *first = made(ibv_create_qp_ex(rig->context, &init));
	struct ibv_qp_open_attr attr = { .comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
						      IBV_QP_OPEN_ATTR_TYPE,
					 .qp_num = first->qp_num,
					 .xrcd = init.xrcd,
					 .qp_type = IBV_QPT_XRC_RECV };
	struct ibv_qp *second = made(ibv_open_qp(rig->context, &attr));

	check(second->qp_num == attr.qp_num && !ibv_destroy_qp(first));
	check(post_receive(second, part(rig, 0, 1), 0) == EINVAL);
	check(!ibv_destroy_qp(made(ibv_open_qp(rig->context, &attr))));
	check(ibv_close_xrcd(init.xrcd) == EBUSY && !ibv_destroy_qp(second));
	check_refused(ibv_open_qp(rig->context, &attr), EINVAL);
	check(!ibv_close_xrcd(init.xrcd));
}

static void missing_verbs_say_so(struct rig *rig)
{
	struct ibv_qp_init_attr raw = { .send_cq = rig->cq,
					.recv_cq = rig->cq,
					.qp_type = IBV_QPT_RAW_PACKET };
	struct ibv_ece ece = { 0 };

	check_refused(ibv_create_qp(rig->pd, &raw), EOPNOTSUPP);
	check_refused(ibv_reg_dmabuf_mr(rig->pd, 0, 64, 0, 0, 0), EOPNOTSUPP);
	check_refused(ibv_create_wq(rig->context, &(struct ibv_wq_init_attr){ 0 }), EOPNOTSUPP);
	check(ibv_query_ece(rig->sender, &ece) == EOPNOTSUPP);
}

const struct test_case object_cases[] = {
	CASE(limits_are_exact),
	CASE(capacities_are_reported_alike),
	CASE(objects_in_use_are_busy),
	CASE(contexts_do_not_mix),
	CASE(registration_checks_the_pages),
	CASE(rings_start_empty_and_give_memory_back),
	CASE(an_xrc_qp_lasts_until_its_last_handle),
	CASE(missing_verbs_say_so),
	{ 0 },
};
