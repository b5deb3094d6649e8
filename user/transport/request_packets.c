// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/request_packets.h"

#include "transport/congestion.h"
#include "transport/work.h"
#include "wire/psn.h"

/* A long message asks for acknowledgements as it goes, so that the window keeps moving. */
enum {
	ACK_EVERY = 32
};

/* Whether the next request will draw an acknowledgement that covers the current one too. */
static bool is_followed(struct qp *qp)
{
	const struct send_work *next = work_at(qp, qp->requester.index + 1);

	/* It may have to wait for an acknowledgement of this QP's own. */
	return next && next->packets && !next->status &&
	       qp->responder.acked >= qp->responder.ack_owed;
}

/* Whether anything will wait for the acknowledgement of this packet. */
static bool wants_ack(struct qp *qp, const struct send_work *work, uint64_t seq)
{
	uint32_t every = min(ACK_EVERY, xr_power_of_two(qp->share->window / 4));

	if (!((seq + 1) & (every - 1)))
		return true;
	if (seq + 1 != work_end(work))
		return false;
	return qp->signal_all || (work->wqe.flags & IBV_SEND_SIGNALED) ||
	       seq < qp->requester.sent || (work->traits & NEEDS_RESPONSE) || !is_followed(qp);
}

static bool fill_payloads(struct qp *qp, const struct send_work *work, const uint8_t *bytes,
			  struct burst *burst, uint64_t offset, uint64_t length)
{
	const struct sgl sgl = work_sgl(qp, work);
	struct ranges from;

	if (bytes) {
		for (unsigned int i = 0; i < burst->count; i++)
			memcpy(burst->payloads[i].iov_base, bytes + offset + (size_t)i * qp->mtu,
			       burst->payloads[i].iov_len);
		return true;
	}
	ranges_clear(&from);
	return ranges_add_sgl(&from, &sgl, offset, length) &&
	       memory_fill_burst(qp->core, burst, &from);
}

static uint32_t add_data(struct qp *qp, struct send_work *work, const uint8_t *bytes,
			 uint32_t first, struct burst *burst, unsigned int room)
{
	uint32_t count = min(room, work->packets - first);
	/* A QP that has to pause asks for an ACK first, or its packets would hold the window. */
	uint32_t pause = count == room || qp->congestion.rate ? first + count : 0;
	uint64_t start = (uint64_t)first * qp->mtu, offset = start;
	struct headers headers = work_headers(qp, work);

	for (uint32_t i = first; i < first + count; i++) {
		uint32_t length = min(qp->mtu, work->length - offset);

		headers.opcode = work_opcode(qp, work, i);
		headers.psn = psn_of(work->first_seq + i);
		headers.ack_request = qp_is_reliable(qp) &&
				      (i + 1 == pause || wants_ack(qp, work, work->first_seq + i));
		headers.solicited = i + 1 == work->packets &&
				    (work->wqe.flags & IBV_SEND_SOLICITED) &&
				    (work->traits & (IS_SEND | HAS_IMMEDIATE));
		burst_add(burst, &headers, length);
		offset += length;
	}
	if (!fill_payloads(qp, work, bytes, burst, start, offset - start)) {
		work_spoil(qp, work, IBV_WC_LOC_PROT_ERR);
		return 0;
	}
	congestion_sent(qp, &qp->requester.pacer, count, offset - start);
	return count;
}

static uint32_t add_request(struct qp *qp, const struct send_work *work, uint32_t first,
			    struct burst *burst)
{
	/* A request that is sent again ends where it did the first time. */
	uint32_t count = min(work->packets - first, work->chunk - first % work->chunk);
	uint64_t offset = (uint64_t)first * qp->mtu;
	struct headers headers = work_headers(qp, work);

	headers.opcode = work_opcode(qp, work, first);
	headers.psn = psn_of(work->first_seq + first);
	headers.ack_request = true;
	if (work->traits & IS_READ) {
		headers.va += offset;
		headers.dma_length = min((uint64_t)count * qp->mtu, work->length - offset);
		/* Soft-RoCE stores key 0 for an empty read, and ignores a retry with another. */
		if (!work->length)
			headers.rkey = 0;
	}
	burst_add(burst, &headers, 0);
	congestion_sent(qp, &qp->requester.pacer, 1, 0);
	return count;
}

uint32_t request_packets_add(struct qp *qp, struct send_work *work, const uint8_t *gathered,
			     uint64_t seq, struct burst *burst, unsigned int room)
{
	if (work->traits & HAS_PAYLOAD)
		return add_data(qp, work, gathered ?: send_work_bytes(work), seq - work->first_seq,
				burst, room);
	return add_request(qp, work, seq - work->first_seq, burst);
}

void request_packets_add_empty(struct qp *qp, struct burst *burst)
{
	struct headers headers = headers_for(qp);

	headers.opcode = qp->service | OP_WRITE_ONLY;
	headers.srqn = send_queue_oldest(&qp->sq)->wqe.remote_srqn;
	headers.psn = psn_of(qp->requester.unacked - 1);
	headers.ack_request = true;
	burst_add(burst, &headers, 0);
}
