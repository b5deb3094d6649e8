// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Transfers that are known to fail or to starve on other RDMA devices. */
#include "stress_test.h"

enum {
	BIG_READS = 4,
	SLOTS = 64,
	SLOT_SIZE = 32 * 1024,
	ROUNDS = 12,
	SHORT_TIMEOUT = 10, /* 4 ms */
};

static void big_reads(struct side *near, struct side *far)
{
	struct pair pair;

	near->timeout = 14;
	pair = pair_new(near, far, IBV_QPT_RC, BIG_READS * 64 * MIB);
	pattern_fill(pair.there.bytes, pair.there.size, 1);
	for (size_t i = 0; i < BIG_READS; i++)
		post_across(&pair, IBV_WR_RDMA_READ, i * 64 * MIB, 64 * MIB);
	for (size_t i = 0; i < BIG_READS; i++)
		must(expect_success(pair.near->send_cq).wr_id == i * 64 * MIB);
	must(!memcmp(pair.here.bytes, pair.there.bytes, pair.here.size));
	pair_free(&pair);
}

/* Small reads and sends need the same engine to answer as the huge read does. */
static void small_beside_huge(struct side *near, struct side *far)
{
	struct pair huge = pair_new(near, far, IBV_QPT_RC, 256 * MIB);
	struct pair small = pair_new(near, far, IBV_QPT_RC, 64);
	unsigned int trips = 0;
	struct ibv_wc wc;

	post_across(&huge, IBV_WR_RDMA_READ, 0, huge.here.size);
	for (; !ibv_poll_cq(huge.near->send_cq, 1, &wc); trips++)
		round_trip(&small);
	must(wc.status == IBV_WC_SUCCESS);
	printf("%u\n", trips);
	pair_free(&huge);
	pair_free(&small);
}

/* Returns once the first of many requests has completed. */
static struct pair in_full_flight(struct side *near, struct side *far, enum ibv_wr_opcode opcode)
{
	struct pair pair = pair_new(near, far, IBV_QPT_RC, SLOTS * SLOT_SIZE);

	pattern_fill(opcode == IBV_WR_RDMA_READ ? pair.there.bytes : pair.here.bytes,
		     pair.here.size, random());
	for (size_t slot = 0; slot < SLOTS; slot++)
		post_across(&pair, opcode, slot * SLOT_SIZE, SLOT_SIZE);
	expect_success(pair.near->send_cq);
	return pair;
}

/* Each request completes once and in order: successes with their data, and then only failures. */
static unsigned int count_failures(const struct pair *pair)
{
	unsigned int failures = 0;

	for (size_t at = SLOT_SIZE; at < pair->here.size; at += SLOT_SIZE) {
		struct ibv_wc wc = next_completion(pair->near->send_cq);

		must(wc.wr_id == at);
		if (wc.status != IBV_WC_SUCCESS)
			failures++;
		else
			must(!failures &&
			     !memcmp(pair->here.bytes + at, pair->there.bytes + at, SLOT_SIZE));
	}
	return failures;
}

static void no_false_success(struct side *near, struct side *far)
{
	for (unsigned int round = 0, interrupted = 0; round < ROUNDS || interrupted < 3; round++) {
		struct pair pair =
			in_full_flight(near, far, round % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE);

		if (round % 3)
			qp_move(pair.far, round % 3 == 1 ? IBV_QPS_ERR : IBV_QPS_RESET);
		usleep(round % 3 ? 5000 : 0);
		qp_move(pair.near, IBV_QPS_ERR);
		if (count_failures(&pair))
			interrupted++;
		pair_free(&pair);
	}
}

static void unanswered(struct side *near, struct side *far)
{
	struct pair pair;

	near->timeout = SHORT_TIMEOUT;
	pair = pair_new(near, far, IBV_QPT_RC, 64);
	qp_move(pair.far, IBV_QPS_ERR);
	post_across(&pair, IBV_WR_RDMA_WRITE, 0, 64);
	post_across(&pair, IBV_WR_SEND, 0, 64);
	expect_status(pair.near->send_cq, IBV_WC_RETRY_EXC_ERR);
	expect_status(pair.near->send_cq, IBV_WC_WR_FLUSH_ERR);
	pair_free(&pair);
}

static void datagram_too_long(struct side *near, struct side *far)
{
	const size_t mtu = 128U << near->port.active_mtu;
	struct pair pair = pair_new(near, far, IBV_QPT_UD, 2 * mtu);
	struct ibv_ah_attr address = address_of(near, &far->gid);
	struct ibv_ah *ah = must(ibv_create_ah(near->pd, &address));

	post_receive(pair.far, NULL, &pair.there);
	post_datagram(pair.near, ah, pair.far->qp_num, &pair.here, mtu + 1);
	expect_status(pair.near->send_cq, IBV_WC_LOC_LEN_ERR);
	qp_move(pair.near, IBV_QPS_RTS);
	post_datagram(pair.near, ah, pair.far->qp_num, &pair.here, mtu);
	expect_success(pair.near->send_cq);
	must(expect_success(pair.far->recv_cq).byte_len == GRH_SIZE + mtu);
	must(!ibv_destroy_ah(ah));
	pair_free(&pair);
}

static void expect_left_alone(const struct buffer *buffer)
{
	memset(buffer->bytes, 0, buffer->size);
	usleep(10000);
	must(!buffer->bytes[0] && !memcmp(buffer->bytes, buffer->bytes + 1, buffer->size - 1));
}

/* Once the verb has returned, no byte may arrive. */
static void destroy_under_traffic(struct side *near, struct side *far)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		const bool inward = round % 2;
		struct pair pair =
			in_full_flight(near, far, inward ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE);
		struct buffer *target = inward ? &pair.here : &pair.there;
		struct ibv_qp **qp = inward ? &pair.near : &pair.far;

		must(ibv_destroy_cq((*qp)->send_cq) == EBUSY);
		if (round / 2 % 2) {
			must(!ibv_dereg_mr(target->mr));
			target->mr = NULL;
		} else {
			qp_free(*qp);
			*qp = NULL;
		}
		expect_left_alone(target);
		pair_free(&pair);
	}
	expect_traffic(near, far);
}

/* For heavy loss: a request either delivers its data or exceeds its retries. Then it reconnects. */
static void reconnect_on_failure(struct side *near, struct side *far)
{
	near->timeout = SHORT_TIMEOUT;
	while (!told_to_stop) {
		struct pair pair = pair_new(near, far, IBV_QPT_RC, 256 * KIB);
		enum ibv_wc_status status = IBV_WC_SUCCESS;

		for (unsigned int i = 0; i < 20 && status == IBV_WC_SUCCESS && !told_to_stop; i++) {
			pattern_fill(pair.here.bytes, pair.here.size, random());
			post_across(&pair, i % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 0,
				    pair.here.size);
			status = next_completion(pair.near->send_cq).status;
			must(status ? status == IBV_WC_RETRY_EXC_ERR
				    : !memcmp(pair.here.bytes, pair.there.bytes, pair.here.size));
			puts(ibv_wc_status_str(status));
			usleep(10000);
		}
		pair_free(&pair);
	}
}

const struct test_case transfer_cases[] = {
	{ "big_reads", big_reads },
	{ "small_beside_huge", small_beside_huge },
	{ "no_false_success", no_false_success },
	{ "unanswered", unanswered },
	{ "datagram_too_long", datagram_too_long },
	{ "destroy_under_traffic", destroy_under_traffic },
	{ "reconnect_on_failure", reconnect_on_failure },
	{ NULL },
};
