// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "objects/memory/withheld.h"

#include <errno.h>

#define COMPLETION_DELAY (250 * MICROSECOND)

enum {
	MAX_BYTES = 64 << 20
};

struct withheld_item {
	struct list link;
	struct cq *cq;
	uint32_t qpn;
	bool is_completion;
	bool solicited;
	bool announced;
	uint64_t due;
	struct iovec range; /* In the client. */
	size_t size;
	_Alignas(struct xr_cqe) uint8_t data[]; /* The completion, or the bytes. */
};

static struct xr_cqe *cqe_of(struct withheld_item *item)
{
	return (struct xr_cqe *)item->data;
}

int withheld_start(struct context *context, const struct xr_faults *faults)
{
	struct withheld *withheld;

	if (!faults->timing || context->withheld)
		return 0;
	withheld = core_alloc(context->core, sizeof(*withheld));
	if (!withheld)
		return refuse_memory(context->core);
	withheld->context = context;
	withheld->timing = faults->timing;
	withheld->random_state = faults->seed;
	list_init(&withheld->announced);
	list_init(&withheld->waiting);
	context->withheld = withheld;
	return 0;
}

static void discard(struct withheld *withheld, struct withheld_item *item)
{
	if (item->cq && item->is_completion) {
		item->cq->withheld--;
		if (item->announced)
			atomic_fetch_sub(&item->cq->ring.shared->withheld, 1);
	}
	list_remove(&item->link);
	withheld->bytes -= item->size;
	core_free(withheld->context->core, item);
}

/* A card would have written to the pinned pages of memory that has gone, so that is no error. */
static void store(struct withheld *withheld, struct withheld_item *item, size_t from)
{
	struct host *host = withheld->context->core->host;
	const struct iovec local = { item->data + from, item->range.iov_len - from };
	const struct iovec remote = { (char *)item->range.iov_base + from, local.iov_len };

	if (local.iov_len)
		host->copy(host, withheld->context->client->memory,
			   &(struct transfer){ &local, &remote, 1, 1, true });
}

static void place(struct withheld *withheld, struct withheld_item *item)
{
	store(withheld, item, 0);
	discard(withheld, item);
}

static void timer_fired(struct timer *timer);

static void announce_until(struct withheld *withheld, uint64_t time)
{
	list_for_each(struct withheld_item, item, &withheld->waiting, link) {
		if (item->due > time) {
			timer_arm(&withheld->context->core->timers, &withheld->timer, item->due,
				  timer_fired);
			return;
		}
		if (!item->cq) {
			place(withheld, item);
			continue;
		}
		list_remove(&item->link);
		list_append(&withheld->announced, &item->link);
		item->announced = true;
		if (item->is_completion) {
			atomic_fetch_add(&item->cq->ring.shared->withheld, 1);
			cq_notify(item->cq, cqe_of(item), item->solicited);
		}
	}
}

static void timer_fired(struct timer *timer)
{
	struct withheld *withheld = container_of(timer, struct withheld, timer);

	announce_until(withheld, withheld->context->core->now);
}

void withheld_announce_all(struct withheld *withheld)
{
	announce_until(withheld, NEVER);
}

uint64_t withheld_draw_time(struct withheld *withheld, uint64_t shortest)
{
	return withheld->context->core->now + shortest +
	       mix_next(&withheld->random_state) % shortest;
}

static struct withheld_item *add(struct withheld *withheld, size_t data_size, uint64_t due)
{
	const size_t size = sizeof(struct withheld_item) + data_size;
	struct core *core = withheld->context->core;
	struct withheld_item *item =
		withheld->bytes + size > MAX_BYTES ? NULL : core_alloc(core, size);

	if (!item)
		return NULL;
	item->size = size;
	item->due = due;
	withheld->bytes += size;
	if (list_empty(&withheld->waiting))
		timer_arm(&core->timers, &withheld->timer, due, timer_fired);
	list_append(&withheld->waiting, &item->link);
	return item;
}

