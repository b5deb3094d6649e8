// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Every kind of object and traffic: once each, or at random for as long as the program lives. */
#include <fcntl.h>

#include "stress_test.h"

enum {
	QPN_MULTICAST = 0xffffff,
	MESSAGE = 200,
	PAUSE_US = 150000,
	MAX_HELD = 40,
	THREADS = 4,
};

static void reliable(struct side *near, struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_RC, 8 + random() % (256 * KIB));
	uint64_t *word = (uint64_t *)pair.there.bytes;
	const struct ibv_send_wr add = { .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
					 .wr.atomic = { (uintptr_t)word, 5, 0,
							pair.there.mr->rkey } };

	round_trip(&pair);
	*word = 37;
	post(pair.near, add, &pair.here, 0, sizeof(*word));
	expect_success(pair.near->send_cq);
	must(*word == 42 && *(uint64_t *)pair.here.bytes == 37);
	pair_free(&pair);
}

static void expect_message(struct ibv_cq *cq, const struct buffer *into, size_t skip,
			   const struct buffer *from)
{
	must(expect_success(cq).byte_len == skip + MESSAGE);
	must(!memcmp(into->bytes + skip, from->bytes, MESSAGE));
}

static void unreliable(struct side *near, struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_UC, MESSAGE);

	pattern_fill(pair.here.bytes, MESSAGE, random());
	post_receive(pair.far, NULL, &pair.there);
	post_across(&pair, IBV_WR_SEND, 0, MESSAGE);
	expect_success(pair.near->send_cq);
	expect_message(pair.far->recv_cq, &pair.there, 0, &pair.here);
	pair_free(&pair);
}

static void send_datagram(const struct side *from, const struct pair *pair,
			  const union ibv_gid *gid, uint32_t qpn)
{
	struct ibv_ah_attr address = address_of(from, gid);
	struct ibv_ah *ah = must(ibv_create_ah(from->pd, &address));

	pattern_fill(pair->here.bytes, MESSAGE, random());
	post_receive(pair->far, NULL, &pair->there);
	post_datagram(pair->near, ah, qpn, &pair->here, MESSAGE);
	expect_success(pair->near->send_cq);
	expect_message(pair->far->recv_cq, &pair->there, GRH_SIZE, &pair->here);
	must(!ibv_destroy_ah(ah));
}

static void datagram(struct side *near, struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_UD, GRH_SIZE + MESSAGE);

	send_datagram(near, &pair, &far->gid, pair.far->qp_num);
	pair_free(&pair);
}

static union ibv_gid own_group(void)
{
	const pid_t pid = gettid();

	return (union ibv_gid){ .raw = { [10] = 0xff, 0xff, 239, pid >> 16, pid >> 8, pid } };
}

/* The far end joins now, and is sent to after SIGTERM. */
static void member(struct side *near, struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_UD, GRH_SIZE + MESSAGE);
	const union ibv_gid group = own_group();

	must(!ibv_attach_mcast(pair.far, &group, 0));
	await_stop();
	send_datagram(near, &pair, &group, QPN_MULTICAST);
	must(!ibv_detach_mcast(pair.far, &group, 0));
	pair_free(&pair);
}

/* A member at each end hears the message, and only once. */
static void multicast(struct side *near, struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_UD, GRH_SIZE + MESSAGE);
	struct pair back = pair_new(far, near, IBV_QPT_UD, GRH_SIZE + MESSAGE);
	const union ibv_gid group = own_group();
	struct ibv_wc wc;

	must(!ibv_attach_mcast(pair.far, &group, 0) && !ibv_attach_mcast(back.far, &group, 0));
	post_receive(back.far, NULL, &back.there);
	post_receive(back.far, NULL, &back.there);
	send_datagram(near, &pair, &group, QPN_MULTICAST);
	expect_message(back.far->recv_cq, &back.there, GRH_SIZE, &pair.here);
	must(!ibv_detach_mcast(pair.far, &group, 0) && !ibv_detach_mcast(back.far, &group, 0));
	must(!ibv_poll_cq(back.far->recv_cq, 1, &wc));
	pair_free(&pair);
	pair_free(&back);
}

static void shared_receives(struct side *near, struct side *far)
{
	struct ibv_srq_init_attr attr = { .attr = { QUEUE_DEPTH, 1, 0 } };
	struct ibv_srq *srq = must(ibv_create_srq(far->pd, &attr));
	struct pair pair = { qp_new(near, IBV_QPT_RC, NULL), qp_new(far, IBV_QPT_RC, srq),
			     buffer_new(near, 5000), buffer_new(far, 5000) };

	qp_start(pair.near, near, far, pair.far->qp_num);
	qp_start(pair.far, far, near, pair.near->qp_num);
	round_trip(&pair);
	pair_free(&pair);
	must(!ibv_destroy_srq(srq));
}

static struct ibv_xrcd *open_domain(const struct side *side, FILE *name)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					   fileno(name), O_CREAT };

	return must(ibv_open_xrcd(side->context, &attr));
}

static struct ibv_srq *srq_in(struct ibv_xrcd *domain, const struct side *side, struct ibv_cq *cq)
{
	struct ibv_srq_init_attr_ex attr = { .attr = { QUEUE_DEPTH, 1, 0 },
					     .comp_mask =
						     IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
						     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
					     .srq_type = IBV_SRQT_XRC,
					     .pd = side->pd,
					     .xrcd = domain,
					     .cq = cq };

