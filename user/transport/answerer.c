// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Sends what a responder owes: responses in order, then one ACK or NAK for all that came since. */
#include "objects/region.h"
#include "transport/congestion.h"
#include "transport/memory.h"
#include "transport/responder.h"
#include "transport/work.h"
#include "wire/psn.h"

/* Cards send notifications with DSCP 48. */
enum {
	NOTIFICATION_CLASS = 48 << 2
};

static struct answer *answer_at(const struct responder *responder, uint64_t index)
{
	return &responder->answers[index % XR_MAX_RD_ATOMIC];
}

bool answerer_prepare(struct qp *qp)
{
	struct responder *responder = &qp->responder;

	if (!responder->answers)
		responder->answers = core_alloc(qp->core, XR_MAX_RD_ATOMIC * sizeof(struct answer));
	return responder->answers;
}

static uint64_t oldest_remembered(const struct responder *responder)
{
	return responder->answers_end - least(responder->answers_end, XR_MAX_RD_ATOMIC);
}

void answerer_add(struct qp *qp, const struct answer *answer)
{
	struct responder *responder = &qp->responder;
	struct answer *slot = answer_at(responder, responder->answers_end);

	responder->unanswered -= slot->packets && !slot->answered;
	responder->unanswered++;
	*slot = *answer;
	responder->answers_limit = ++responder->answers_end;
	responder->answers_next = most(responder->answers_next, oldest_remembered(responder));
	answerer_wake(qp);
}

/*
 * Aims the answer at what a duplicate asks for, from packet `first` on. A read may name any key
 * and range that fits the original's PSNs. Returns false for what is no duplicate of it.
 */
static bool take_duplicate(const struct qp *qp, struct answer *answer, const struct packet *packet,
			   uint32_t first)
{
	const struct headers *headers = &packet->headers;
	uint32_t skipped = first * qp->mtu, packets = packets_for(headers->dma_length, qp->mtu);

	if (answer->read != !!(packet->traits & IS_READ) ||
	    answer->atomic != !!(packet->traits & IS_ATOMIC))
		return false;
	if (answer->read) {
		if (packets > answer->packets - first)
			return false;
		answer->va = headers->va - skipped;
		answer->rkey = headers->rkey;
		answer->length = skipped + headers->dma_length;
		answer->end = first + packets;
	}
	answer->resumed = answer->sent = first;
	return true;
}

void answerer_replay(struct qp *qp, const struct packet *packet, uint64_t seq)
{
	struct responder *responder = &qp->responder;

	for (uint64_t i = responder->answers_end; i-- > oldest_remembered(responder);) {
		struct answer *answer = answer_at(responder, i);

		if (seq - answer->first_seq >= answer->packets)
			continue;
		if (!take_duplicate(qp, answer, packet, seq - answer->first_seq))
			return;
		/* The requester has gone back, and will ask again for the later ones. */
		if (i <= responder->answers_next || i >= responder->answers_limit)
			responder->answers_limit = i + 1;
		responder->answers_next = least(responder->answers_next, i);
		answerer_wake(qp);
		return;
	}
}

static uint8_t response_operation(const struct answer *answer, uint32_t packet)
{
	bool last = packet + 1 == answer->end;

	if (answer->atomic)
		return OP_ATOMIC_ACK;
	if (packet == answer->resumed)
		return last ? OP_READ_RESPONSE_ONLY : OP_READ_RESPONSE_FIRST;
	return last ? OP_READ_RESPONSE_LAST : OP_READ_RESPONSE_MIDDLE;
}

/* The key is checked again: the region may have gone since the request came. */
static bool fill_payloads(struct qp *qp, const struct answer *answer, struct burst *burst,
			  uint64_t offset, uint64_t length)
{
	const struct claim claim = { .key = answer->rkey,
				     .access = IBV_ACCESS_REMOTE_READ,
				     .qpn = qp->qpn,
				     .iova = answer->va + offset,
				     .length = length,
				     .what = "read" };
	const struct pd *pd = responder_pd(qp, answer->srqn);
	struct region *region;
	struct ranges from;
	uint64_t addr;

	if (!length)
		return true;
	if (!pd)
		core_set_why(qp->core, "read names an SRQ that has gone");
	region = pd ? region_claim(pd, &claim, &addr) : NULL;
	if (!region)
		return false;
	ranges_clear(&from);
	ranges_add(&from, region, addr, length);
	return memory_fill_burst(qp->core, burst, &from);
}

