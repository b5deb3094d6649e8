// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder.h"

#include "objects/memory/region.h"
#include "objects/trace/qp_trace.h"
#include "transport/debug/explain.h"
#include "transport/debug/faults.h"
#include "transport/debug/timing.h"
#include "transport/payload/placement.h"
#include "transport/payload/read_ahead.h"
#include "transport/payload/scatter.h"
#include "transport/receive.h"
#include "transport/responder_tx.h"
#include "transport/work.h"
#include "wire/psn.h"

/* Every verdict but the first two has its cause in `why`. */
enum verdict {
	ACCEPTED,
	TRY_LATER,
	NOT_READY,
	INVALID_REQUEST,
	ACCESS_DENIED,
	RECEIVE_TOO_SMALL,
	RECEIVE_UNUSABLE,
	FAILED, /* The QP has already been failed. */
};

#define judge(request, verdict, ...) (core_set_why((request)->qp->core, __VA_ARGS__), verdict)

struct request {
	struct qp *qp;
	const struct packet *packet;
	uint64_t seq;
	struct pd *pd;
	/* What the rkey grants, after check_key(). NULL for a request of no bytes. */
	struct region *region;
	uint64_t addr;
	struct xr_cqe *cqe; /* Cleared only for a packet that can end in a completion. */
};

static const char *name_of(const struct request *request)
{
	return traits_name(request->packet->traits);
}

static enum verdict check_order(struct request *request)
{
	struct responder *responder = &request->qp->responder;
	const struct packet *packet = request->packet;

	if (packet->traits & STARTS ? responder->message
				    : !(responder->message & packet->traits) ||
					      responder->srqn != packet->headers.srqn)
		return judge(request, INVALID_REQUEST, "%s packet is out of place in its message",
			     name_of(request));
	if (packet->traits & STARTS) {
		responder->offset = 0;
		responder->srqn = packet->headers.srqn;
		responder->va = packet->headers.va;
		responder->rkey = packet->headers.rkey;
		responder->total = packet->headers.dma_length;
	}
	return ACCEPTED;
}

static uint32_t flush_access(uint8_t type)
{
	return (type & XR_FLUSH_GLOBAL ? XR_ACCESS_FLUSH_GLOBAL : 0) |
	       (type & XR_FLUSH_PERSISTENT ? XR_ACCESS_FLUSH_PERSISTENT : 0);
}

static uint32_t access_for(const struct packet *packet)
{
	uint32_t traits = packet->traits;

	if (traits & (IS_WRITE | IS_ATOMIC_WRITE))
		return IBV_ACCESS_REMOTE_WRITE;
	if (traits & IS_READ)
		return IBV_ACCESS_REMOTE_READ;
	if (traits & IS_FLUSH)
		return flush_access(packet->headers.flush_type);
	return traits & IS_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0;
}

static enum verdict check_operation(struct request *request)
{
	const struct packet *packet = request->packet;
	uint32_t access = access_for(packet);
	struct qp *qp = request->qp;

	request->pd = qp_responder_pd(qp, packet->headers.srqn);
	if (!request->pd)
		return judge(request, INVALID_REQUEST,
			     "%s names SRQ 0x%x, which the XRC domain lacks", name_of(request),
			     packet->headers.srqn);
	if (access & ~qp->attr.qp_access_flags)
		return judge(request, INVALID_REQUEST, "%s needs %s, which qp_access_flags lacks",
			     name_of(request), access_name(access & ~qp->attr.qp_access_flags));
	if ((packet->traits & IS_FLUSH) &&
	    (!access || packet->headers.flush_level > XR_FLUSH_WHOLE_REGION))
		return judge(request, INVALID_REQUEST,
			     "flush has an unknown placement type or level");
	if ((packet->traits & (IS_ATOMIC | IS_ATOMIC_WRITE)) && packet->headers.va % 8)
		return judge(request, INVALID_REQUEST, "%s at 0x%llx is not aligned to 8 bytes",
			     name_of(request), (unsigned long long)packet->headers.va);
	return ACCEPTED;
}

static enum verdict check_length(struct request *request)
{
	const struct responder *responder = &request->qp->responder;
	const struct packet *packet = request->packet;
	uint64_t end = (uint64_t)responder->offset + packet->length;
	bool ends = packet->traits & ENDS;
	uint32_t mtu = request->qp->mtu;

