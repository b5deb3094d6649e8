// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/payload/gather.h"

/* Beyond this, the second copy costs what sharing the first one saves. */
enum {
	MAX_GATHERED = 8 << 10
};

static bool is_worth_gathering(const struct send_work *work)
{
	return work && !work->status && (work->traits & HAS_PAYLOAD) && !send_work_bytes(work) &&
	       work->length && work->length <= MAX_GATHERED;
}

/* A request that cannot be read whole is left out, and fails when it is copied by itself. */
static void fill(struct gather *gather, struct qp *qp, unsigned int packets)
{
	uint32_t count = 0, used = 0;
	struct ranges from;

	ranges_clear(&from);
	gather->first = qp->requester.index;
	while (packets && from.count + XR_MAX_SGE <= MAX_RANGES) {
		const struct send_work *work = work_at(qp, gather->first + count);
		struct sgl sgl;

		if (!is_worth_gathering(work) || work->packets > packets ||
		    work->length > GATHER_BYTES - used)
			break;
		sgl = work_sgl(qp, work);
		if (!ranges_add_sgl(&from, &sgl, 0, work->length)) {
			count = 0;
			break;
		}
		gather->payloads[count++] = (struct iovec){ gather->bytes + used, work->length };
		used += work->length;
		packets -= work->packets;
	}
	gather->count = count > 1 ? memory_read_ahead(qp->core, &from, gather->payloads, count) : 0;
}

const uint8_t *gather_payload(struct gather *gather, struct qp *qp, unsigned int packets)
{
	const uint32_t index = qp->requester.index;
	const struct send_work *work = send_queue_at(&qp->sq, index);

	/* Fetching a datagram points the QP at that one's destination, and unkind timing reads
	 * late. */
	if (qp->service == SERVICE_UD || qp->context->withheld || !is_worth_gathering(work))
		return NULL;
	if (index - gather->first >= gather->count && qp->requester.next == work->first_seq)
		fill(gather, qp, min(packets, BURST));
	if (index - gather->first >= gather->count)
		return NULL;
	return gather->payloads[index - gather->first].iov_base;
}