	return must(ibv_create_srq_ex(side->context, &attr));
}

/* The far end has the QP, and a third context in the same domain has the SRQ. */
static void extended(struct side *near, struct side *far, struct side *third, FILE *name)
{
	struct ibv_cq *cq = cq_new(third);
	struct pair pair = { .here = buffer_new(near, MESSAGE),
			     .there = buffer_new(third, MESSAGE) };
	struct ibv_xrcd *domains[] = { open_domain(far, name), open_domain(third, name) };
	struct ibv_srq *srq = srq_in(domains[1], third, cq);
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					      .xrcd = domains[0] };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };

	pair.near = qp_new(near, IBV_QPT_XRC_SEND, NULL);
	pair.far = must(ibv_create_qp_ex(far->context, &target));
	qp_start(pair.near, near, far, pair.far->qp_num);
	qp_start(pair.far, far, near, pair.near->qp_num);
	must(!ibv_get_srq_num(srq, &wr.qp_type.xrc.remote_srqn));
	pattern_fill(pair.here.bytes, MESSAGE, random());
	post_receive(NULL, srq, &pair.there);
	post(pair.near, wr, &pair.here, 0, MESSAGE);
	expect_success(pair.near->send_cq);
	expect_message(cq, &pair.there, 0, &pair.here);
	pair_free(&pair);
	must(!ibv_destroy_srq(srq) && !ibv_destroy_cq(cq));
	must(!ibv_close_xrcd(domains[0]) && !ibv_close_xrcd(domains[1]));
}

/* With contexts of its own, since a domain moves them to the first worker for good. */
static void across_a_domain(struct side *near, struct side *far)
{
	FILE *name = must(tmpfile());
	struct side owner, third;

	side_open(&owner, far->place);
	side_open(&third, far->place);
	extended(near, &owner, &third, name);
	side_close(&owner);
	side_close(&third);
	fclose(name);
}

/* The verbs that change or describe what exists already. */
static void housekeeping(struct side *near, struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_RC, 4 * KIB);
	struct ibv_mw *window = must(ibv_alloc_mw(far->pd, IBV_MW_TYPE_2));
	struct ibv_device_attr_ex device;
	struct ibv_qp_init_attr made_with;
	struct ibv_qp_attr attr;

	must(!ibv_query_device_ex(near->context, NULL, &device));
	must(!ibv_query_qp(pair.near, &attr, IBV_QP_STATE, &made_with));
	must(attr.qp_state == IBV_QPS_RTS && !ibv_resize_cq(pair.far->recv_cq, 1000));
	must(!ibv_rereg_mr(pair.here.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			   IBV_ACCESS_LOCAL_WRITE));
	round_trip(&pair);
	must(!ibv_dealloc_mw(window));
	pair_free(&pair);
}

static void (*const steps[])(struct side *near, struct side *far) = {
	reliable, unreliable, datagram, multicast, shared_receives, across_a_domain, housekeeping,
};

static void everything(struct side *near, struct side *far)
{
	for (size_t i = 0; i < COUNT(steps); i++) {
		steps[i](near, far);
		steps[i](far, near);
	}
}

/* A channel of its own keeps the others from taking its events. */
static void *do_everything(void *shared)
{
	struct side own = *(struct side *)shared;

	own.channel = must(ibv_create_comp_channel(own.context));
	everything(&own, &own);
	must(!ibv_destroy_comp_channel(own.channel));
	return NULL;
}

static void threads(struct side *near, struct side *far)
{
	pthread_t started[THREADS];

	(void)far;
	for (int i = 0; i < THREADS; i++)
		must(!pthread_create(&started[i], NULL, do_everything, near));
	for (int i = 0; i < THREADS; i++)
		must(!pthread_join(started[i], NULL));
}

/* It always holds objects and has work in flight, so that a kill finds something to clear away. */
static void churn(struct side *near, struct side *far)
{
	struct pair pairs[MAX_HELD] = { 0 };
	size_t held = 1 + random() % MAX_HELD;

	for (size_t i = 0; i < held; i++) {
		pairs[i] = pair_new(near, far, IBV_QPT_RC, 4 * KIB);
		post_receive(pairs[i].near, NULL, &pairs[i].here);
		must(!ibv_req_notify_cq(pairs[i].near->recv_cq, 0));
	}
	qp_move(pairs[0].far, IBV_QPS_RESET);
	post_across(&pairs[0], IBV_WR_RDMA_READ, 0, 4 * KIB);
	while (!told_to_stop) {
		size_t step = random() % COUNT(steps);

		if (random() % 2)
			steps[step](near, far);
		else
			steps[step](far, near);
		printf("step %zu\n", step);
		usleep(random() % PAUSE_US);
	}
	while (held)
		pair_free(&pairs[--held]);
}

/* Sets a flow label, hop limit and traffic class, which the script looks for on the wire. */
static void marked(struct side *near, struct side *far)
{
	near->marks = (struct ibv_global_route){ .flow_label = 0x54321,
						 .hop_limit = 17,
						 .traffic_class = 26 << 2 };
	reliable(near, far);
	datagram(near, far);
}

const struct test_case workload_cases[] = {
	{ "everything", everything }, { "threads", threads }, { "churn", churn },
	{ "member", member },	      { "marked", marked },   { NULL },
};