	if (ends ? packet->length > mtu : packet->length != mtu)
		return judge(
			request, INVALID_REQUEST,
			"%s has a packet of %u bytes, but path_mtu here is %u: both ends need the same",
			name_of(request), packet->length, mtu);
	if (max(end, responder->total) > XR_MAX_MESSAGE)
		return judge(request, INVALID_REQUEST, "%s is longer than 2 GiB", name_of(request));
	if ((packet->traits & (IS_WRITE | IS_ATOMIC_WRITE)) &&
	    (ends ? end != responder->total : end >= responder->total))
		return judge(request, INVALID_REQUEST, "%s does not have the %u bytes it announced",
			     name_of(request), responder->total);
	if ((packet->traits & IS_ATOMIC_WRITE) && packet->length != sizeof(uint64_t))
		return judge(request, INVALID_REQUEST, "atomic write is not of 8 bytes");
	return ACCEPTED;
}

/* Fails the message's receive if a fault asks for that, with the NAK that its status implies. */
static enum verdict check_faults(struct request *request)
{
	const struct packet *packet = request->packet;
	struct qp *qp = request->qp;
	enum ibv_wc_status status =
		faults_fail_receive(qp, packet, (uint64_t)qp->responder.offset + packet->length);
	uint8_t syndrome =
		status == IBV_WC_LOC_LEN_ERR ? NAK_INVALID_REQUEST : NAK_REMOTE_OPERATION;

	if (!status)
		return ACCEPTED;
	if (!placement_flush(qp->core))
		return FAILED;
	if (status == IBV_WC_LOC_ACCESS_ERR)
		syndrome = NAK_REMOTE_ACCESS;
	receive_fail(qp, status);
	if (qp_is_reliable(qp)) {
		responder_fail_quietly(qp, request->seq, syndrome);
	} else {
		explain_refusal(qp, TOPIC_ALWAYS, local_peer(qp));
		qp_set_state(qp, IBV_QPS_ERR);
	}
	return FAILED;
}

static enum verdict check_resources(struct request *request)
{
	uint32_t traits = request->packet->traits;
	struct qp *qp = request->qp;

	/* A program sees a direct CQ's entry at once, so the writes before it must be in memory. */
	if ((traits & (IS_SEND | HAS_IMMEDIATE)) && qp->context->has_direct_cq &&
	    copy_stream_is_busy(qp->context, &qp->responder.placing.stream) &&
	    !placement_finish(qp, &qp->responder.placing))
		return FAILED;
	if ((traits & (IS_SEND | HAS_IMMEDIATE)) && !receive_take(qp))
		return judge(request, NOT_READY, "%s found no receive posted", name_of(request));
	if (qp->context->faults && (traits & ENDS) && (traits & (IS_SEND | HAS_IMMEDIATE)))
		return check_faults(request);
	if (!(traits & NEEDS_RESPONSE))
		return ACCEPTED;
	if (qp->responder.unanswered >= qp->attr.max_dest_rd_atomic)
		return judge(request, INVALID_REQUEST,
			     "%s is one more than max_dest_rd_atomic allows, which is %u",
			     name_of(request), qp->attr.max_dest_rd_atomic);
	/*
	 * A read or an atomic must see the sends and writes before it. If atomics are waiting, the
	 * first of them has already had those placed.
	 */
	if (!qp->core->placement->atomics.count && !placement_finish(qp, &qp->responder.placing))
		return FAILED;
	return responder_reserve(qp) ? ACCEPTED : TRY_LATER;
}

static enum verdict check_key(struct request *request)
{
	const struct responder *responder = &request->qp->responder;
	const struct packet *packet = request->packet;
	/* The rest of the message is claimed, so that a write too long changes nothing. */
	struct claim claim = { .key = responder->rkey,
			       .access = access_for(packet),
			       .qpn = request->qp->qpn,
			       .iova = responder->va + responder->offset,
			       .length = responder->total - responder->offset,
			       .what = name_of(request) };