static void fail_read(struct qp *qp, struct answer *answer)
{
	qp->responder.answers_next = qp->responder.answers_limit;
	/* A stale duplicate's region may rightly be gone. A true one then runs out of retries. */
	if (answer->answered)
		return;
	qp->device->counters.resp_remote_access_errors++;
	responder_fail(qp, answer->first_seq + answer->sent, NAK_REMOTE_ACCESS);
}

/* Returns how much of the quota it used: 0 while the ring is full. */
static unsigned int send_response(struct qp *qp, struct answer *answer, unsigned int quota)
{
	uint64_t start = (uint64_t)answer->sent * qp->mtu, offset = start;
	struct headers headers = headers_for(qp);
	struct burst burst;
	unsigned int count = burst_open_for(&burst, qp, least(quota, answer->end - answer->sent));

	headers.syndrome = ACK_UNLIMITED;
	headers.msn = answer->msn;
	headers.original = answer->va;
	for (uint32_t i = answer->sent; i < answer->sent + count; i++) {
		uint32_t length = least(qp->mtu, answer->length - offset);

		headers.opcode = qp->service | response_operation(answer, i);
		headers.psn = psn_of(answer->first_seq + i);
		burst_add(&burst, &headers, length);
		offset += length;
	}
	if (!fill_payloads(qp, answer, &burst, start, offset - start)) {
		fail_read(qp, answer);
		return count;
	}
	burst_send(&burst, qp);
	congestion_sent(qp, &qp->responder.pacer, count, offset - start);
	answer->sent += count;
	if (answer->sent == answer->end && !answer->answered) {
		answer->answered = true;
		qp->responder.unanswered--;
	}
	return count;
}

static bool send_ack(struct qp *qp)
{
	struct responder *responder = &qp->responder;
	struct headers headers = headers_for(qp);
	struct burst burst;

	if (!burst_open_for(&burst, qp, 1))
		return false;
	headers.opcode = qp->service | OP_ACK;
	headers.syndrome = responder->syndrome ?: ACK_UNLIMITED;
	headers.psn = psn_of(responder->expected - !responder->syndrome);
	headers.msn = responder->msn;
	burst_add(&burst, &headers, 0);
	burst_send(&burst, qp);
	responder->ack_due = false;
	if (!responder->failed)
		responder->syndrome = 0;
	return true;
}

static bool send_notification(struct qp *qp)
{
	struct xr_address address = qp->address;
	struct headers headers = headers_for(qp);
	struct burst burst;

	address.traffic_class = NOTIFICATION_CLASS;
	if (!burst_open(&burst, qp->path, &address, qp->qpn, headers.dest_qpn, 1))
		return false;
	headers.opcode = OPCODE_CNP;
	memset(burst_add(&burst, &headers, CNP_PAYLOAD), 0, CNP_PAYLOAD);
	burst_send(&burst, qp);
	qp->congestion.notification_due = false;
	qp->device->counters.np_cnp_sent++;
	return true;
}

static void pace_ended(struct timer *timer)
{
	answerer_wake(container_of(timer, struct qp, responder.pacer.timer));
}

unsigned int answerer_send(struct qp *qp, unsigned int quota)
{
	struct responder *responder = &qp->responder;
	unsigned int used = 0, allowed = 1;

	if (qp->congestion.notification_due)
		used += send_notification(qp);
	while (answerer_has_responses(qp) && used <= quota) {
		struct answer *answer = answer_at(responder, responder->answers_next);
		unsigned int count;

		if (answer->sent == answer->end) {
			responder->answers_next++;
			continue;
		}
		allowed = congestion_allowance(qp, &responder->pacer, pace_ended);
		count = least(allowed, quota - used);
		count = count ? send_response(qp, answer, count) : 0;
		if (!count)
			break;
		used += count;
	}
	if (responder->ack_due && !answerer_has_responses(qp))
		used += send_ack(qp);
	if ((allowed && (responder->ack_due || answerer_has_responses(qp))) ||
	    qp->congestion.notification_due)
		answerer_wake(qp);
	return used;
}
