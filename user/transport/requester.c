// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Turns send requests into packets, as far as the windows allow. */
#include "transport/requester.h"

#include "objects/region.h"
#include "transport/congestion.h"
#include "transport/explain.h"
#include "transport/work.h"
#include "wire/psn.h"

/* A long message asks for acknowledgements as it goes, so that the window keeps moving. */
enum {
	ACK_EVERY = 32
};

void requester_fail(struct qp *qp, enum ibv_wc_status status)
{
	if (!placement_flush(qp->core) && !qp_can_send(qp))
		return;
	qp_complete_send(qp, status);
	qp_set_state(qp, qp_is_reliable(qp) ? IBV_QPS_ERR : IBV_QPS_SQE);
}

void requester_retire(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	const struct send_work *work;

	while ((work = send_queue_oldest(&qp->sq))) {
		if (work->status) {
			requester_fail(qp, work->status);
			return;
		}
		if (work->packets ? work_end(work) > requester->unacked : !work->executed)
			return;
		/* Responses can overtake a QP that has gone back. */
		requester->index += requester->index == qp->sq.done;
		qp_complete_send(qp, IBV_WC_SUCCESS);
	}
	if (requester->draining && qp->attr.en_sqd_async_notify)
		qp_raise(qp, IBV_EVENT_SQ_DRAINED);
	requester->draining = false;
}

/* The request at `index`, which may be the next to be fetched; or NULL. */
static struct send_work *find_work(struct qp *qp, uint32_t index)
{
	struct send_work *work;

	if (index != qp->sq.fetched)
		return send_queue_at(&qp->sq, index);
	work = qp->state == IBV_QPS_RTS ? send_queue_fetch(&qp->sq) : NULL;
	if (work)
		work_start(qp, work);
	return work;
}

static uint64_t reads_before(const struct send_work *work, uint64_t seq)
{
	return work->first_read +
	       (work->traits & IS_READ ? (seq - work->first_seq) / work->chunk : 0);
}

static uint64_t reads_outstanding(const struct qp *qp, const struct send_work *work)
{
	return reads_before(work, qp->requester.next) -
	       reads_before(send_queue_oldest(&qp->sq), qp->requester.unacked);
}

static void path_settled(struct path_watcher *watcher)
{
	qp_wake(container_of(watcher, struct qp, requester.watcher));
}

static void pace_ended(struct timer *timer)
{
	qp_wake(container_of(timer, struct qp, requester.pacer.timer));
}

static uint32_t allowance(struct qp *qp)
{
	return congestion_allowance(qp, &qp->requester.pacer, pace_ended);
}

static uint32_t in_flight(const struct qp *qp)
{
	return qp->requester.next - qp->requester.unacked;
}

/*
 * Soft-RoCE replays a read by the length of the latest read or write, and fails the QP if just one
 * of the two is 0. So those of no bytes never share the wire with a read that may need replaying.
 */
static bool must_go_alone(const struct qp *qp, const struct send_work *work)
{
	const struct send_work *previous = send_queue_at(&qp->sq, qp->requester.index - 1);

	if (qp->requester.index != qp->sq.done && (previous->traits & IS_READ) && !previous->length)
		return true;
	return (work->traits & (IS_READ | IS_WRITE)) && !work->length;
}

static enum xr_wait find_fence(const struct qp *qp, const struct send_work *work)
{
	if (qp->requester.next != work->first_seq ||
	    !((work->wqe.flags & IBV_SEND_FENCE) || must_go_alone(qp, work)))
		return XR_WAIT_TURN;
	/* A fenced local operation waits for everything before it, and others only for reads. */
	return (work->packets ? reads_outstanding(qp, work) : in_flight(qp)) ? XR_WAIT_FENCE
									     : XR_WAIT_TURN;
}

static enum xr_wait find_limit(struct qp *qp, const struct send_work *work)
{
	struct requester *requester = &qp->requester;