	if (packet->traits & IS_ATOMIC)
		claim.length = sizeof(uint64_t);
	if ((packet->traits & IS_FLUSH) && packet->headers.flush_level == XR_FLUSH_WHOLE_REGION)
		claim.anywhere = true;
	if (!claim.access || (!claim.length && !claim.anywhere))
		return ACCEPTED;
	request->region = region_claim(request->pd, &claim, &request->addr);
	if (request->region && request->qp->context->deferred)
		timing_see_access(request->qp, request->addr, claim.length);
	if (request->region)
		return ACCEPTED;
	/* The receive that a write with immediate would have used is what reports the error. */
	if ((packet->traits & HAS_IMMEDIATE) && qp_is_reliable(request->qp))
		receive_take(request->qp);
	return ACCESS_DENIED;
}

static void refuse_request(struct qp *qp, uint64_t seq, enum verdict verdict);

static void placement_failed(struct qp *qp, uint64_t seq, uint32_t role)
{
	refuse_request(qp, seq, role == IS_SEND ? RECEIVE_UNUSABLE : ACCESS_DENIED);
}

/*
 * Whether a message can be accepted while its payload waits for the batch's one copy. Only its ACK
 * tells of a plain write, and the completion of a reliable send is held back with the payload.
 */
static bool may_end_unplaced(const struct qp *qp, const struct packet *packet)
{
	if (packet->traits & IS_SEND)
		return qp_is_reliable(qp) && !(packet->traits & HAS_IETH);
	return !(packet->traits & HAS_IMMEDIATE) && !qp->comp_counters[XR_COUNT_REMOTE_WRITE];
}

static enum verdict place(struct request *request, const struct ranges *to)
{
	const struct packet *packet = request->packet;
	struct qp *qp = request->qp;
	struct cq *cq = scatter_cq(qp, packet, to);

	qp->responder.message = packet->traits & (IS_SEND | IS_WRITE);
	qp->responder.offset += packet->length;
	if (cq)
		return scatter_to_cqe(qp, cq, packet, to) ? ACCEPTED : FAILED;
	placement_add(qp, packet, request->seq, to, placement_failed);
	if ((packet->traits & ENDS) && !may_end_unplaced(qp, packet))
		return placement_flush(qp->core) ? ACCEPTED : FAILED;
	return ACCEPTED;
}

static enum verdict execute_write(struct request *request)
{
	struct ranges to;

	ranges_clear(&to);
	if (request->region)
		ranges_add(&to, request->region, request->addr, request->packet->length);
	return place(request, &to);
}

static enum verdict execute_send(struct request *request)
{
	const struct packet *packet = request->packet;
	struct qp *qp = request->qp;
	enum ibv_wc_status status;
	struct ranges to;

	status = receive_map(qp, qp->responder.offset, packet->length, &to);
	if (status)
		return status == IBV_WC_LOC_LEN_ERR ? RECEIVE_TOO_SMALL : RECEIVE_UNUSABLE;
	if ((packet->traits & HAS_IETH) &&
	    mw_invalidate(request->pd, qp->qpn, packet->headers.immediate))
		return ACCESS_DENIED;
	return place(request, &to);
}

static enum verdict execute_atomic(struct request *request)
{
	struct qp *qp = request->qp;

	atomics_add(&qp->core->placement->atomics, qp, request->packet, request->region,
		    request->addr, placement_failed);
	return ACCEPTED;
}

/* A flush has nothing to do: all that came before it has been placed. */
static enum verdict execute_and_answer(struct request *request)
{
	const struct packet *packet = request->packet;
	struct qp *qp = request->qp;
	struct response response = { .first_seq = request->seq, .msn = qp->responder.msn + 1 };

	if (packet->traits & IS_READ) {
		response.read = true;
		response.va = packet->headers.va;
		response.rkey = packet->headers.rkey;
		response.length = packet->headers.dma_length;
		response.srqn = packet->headers.srqn;
	}
	response.packets = response.end = packets_for(response.length, qp->mtu);
	responder_queue(qp, &response);
	request->seq += response.packets - 1;
	return ACCEPTED;
}

static enum verdict execute(struct request *request)
{
	if (request->packet->traits & (IS_ATOMIC | IS_ATOMIC_WRITE))
		return execute_atomic(request);
	if (request->packet->traits & NEEDS_RESPONSE)
		return execute_and_answer(request);
	return request->packet->traits & IS_SEND ? execute_send(request) : execute_write(request);
}

