// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * many_qps JOB COUNT: what one step of a teardown costs among COUNT QPs, in nanoseconds.
 *
 *   flush    says "ready", waits for the engine to die, and polls the flushed receives
 *   destroy  destroys the QPs out of order, while their completions wait in a CQ that they share
 *   dereg    deregisters regions, while each QP has a CQ of its own
 *   churn    only makes and destroys deep QPs, twice, and then says "ready" and sleeps
 */
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
	RECEIVES = 4,
	DEEP = 1024,
	REGIONS = 5000,
	STRIDE = 7919, /* A prime, so that stepping by it reaches every QP. */
};

#define must(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_qp **qps;
static int count;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static struct ibv_cq *make_cq(int entries)
{
	struct ibv_cq *cq = ibv_create_cq(context, entries, NULL, NULL, 0);

	must(cq);
	return cq;
}

static void move(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = 1 };

	must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

static struct ibv_qp *make_qp(struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr attr = { .send_cq = cq,
					 .recv_cq = cq,
					 .cap = { depth, depth, 1, 1, 0 },
					 .qp_type = IBV_QPT_UD };
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	must(qp);
	return qp;
}

static struct ibv_qp *make_receiver(struct ibv_cq *cq)
{
	struct ibv_qp *qp = make_qp(cq, RECEIVES);
	struct ibv_recv_wr *bad, empty = { 0 };

	move(qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	move(qp, IBV_QPS_RTR, 0);
	for (int i = 0; i < RECEIVES; i++)
		must(!ibv_post_recv(qp, &empty, &bad));
	return qp;
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static double flush(void)
{
	struct ibv_cq *cq = make_cq(count * RECEIVES);
	struct ibv_async_event event;
	struct ibv_wc wc;
	double start;

	for (int i = 0; i < count; i++)
		qps[i] = make_receiver(cq);
	say_ready();
	must(!ibv_get_async_event(context, &event) && ibv_poll_cq(cq, 1, &wc) == 1);
	start = now();
	for (int i = 1; i < count * RECEIVES; i++)
		must(ibv_poll_cq(cq, 1, &wc) == 1);
	return (now() - start) / (count * RECEIVES - 1);
}

static double destroy(void)
{
	struct ibv_cq *cq = make_cq(count * RECEIVES);
	double start;

	for (int i = 0; i < count; i++) {
		qps[i] = make_receiver(cq);
		move(qps[i], IBV_QPS_ERR, 0);
	}
	start = now();
	for (long i = 0; i < count; i++)
		must(!ibv_destroy_qp(qps[i * STRIDE % count]));
	return (now() - start) / count;
}

static double dereg(void)
{
	static struct ibv_mr *regions[REGIONS];
	static char memory[64];
	double start;

	for (int i = 0; i < count; i++)
		qps[i] = make_receiver(make_cq(RECEIVES));
	for (int i = 0; i < REGIONS; i++) {
		regions[i] = ibv_reg_mr(pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
		must(regions[i]);
	}
	start = now();
	for (int i = 0; i < REGIONS; i++)
		must(!ibv_dereg_mr(regions[i]));
	return (now() - start) / REGIONS;
}

static void churn(void)
{
	struct ibv_cq *cq = make_cq(1);

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < count; i++)
			qps[i] = make_qp(cq, DEEP);
		/* One object that outlasts them keeps the top of the engine's heap in use. */
		make_qp(cq, 1);
		for (int i = 0; i < count; i++)
			must(!ibv_destroy_qp(qps[i]));
	}
	say_ready();
	pause();
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	count = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
	if (count < 1 || count % STRIDE == 0)
		errx(2, "usage: many_qps flush|destroy|dereg|churn COUNT");
	must(devices && devices[0]);
	context = ibv_open_device(devices[0]);
	pd = context ? ibv_alloc_pd(context) : NULL;
	qps = calloc(count, sizeof(struct ibv_qp *));
	must(pd && qps);
	if (!strcmp(argv[1], "flush"))
		printf("%.1f\n", flush());
	else if (!strcmp(argv[1], "destroy"))
		printf("%.1f\n", destroy());
	else if (!strcmp(argv[1], "dereg"))
		printf("%.1f\n", dereg());
	else if (!strcmp(argv[1], "churn"))
		churn();
	else
		errx(2, "there is no job '%s'", argv[1]);
	return 0;
}