	if (requester->paused_until)
		return XR_WAIT_RECEIVER;
	if ((work->traits & NEEDS_RESPONSE) &&
	    reads_outstanding(qp, work) >= most(1, qp->attr.max_rd_atomic))
		return XR_WAIT_READS;
	if (in_flight(qp) >= congestion_window(qp))
		return XR_WAIT_WINDOW;
	/* A probe does not queue: it is small, and its QP's clock is running. */
	if (qp->path->in_flight >= PATH_BUDGET && !requester->probes) {
		list_enqueue(&qp->path->blocked, &requester->blocked);
		return XR_WAIT_WINDOW;
	}
	return XR_WAIT_TURN;
}

/* What keeps the request from going on. Whatever ends that wakes the QP. */
static enum xr_wait find_obstacle(struct qp *qp, const struct send_work *work)
{
	struct path_watcher *watcher = &qp->requester.watcher;
	enum xr_wait limit;

	if (!work || work->status)
		return send_queue_oldest(&qp->sq) ? XR_WAIT_ACK : XR_WAIT_NOTHING;
	if (find_fence(qp, work) != XR_WAIT_TURN)
		return XR_WAIT_FENCE;
	if (!work->packets)
		return XR_WAIT_TURN;
	if (qp->path->state == PATH_RESOLVING) {
		watcher->settled = path_settled;
		list_enqueue(&qp->path->watchers, &watcher->link);
		return XR_WAIT_NEIGHBOUR;
	}
	limit = qp_is_reliable(qp) ? find_limit(qp, work) : XR_WAIT_TURN;
	return limit == XR_WAIT_TURN && !allowance(qp) ? XR_WAIT_PACING : limit;
}

static void execute_locally(struct qp *qp, struct send_work *work)
{
	bool bind = work->wqe.opcode == IBV_WR_BIND_MW;
	int err = 0;

	if (!work->executed)
		err = bind ? mw_bind(qp->pd, qp->qpn, &work->wqe)
			   : mw_invalidate(qp->pd, qp->qpn, work->wqe.immediate);
	if (err) {
		work_spoil(qp, work, IBV_WC_MW_BIND_ERR);
		return;
	}
	work->executed = true;
	qp->requester.index++;
}

/* Whether the next request will draw an acknowledgement that covers the current one too. */
static bool is_followed(struct qp *qp)
{
	const struct send_work *next = find_work(qp, qp->requester.index + 1);

	return next && next->packets && !next->status;
}

/* Whether anything will wait for the acknowledgement of this packet. */
static bool wants_ack(struct qp *qp, const struct send_work *work, uint64_t seq)
{
	uint32_t every = least(ACK_EVERY, xr_power_of_two(congestion_window(qp) / 4));

	if (!((seq + 1) & (every - 1)))
		return true;
	if (seq + 1 != work_end(work))
		return false;
	return qp->signal_all || (work->wqe.flags & IBV_SEND_SIGNALED) ||
	       seq < qp->requester.sent || (work->traits & NEEDS_RESPONSE) || !is_followed(qp);
}