/* What a fatal verdict reports to the peer, and in the receive that the message was using. */
static const struct {
	uint8_t syndrome;
	enum ibv_wc_status status;
} failures[] = {
	[INVALID_REQUEST] = { NAK_INVALID_REQUEST, IBV_WC_REM_INV_REQ_ERR },
	[ACCESS_DENIED] = { NAK_REMOTE_ACCESS, IBV_WC_LOC_ACCESS_ERR },
	[RECEIVE_TOO_SMALL] = { NAK_INVALID_REQUEST, IBV_WC_LOC_LEN_ERR },
	[RECEIVE_UNUSABLE] = { NAK_REMOTE_OPERATION, IBV_WC_LOC_PROT_ERR },
};

static void refuse_unreliably(struct qp *qp, enum verdict verdict)
{
	qp->responder.message = 0;
	if (verdict == NOT_READY)
		qp->device->counters.drop_no_receive++;
	explain_refusal(qp, verdict == NOT_READY ? TOPIC_NO_RECEIVE : TOPIC_REFUSED,
			local_peer(qp));
	if (verdict == RECEIVE_UNUSABLE || (verdict == RECEIVE_TOO_SMALL && !receive_keep(qp)))
		receive_fail(qp, failures[verdict].status);
	if (verdict == RECEIVE_UNUSABLE)
		qp_set_state(qp, IBV_QPS_ERR);
}

static void refuse_with_rnr(struct qp *qp)
{
	qp->device->counters.send_rnr_err++;
	explain_once(qp, TOPIC_NO_RECEIVE, "incoming %s", qp->core->why);
	qp->responder.gap = qp->responder.not_ready = true;
	responder_schedule_ack(qp, SYNDROME_RNR | qp->attr.min_rnr_timer);
}

/* The program learns of the error once: from the message's receive, or else from an event. */
static void refuse_fatally(struct qp *qp, uint64_t seq, enum verdict verdict)
{
	/* An earlier write can fail to be placed while a later message holds a receive. */
	bool earlier_write = verdict == ACCESS_DENIED && seq != qp->responder.expected;

	if (qp->responder.holding && !earlier_write) {
		receive_fail(qp, failures[verdict].status);
		responder_fail_quietly(qp, seq, failures[verdict].syndrome);
	} else {
		responder_fail(qp, seq, failures[verdict].syndrome);
	}
}

static void refuse_request(struct qp *qp, uint64_t seq, enum verdict verdict)
{
	struct xr_port_counters *counters = &qp->device->counters;

	/* A NAK acknowledges what came before it. */
	if (!placement_flush(qp->core))
		return;
	if (verdict == INVALID_REQUEST || verdict == RECEIVE_TOO_SMALL)
		counters->resp_invalid_request++;
	if (verdict == ACCESS_DENIED)
		counters->resp_remote_access_errors++;
	if (!qp_is_reliable(qp))
		refuse_unreliably(qp, verdict);
	else if (verdict == NOT_READY)
		refuse_with_rnr(qp);
	else
		refuse_fatally(qp, seq, verdict);
}

static void accept_request(struct request *request)
{
	const struct packet *packet = request->packet;
	struct qp *qp = request->qp;
	struct responder *responder = &qp->responder;

	responder->expected = request->seq + 1;
	responder->gap = responder->not_ready = false;
	responder->syndrome = 0;
	if (packet->traits & NEEDS_RESPONSE)
		responder->ack_due = false;
	else if (packet->headers.ack_request && qp_is_reliable(qp))
		responder_schedule_ack(qp, 0);
	if (!(packet->traits & ENDS))
		return;
	responder->message = 0;
	responder->msn++;
	TRACE_QP(arrival, qp, packet);
	if (packet->traits & IS_WRITE)
		comp_counter_add(qp->comp_counters[XR_COUNT_REMOTE_WRITE], IBV_WC_SUCCESS,
				 responder->offset);
	if (qp_is_reliable(qp) && packet->headers.ack_request && !(packet->traits & IS_READ))
		responder->ack_owed = responder->expected;
	if (packet->traits & (IS_SEND | HAS_IMMEDIATE))
		receive_complete(qp, packet, request->cqe, responder->offset);
}

/*
 * A duplicate draws an ACK even without AckReq. The packets that have AckReq may all be in the tail
 * of a batch that is too long for the port, and the requester would then repeat it for ever.
 * responder_ack_duplicate() makes one exception.
 */
