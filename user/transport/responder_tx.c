// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder_tx.h"

#include "objects/trace/qp_trace.h"
#include "transport/dcqcn.h"
#include "transport/debug/explain.h"
#include "transport/debug/timing.h"
#include "transport/response_packets.h"
#include "transport/work.h"
#include "wire/psn.h"

/* Cards send notifications with DSCP 48. */
enum {
	NOTIFICATION_CLASS = 48 << 2
};

void responder_schedule_ack(struct qp *qp, uint8_t syndrome)
{
	TRACE_QP(nak, qp, "sent", syndrome, qp->responder.expected);
	qp->responder.syndrome = syndrome;
	qp->responder.ack_due = true;
	responder_wake(qp);
}

void responder_fail_quietly(struct qp *qp, uint64_t seq, uint8_t syndrome)
{
	explain_refusal(qp, TOPIC_ALWAYS, local_peer(qp));
	qp_set_state(qp, IBV_QPS_ERR);
	/* On a card, a program's QPs go before its memory does, so its peers get no NAK. */
	if (qp_owner_is_gone(qp))
		return;
	qp->responder.expected = seq;
	qp->responder.failed = true;
	responder_schedule_ack(qp, syndrome);
}

void responder_fail(struct qp *qp, uint64_t seq, uint8_t syndrome)
{
	qp_raise(qp,
		 syndrome == NAK_REMOTE_ACCESS ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
	responder_fail_quietly(qp, seq, syndrome);
}

void responder_repeat_nak(struct qp *qp)
{
	if (qp->responder.failed)
		responder_schedule_ack(qp, qp->responder.syndrome);
}

bool responder_reserve(struct qp *qp)
{
	struct responder *responder = &qp->responder;

	if (!responder->responses)
		responder->responses =
			core_alloc(qp->core, XR_MAX_RD_ATOMIC * sizeof(struct response));
	return responder->responses;
}

static uint64_t oldest_remembered(const struct responder *responder)
{
	return responder->responses_end - min(responder->responses_end, XR_MAX_RD_ATOMIC);
}

void responder_queue(struct qp *qp, const struct response *response)
{
	struct responder *responder = &qp->responder;
	struct response *slot = response_at(responder, responder->responses_end);

	/* An unanswered response that is overwritten passes its place in the count on. */
	if (!slot->packets || slot->answered)
		responder->unanswered++;
	*slot = *response;
	responder->responses_limit = ++responder->responses_end;
	responder->responses_next = max(responder->responses_next, oldest_remembered(responder));
	responder_wake(qp);
}

/*
 * Aims the response at what a duplicate asks for, from packet `first` on. A read may name any key
 * and range that fits the original's PSNs. Returns false for what is no duplicate of it.
 */
static bool take_duplicate(const struct qp *qp, struct response *response,
			   const struct packet *packet, uint32_t first)
{
	const struct headers *headers = &packet->headers;
	uint32_t skipped = first * qp->mtu, packets = packets_for(headers->dma_length, qp->mtu);

	if (response->read != !!(packet->traits & IS_READ) ||
	    response->atomic != !!(packet->traits & IS_ATOMIC))
		return false;
	if (response->read) {
		if (packets > response->packets - first)
			return false;
		response->va = headers->va - skipped;
		response->rkey = headers->rkey;
		response->length = skipped + headers->dma_length;
		response->end = first + packets;
	}
	response->resumed = response->sent = first;
	return true;
}

void responder_replay(struct qp *qp, const struct packet *packet, uint64_t seq)
{
	struct responder *responder = &qp->responder;

	/* The response is read from memory again, and a later one must not have older data. */
	read_ahead_skip(&responder->ahead, responder->expected);
	for (uint64_t i = responder->responses_end; i-- > oldest_remembered(responder);) {
		struct response *response = response_at(responder, i);

		if (seq - response->first_seq >= response->packets)
			continue;
		if (!take_duplicate(qp, response, packet, seq - response->first_seq))
			return;
		/* The requester has gone back, and will ask again for the later responses. */
		if (i <= responder->responses_next || i >= responder->responses_limit)
			responder->responses_limit = i + 1;
		responder->responses_next = min(responder->responses_next, i);
		responder_wake(qp);
		return;
	}
}

static void fail_read(struct qp *qp, struct response *response)
{
	qp->responder.responses_next = qp->responder.responses_limit;
	/* A late duplicate's region may rightly be gone. A real retry then runs out of retries. */
	if (response->answered)
		return;
	qp->device->counters.resp_remote_access_errors++;
	responder_fail(qp, response->first_seq + response->sent, NAK_REMOTE_ACCESS);
}

static void advance(struct qp *qp, struct response *response, uint32_t count)
{
	dcqcn_sent(qp, &qp->responder.pacer, count, response_bytes(qp, response, count));
	response->sent += count;
	qp->responder.acked = max(qp->responder.acked, response->first_seq + response->sent);
	if (packets_left(response) || response->answered)
		return;
	response->answered = true;
	if (response->read)
		comp_counter_add(qp->comp_counters[XR_COUNT_REMOTE_READ], IBV_WC_SUCCESS,
				 response->length);
	qp->responder.unanswered--;
}

static void payload_fetched(struct qp *qp)
{
	if (responder_has_responses(qp) && qp_can_receive(qp))
		responder_wake(qp);
}

static bool awaits_payload(struct qp *qp, const struct response *response)
{
	static const struct ahead_source source = { payload_fetched, response_describe };
	struct responder *responder = &qp->responder;

	return qp->service == SERVICE_RC &&
	       !read_ahead_prepare(qp, &responder->ahead, &source, responder->responses_next,
				   response->first_seq + response->sent);
}

/* Returns how much of the quota it used: 0 while the ring is full. */
static unsigned int send_responses(struct qp *qp, struct response *response, unsigned int quota)
{
	struct responder *responder = &qp->responder;
	uint8_t *fetched = read_ahead_peek(qp, &responder->ahead,
					   response->first_seq + response->sent, &quota);
	const bool alone = responder->responses_next + 1 == responder->responses_limit;
	uint64_t index = responder->responses_next;
	struct batch batch;
	unsigned int room =
		batch_open_for(&batch, qp, alone ? min(quota, packets_left(response)) : quota);

	if (!room)
		return 0;
	batch_use_fetched(&batch, fetched);
	if (!response_packets_add(qp, &batch, room)) {
		fail_read(qp, response);
		return 1;
	}
	batch_send(&batch, qp);
	if (fetched)
		read_ahead_sent(qp, &responder->ahead, batch.packets, batch.end - fetched);
	for (uint32_t left = batch.packets, part; left; left -= part) {
		response = response_at(responder, index++);
		part = min(left, packets_left(response));
		advance(qp, response, part);
	}
	return batch.packets;
}

/*
 * How many of the latest requests an ACK stops short of, since they are reads or atomics. Soft-RoCE
 * takes an ACK with a read's PSN for the read's response, and completes the read without data. If
 * no send or write can be outstanding, the ACK answers a probe for lost responses, and must have
 * the latest PSN.
 */
static uint32_t responses_to_skip(struct responder *responder)
{
	uint64_t next = responder->expected;
	uint32_t count = 0;

	for (uint64_t i = responder->responses_end; i-- > oldest_remembered(responder); count++) {
		const struct response *response = response_at(responder, i);

		if (response->first_seq + response->packets != next)
			break;
		next = response->first_seq;
	}
	return count < min(responder->msn, XR_MAX_RD_ATOMIC) ? count : 0;
}

/*
 * After a NAK the requester resends the packets that were kept. If the latest request is a read or
 * an atomic, its response acknowledges those packets, so their first repetition draws no ACK. That
 * ACK would come between two copies of the response, and Soft-RoCE fails its QP at an old ACK
 * within a read.
 */
void responder_ack_duplicate(struct qp *qp, uint64_t seq)
{
	struct responder *responder = &qp->responder;

	if (seq >= responder->kept_next && seq < responder->kept_end) {
		responder->kept_next = seq + 1;
		if (!responder->syndrome && responses_to_skip(responder))
			return;
	}
	responder_schedule_ack(qp, responder->syndrome);
}

/* A NAK names the request `next`, and an ACK the packet before it. */
static bool send_aeth(struct qp *qp, uint8_t syndrome, uint64_t next, uint32_t msn)
{
	struct headers headers = headers_for(qp);
	struct batch batch;

	if (!batch_open_for(&batch, qp, 1))
		return false;
	headers.opcode = qp->service | OP_ACK;
	headers.syndrome = syndrome ?: ACK_UNLIMITED;
	headers.psn = psn_of(syndrome ? next : next - 1);
	headers.msn = msn;
	batch_add(&batch, &headers, 0);
	batch_send(&batch, qp);
	return true;
}

/* While payloads are on their way into memory, only those before them can be acknowledged. */
static bool can_send_ack(const struct responder *responder)
{
	const struct placing *placing = &responder->placing;

	return responder->ack_due &&
	       (!is_placing(placing) ||
		(placing->advanced && placing->placed > responder->acked && !responder->failed));
}

static bool send_ack_for_placed(struct qp *qp)
{
	struct placing *placing = &qp->responder.placing;

	if (!send_aeth(qp, 0, placing->placed, placing->msn))
		return false;
	qp->responder.acked = placing->placed;
	return true;
}

static bool send_ack(struct qp *qp)
{
	struct responder *responder = &qp->responder;
	const uint32_t skipped = responder->syndrome ? 0 : responses_to_skip(responder);
	const uint64_t next =
		skipped ? response_at(responder, responder->responses_end - skipped)->first_seq
			: responder->expected;

	if (!send_aeth(qp, responder->syndrome, next, responder->msn - skipped))
		return false;
	responder->acked = responder->expected;
	responder->ack_due = false;
	if (!responder->failed)
		responder->syndrome = 0;
	return true;
}

static bool send_notification(struct qp *qp)
{
	struct xr_address address = qp->address;
	struct headers headers = headers_for(qp);
	struct batch batch;

	address.traffic_class = NOTIFICATION_CLASS;
	if (!batch_open(&batch, qp->path, &address, qp->qpn, headers.dest_qpn, 1))
		return false;
	headers.opcode = qp->service == SERVICE_DC ? SERVICE_DC | OP_DC_CNP : OPCODE_CNP;
	memset(batch_add(&batch, &headers, CNP_PAYLOAD), 0, CNP_PAYLOAD);
	batch_send(&batch, qp);
	qp->dcqcn.notification_due = false;
	qp->device->counters.np_cnp_sent++;
	return true;
}

static bool send_dc_accept(struct qp *qp)
{
	struct headers headers = headers_for(qp);
	struct batch batch;

	if (!batch_open_for(&batch, qp, 1))
		return false;
	headers.opcode = SERVICE_DC | OP_DC_ACCEPT;
	headers.attempt = qp->dc.responder.attempt;
	batch_add(&batch, &headers, 0);
	batch_send(&batch, qp);
	qp->dc.accept_due = false;
	return true;
}

static void pace_ended(struct timer *timer)
{
	responder_wake(container_of(timer, struct qp, responder.pacer.timer));
}

unsigned int responder_send(struct qp *qp, unsigned int quota)
{
	struct responder *responder = &qp->responder;
	unsigned int used = 0, allowed = 1;

	if (qp->context->deferred && timing_holds_responder(qp, pace_ended))
		return 0;
	if (qp->dc.accept_due)
		used += send_dc_accept(qp);
	if (qp->dcqcn.notification_due)
		used += send_notification(qp);
	while (responder_has_responses(qp) && used <= quota) {
		struct response *response = response_at(responder, responder->responses_next);
		unsigned int count;

		if (!packets_left(response)) {
			responder->responses_next++;
			continue;
		}
		allowed = dcqcn_allowance(qp, &responder->pacer, pace_ended);
		if (allowed && awaits_payload(qp, response))
			allowed = 0;
		count = min(allowed, quota - used);
		count = count ? send_responses(qp, response, count) : 0;
		if (!count)
			break;
		used += count;
	}
	if (can_send_ack(responder) && !responder_has_responses(qp))
		used += is_placing(&responder->placing) ? send_ack_for_placed(qp) : send_ack(qp);
	if ((allowed && (can_send_ack(responder) || responder_has_responses(qp))) ||
	    qp->dcqcn.notification_due || qp->dc.accept_due)
		responder_wake(qp);
	if (qp->requester.waiting_for == XR_WAIT_RESPONDER)
		qp_wake(qp);
	return used;
}
