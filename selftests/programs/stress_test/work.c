// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Work requests and their completions. */
#include "stress_test.h"

void post(struct ibv_qp *qp, struct ibv_send_wr wr, const struct buffer *buffer, size_t offset,
	  size_t length)
{
	struct ibv_sge piece = { (uintptr_t)buffer->bytes + offset, length, buffer->mr->lkey };
	struct ibv_send_wr *refused;

	wr.wr_id = offset;
	wr.sg_list = &piece;
	wr.num_sge = 1;
	wr.send_flags |= IBV_SEND_SIGNALED;
	must(!ibv_post_send(qp, &wr, &refused));
}

void post_across(const struct pair *pair, enum ibv_wr_opcode opcode, size_t offset, size_t length)
{
	const struct ibv_send_wr wr = { .opcode = opcode,
					.wr.rdma = { (uintptr_t)pair->there.bytes + offset,
						     pair->there.mr->rkey } };

	post(pair->near, wr, &pair->here, offset, length);
}

void post_datagram(struct ibv_qp *qp, struct ibv_ah *ah, uint32_t qpn, const struct buffer *buffer,
		   size_t length)
{
	const struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .wr.ud = { ah, qpn, DATAGRAM_KEY } };

	post(qp, wr, buffer, 0, length);
}

void post_receive(struct ibv_qp *qp, struct ibv_srq *srq, const struct buffer *buffer)
{
	struct ibv_sge whole = { (uintptr_t)buffer->bytes, buffer->size, buffer->mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &whole, .num_sge = 1 }, *refused;

	must(!(srq ? ibv_post_srq_recv(srq, &wr, &refused) : ibv_post_recv(qp, &wr, &refused)));
}

static void sleep_on(struct ibv_comp_channel *channel)
{
	struct ibv_cq *woken;
	void *unused;

	must(!ibv_get_cq_event(channel, &woken, &unused));
	ibv_ack_cq_events(woken, 1);
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	bool armed = false;
	struct ibv_wc wc;
	int found;

	for (; !(found = ibv_poll_cq(cq, 1, &wc)); armed = !armed) {
		if (armed)
			sleep_on(cq->channel);
		else
			must(!ibv_req_notify_cq(cq, 0));
	}
	must(found == 1);
	return wc;
}

struct ibv_wc expect_status(struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	if (wc.status != status)
		errx(1, "a completion has the status '%s', not '%s'", ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
	return wc;
}

void round_trip(const struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						      IBV_WR_SEND };
	const size_t size = pair->here.size;

	post_receive(pair->far, pair->far->srq, &pair->there);
	for (size_t i = 0; i < COUNT(opcodes); i++) {
		const bool inward = opcodes[i] == IBV_WR_RDMA_READ;

		pattern_fill(inward ? pair->there.bytes : pair->here.bytes, size, random());
		post_across(pair, opcodes[i], 0, size);
		expect_success(pair->near->send_cq);
		if (opcodes[i] == IBV_WR_SEND)
			must(expect_success(pair->far->recv_cq).byte_len == size);
		must(!memcmp(pair->here.bytes, pair->there.bytes, size));
	}
}

void expect_traffic(const struct side *near, const struct side *far)
{
	struct pair pair = pair_new(near, far, IBV_QPT_RC, 10000);

	round_trip(&pair);
	pair_free(&pair);
}