static void take_duplicate(struct qp *qp, const struct packet *packet, uint64_t seq)
{
	qp->device->counters.duplicate_request++;
	if (!qp->responder.established)
		explain_early_duplicate(qp, packet, seq);
	if (packet->traits & NEEDS_RESPONSE)
		responder_replay(qp, packet, seq);
	else
		responder_ack_duplicate(qp, seq);
}

static void take_out_of_sequence(struct qp *qp, uint64_t seq)
{
	struct responder *responder = &qp->responder;
	/* The requester has gone back and lost the same packet again: that is a new gap. */
	bool again = !responder->not_ready && seq <= responder->last_out_of_sequence;

	qp->device->counters.drop_out_of_sequence++;
	responder->last_out_of_sequence = seq;
	if (responder->gap && !again)
		return;
	qp->device->counters.out_of_seq_request++;
	responder->gap = true;
	responder_schedule_ack(qp, NAK_PSN_SEQUENCE);
}

/* Returns whether the packet is the one to carry out next. */
static bool check_sequence(struct qp *qp, const struct packet *packet, uint64_t seq)
{
	struct responder *responder = &qp->responder;

	if (qp_is_reliable(qp)) {
		if (seq < responder->expected)
			take_duplicate(qp, packet, seq);
		else if (seq > responder->expected)
			take_out_of_sequence(qp, seq);
		return seq == responder->expected;
	}
	/* UC drops what is left of a damaged message, and goes on with the next that starts. */
	if (seq != responder->expected || (packet->traits & STARTS))
		responder->message = 0;
	if (responder->message || (packet->traits & STARTS))
		return true;
	qp->device->counters.drop_out_of_sequence++;
	return false;
}

/* Without a fence a write may overtake a read, but few programs expect it to. */
static bool answer_earlier_reads(struct qp *qp, const struct packet *packet)
{
	if (!responder_has_responses(qp) || (packet->traits & IS_READ) ||
	    !(packet->traits & STARTS))
		return true;
	read_ahead_skip(&qp->responder.ahead, qp->responder.expected);
	if (placement_flush(qp->core))
		responder_send(qp, BATCH);
	return qp_can_receive(qp);
}

/* The message may be the peer's answer to a request whose completion waits behind a read's. */
static bool report_answered_requests(struct qp *qp, const struct packet *packet)
{
	return !(packet->traits & STARTS) ||
	       qp->sq.done - qp->requester.answerable_end >= qp->sq.unreported ||
	       placement_finish(qp, &qp->requester.placing);
}

/*
 * Places the waiting payloads before a message for another XRC SRQ. That SRQ's CQ may be in another
 * context, whose library would not hold the completion back for those payloads.
 */
static bool finish_with_previous_srq(struct qp *qp, const struct packet *packet)
{
	return packet->headers.srqn == qp->responder.srqn ||
	       placement_finish(qp, &qp->responder.placing);
}

void responder_receive(struct qp *qp, const struct packet *packet)
{
	static enum verdict (*const steps[])(struct request *) = {
		check_order, check_operation, check_length, check_key, check_resources, execute,
	};
	struct responder *responder = &qp->responder;
	/* UC follows any PSN, even backwards, so its sequence number must not underflow. */
	uint64_t near = qp_is_reliable(qp) ? responder->expected : seq_first(responder->expected);
	struct xr_cqe cqe;
	struct request request = {
		.qp = qp, .packet = packet, .cqe = &cqe, .seq = seq_near(packet->headers.psn, near)
	};
	enum verdict verdict = ACCEPTED;

	responder->expected = near;
	if (!check_sequence(qp, packet, request.seq) || !report_answered_requests(qp, packet) ||
	    !finish_with_previous_srq(qp, packet) || !answer_earlier_reads(qp, packet))
		return;
	if (qp->context->deferred)
		timing_see_request(qp, packet);
	if (!responder->established && qp->state == IBV_QPS_RTR)
		qp_raise(qp, IBV_EVENT_COMM_EST);
	responder->established = true;
	if (packet->traits & ENDS)
		cqe = (struct xr_cqe){ 0 };

	for (unsigned int i = 0; i < ARRAY_SIZE(steps) && verdict == ACCEPTED; i++)
		verdict = steps[i](&request);
	if (verdict == ACCEPTED)
		accept_request(&request);
	else if (verdict != TRY_LATER && verdict != FAILED)
		refuse_request(qp, request.seq, verdict);
}