static bool fill_payloads(struct qp *qp, const struct send_work *work, struct burst *burst,
			  uint64_t offset, uint64_t length)
{
	const uint8_t *bytes = send_work_bytes(work);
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

/* Each of these two returns how many sequence numbers its packets take; 0 for a failure. */
static uint32_t add_data(struct qp *qp, struct send_work *work, struct burst *burst,
			 unsigned int room)
{
	uint32_t first = qp->requester.next - work->first_seq;
	uint32_t count = least(room, work->packets - first);
	/* A QP that has to pause asks first, or what it has sent would hold its path's budget. */
	uint32_t pause = count == room || qp->congestion.rate ? first + count : 0;
	uint64_t start = (uint64_t)first * qp->mtu, offset = start;
	struct headers headers = work_headers(qp, work);

	for (uint32_t i = first; i < first + count; i++) {
		uint32_t length = least(qp->mtu, work->length - offset);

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
	if (!fill_payloads(qp, work, burst, start, offset - start)) {
		work_spoil(qp, work, IBV_WC_LOC_PROT_ERR);
		return 0;
	}
	congestion_sent(qp, &qp->requester.pacer, count, offset - start);
	return count;
}

static uint32_t add_request(struct qp *qp, const struct send_work *work, struct burst *burst)
{
	uint32_t first = qp->requester.next - work->first_seq;
	/* A request that is sent again ends where it did the first time. */
	uint32_t count = least(work->packets - first, work->chunk - first % work->chunk);
	uint64_t offset = (uint64_t)first * qp->mtu;
	struct headers headers = work_headers(qp, work);

	headers.opcode = work_opcode(qp, work, first);
	headers.psn = psn_of(qp->requester.next);
	headers.ack_request = true;
	if (work->traits & IS_READ) {
		headers.va += offset;
		headers.dma_length = least((uint64_t)count * qp->mtu, work->length - offset);
		/* No bytes need no key. Soft-RoCE remembers 0, and answers no retry with another.
		 */
		if (!work->length)
			headers.rkey = 0;
	}
	burst_add(burst, &headers, 0);
	congestion_sent(qp, &qp->requester.pacer, 1, 0);
	return count;
}

static void advance(struct qp *qp, const struct send_work *work, uint32_t seqs, uint32_t packets)
{
	struct requester *requester = &qp->requester;
	uint32_t again = least(packets, requester->sent - requester->next);

	qp->device->counters.retransmitted_pkts += again;
	qp->totals.retransmitted_pkts += again;
	if (!again && !requester->timed_seq) {
		requester->timed_seq = requester->next + 1;
		requester->timed_at = qp->core->now;
	}
	requester->next += seqs;
	requester->sent = most(requester->sent, requester->next);
	requester->index += requester->next == work_end(work);
	if (qp_is_reliable(qp)) {
		recovery_watch(qp);
		return;
	}
	requester->unacked = requester->next;
	if (qp->path->state != PATH_READY)
		explain_once(qp, TOPIC_UNREACHABLE, "what it sends to %s is lost: %s",
			     gid_text(&qp->path->key.destination).text, path_trouble(qp->path));
}

/* One more than the request needs, where the limits allow: that shows whether a pause follows. */
static unsigned int frames_wanted(struct qp *qp, const struct send_work *work, unsigned int quota)
{
	uint64_t wanted =
		least(least(quota, allowance(qp)), work_end(work) - qp->requester.next + 1);

	if (!(work->traits & HAS_PAYLOAD))
		return 1;
	return qp_is_reliable(qp) ? least(wanted, congestion_window(qp) - in_flight(qp)) : wanted;
}

/* Returns how much of the quota it used: 0 while the ring is full. */
static unsigned int step(struct qp *qp, struct send_work *work, unsigned int quota)
{
	struct burst burst;
	unsigned int room;
	uint32_t seqs;

	if (!work->packets) {
		execute_locally(qp, work);
		return 1;
	}
	room = burst_open_for(&burst, qp, frames_wanted(qp, work, quota));
	if (!room)
		return 0;
	seqs = work->traits & HAS_PAYLOAD ? add_data(qp, work, &burst, room)
					  : add_request(qp, work, &burst);
	if (seqs) {
		burst_send(&burst, qp);
		advance(qp, work, seqs, burst.count);
	}
	/* A read counts as its responses, so that a turn cannot outrun the path's budget by much.
	 */
	return least(quota, most(seqs, 1));
}

static void fail_for_overrun(struct qp *qp)
{
	qp->overran = false;
	if (qp->state == IBV_QPS_ERR)
		return;
	qp_raise(qp, IBV_EVENT_QP_FATAL);
	qp_set_state(qp, IBV_QPS_ERR);
}

unsigned int requester_send(struct qp *qp, unsigned int quota)
{
	struct requester *requester = &qp->requester;
	unsigned int used = 0;

	if (qp->overran)
		fail_for_overrun(qp);
	qp_flush(qp);
	list_remove(&requester->blocked);
	while (qp_can_send(qp)) {
		struct send_work *work = find_work(qp, requester->index);
		enum xr_wait obstacle = find_obstacle(qp, work);
		unsigned int count = 0;

		requester->waiting_for = obstacle;
		if (obstacle == XR_WAIT_TURN && used < quota)
			count = step(qp, work, quota - used);
		used += count;
		requester_retire(qp);
		if (count)
			continue;
		if (obstacle == XR_WAIT_TURN)
			qp_wake(qp);
		qp_charge(qp, requester->probes ? 0 : in_flight(qp));
		break;
	}
	return used;
}