bool withheld_add_completion(struct cq *cq, struct xr_cqe *cqe, bool solicited)
{
	struct withheld *withheld = cq->object.context->withheld;
	struct withheld_item *item = NULL;

	if (!cq->overrun && cq->withheld + cq_queued(cq) < cq->capacity)
		item = add(withheld, sizeof(*cqe), withheld_draw_time(withheld, COMPLETION_DELAY));
	if (!item) {
		withheld_announce_all(withheld);
		withheld_release(cq, UINT32_MAX);
		withheld_place_all(withheld);
		return cq_push(cq, cqe, solicited);
	}
	item->cq = cq;
	item->qpn = cqe->qp_num;
	item->is_completion = true;
	item->solicited = solicited;
	*cqe_of(item) = *cqe;
	cq->withheld++;
	return true;
}

uint8_t *withheld_add_bytes(struct withheld *withheld, struct cq *cq, uint32_t qpn,
			    const struct iovec *range, uint64_t due)
{
	struct withheld_item *item = add(withheld, range->iov_len, due);

	if (!item)
		return NULL;
	item->cq = cq;
	item->qpn = qpn;
	item->range = *range;
	return item->data;
}

void withheld_release(struct cq *cq, uint32_t count)
{
	struct withheld *withheld = cq->object.context->withheld;
	const struct withheld_item *last = NULL;

	list_for_each(struct withheld_item, item, &withheld->announced, link) {
		if (item->cq != cq || !item->is_completion)
			continue;
		if (!count--)
			break;
		last = item;
	}
	if (!last)
		return;
	list_for_each(struct withheld_item, item, &withheld->announced, link) {
		const bool is_last = item == last;

		if (item->cq != cq)
			continue;
		if (item->is_completion)
			cq_publish(cq, cqe_of(item));
		else
			store(withheld, item, 0);
		discard(withheld, item);
		if (is_last)
			return;
	}
}

static void place_listed(struct withheld *withheld, struct list *items)
{
	list_for_each(struct withheld_item, item, items, link)
		if (!item->is_completion)
			place(withheld, item);
}

void withheld_place_all(struct withheld *withheld)
{
	place_listed(withheld, &withheld->announced);
	place_listed(withheld, &withheld->waiting);
}

static bool has_bytes_for(struct list *items, uint64_t addr, uint64_t length)
{
	list_for_each(struct withheld_item, item, items, link) {
		const uint64_t start = (uintptr_t)item->range.iov_base;

		if (!item->is_completion && start < addr + length &&
		    addr < start + item->range.iov_len)
			return true;
	}
	return false;
}

void withheld_place_for(struct withheld *withheld, uint64_t addr, uint64_t length)
{
	if (has_bytes_for(&withheld->announced, addr, length) ||
	    has_bytes_for(&withheld->waiting, addr, length))
		withheld_place_all(withheld);
}

void withheld_place_writes(struct withheld *withheld, uint32_t qpn)
{
	list_for_each(struct withheld_item, item, &withheld->waiting, link)
		if (!item->cq && item->qpn == qpn)
			place(withheld, item);
}

void withheld_place_last_word(struct withheld *withheld)
{
	struct withheld_item *item =
		container_of(withheld->waiting.prev, struct withheld_item, link);
	const size_t rest = item->range.iov_len - min(item->range.iov_len, sizeof(uint64_t));

	store(withheld, item, rest);
	item->range.iov_len = rest;
}

static void drop_listed(struct withheld *withheld, struct list *items, const struct cq *cq,
			uint32_t qpn)
{
	list_for_each(struct withheld_item, item, items, link)
		if (cq ? item->cq == cq : item->qpn == qpn)
			discard(withheld, item);
}

void withheld_drop(struct withheld *withheld, const struct cq *cq, uint32_t qpn)
{
	drop_listed(withheld, &withheld->announced, cq, qpn);
	drop_listed(withheld, &withheld->waiting, cq, qpn);
}

void withheld_stop(struct context *context)
{
	struct withheld *withheld = context->withheld;

	if (!withheld)
		return;
	list_for_each(struct withheld_item, item, &withheld->announced, link)
		discard(withheld, item);
	list_for_each(struct withheld_item, item, &withheld->waiting, link)
		discard(withheld, item);
	timer_cancel(&context->core->timers, &withheld->timer);
	core_free(context->core, withheld);
	context->withheld = NULL;
}
