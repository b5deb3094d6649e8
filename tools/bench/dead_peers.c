// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * dead_peers COUNT GID_INDEX ADDRESS: writes 64 KiB on that many QPs whose far ends, at that IPv4
 * address, do not exist. It ends when all have failed, and prints how many seconds that took.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "self_qp.h"

enum {
	DEAD_QPN = 5 /* Below every number that a device gives out. */
};

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void write_on_each(struct ibv_qp **qps, long count, const struct ibv_mr *mr)
{
	struct ibv_sge from = { (uintptr_t)mr->addr, mr->length, mr->lkey };
	struct ibv_send_wr *bad,
		wr = { .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE };

	for (long i = 0; i < count; i++)
		if (ibv_post_send(qps[i], &wr, &bad))
			errx(1, "ibv_post_send failed");
}

static void await_failures(struct ibv_cq *cq, long count)
{
	struct ibv_wc wc;

	while (count) {
		if (!ibv_poll_cq(cq, 1, &wc))
			usleep(1000);
		else if (wc.status == IBV_WC_RETRY_EXC_ERR)
			count--;
		else
			errx(1, "a write ended with: %s", ibv_wc_status_str(wc.status));
	}
}

int main(int argc, char **argv)
{
	static char buffer[65536];
	struct endpoint endpoint;
	struct ibv_qp **qps;
	struct ibv_mr *mr;
	double start;
	long count;

	if (argc != 4)
		errx(2, "usage: dead_peers COUNT GID_INDEX ADDRESS");
	count = strtol(argv[1], NULL, 10);
	endpoint = endpoint_open((int)strtol(argv[2], NULL, 10));
	endpoint.dest_qpn = DEAD_QPN;
	if (inet_pton(AF_INET, argv[3], endpoint.route.dgid.raw + 12) != 1)
		errx(2, "%s is no IPv4 address", argv[3]);
	mr = ibv_reg_mr(endpoint.pd, buffer, sizeof(buffer), 0);
	qps = calloc(count, sizeof(struct ibv_qp *));
	if (!mr || !qps || ibv_resize_cq(endpoint.cq, (int)count))
		err(1, "cannot set up");
	for (long i = 0; i < count; i++)
		qps[i] = endpoint_add_qp(&endpoint);
	puts("ready");
	fflush(stdout);
	/* Long enough for the benchmark to start the connection that it watches. */
	sleep(1);
	start = seconds();
	write_on_each(qps, count, mr);
	await_failures(endpoint.cq, count);
	printf("%.2f\n", seconds() - start);
	free(qps);
	return 0;
}
