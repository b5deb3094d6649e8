// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/objects/cq_backlog.h"

#include <stdlib.h>

static struct backlog_bucket *bucket_of(const struct cq_backlog *backlog, uint32_t qp_num)
{
	return &backlog->buckets[(uint64_t)(qp_num * 0x9e3779b1U) * backlog->bucket_count >> 32];
}

bool backlog_append(struct cq_backlog *backlog, const struct xr_cqe *cqe, uint32_t slots)
{
	struct backlog_entry *entry;

	if (!backlog->buckets) {
		backlog->bucket_count = slots < XR_MAX_OBJECTS ? slots : XR_MAX_OBJECTS;
		backlog->buckets = calloc(backlog->bucket_count, sizeof(*backlog->buckets));
		TAILQ_INIT(&backlog->entries);
	}
	entry = backlog->buckets ? malloc(sizeof(*entry)) : NULL;
	if (!entry)
		return false;
	entry->cqe = *cqe;
	TAILQ_INSERT_TAIL(&backlog->entries, entry, order);
	LIST_INSERT_HEAD(bucket_of(backlog, cqe->qp_num), entry, bucket);
	backlog->count++;
	return true;
}

void backlog_remove(struct cq_backlog *backlog, struct backlog_entry *entry)
{
	TAILQ_REMOVE(&backlog->entries, entry, order);
	LIST_REMOVE(entry, bucket);
	backlog->count--;
	free(entry);
}

void backlog_purge(struct cq_backlog *backlog, uint32_t qp_num)
{
	struct backlog_entry *next = backlog->count ? LIST_FIRST(bucket_of(backlog, qp_num)) : NULL;

	while (next) {
		struct backlog_entry *entry = next;

		next = LIST_NEXT(entry, bucket);
		if (entry->cqe.qp_num == qp_num)
			backlog_remove(backlog, entry);
	}
}

void backlog_fini(struct cq_backlog *backlog)
{
	struct backlog_entry *next = TAILQ_FIRST(&backlog->entries);

	while (next) {
		struct backlog_entry *entry = next;

		next = TAILQ_NEXT(entry, order);
		free(entry);
	}
	free(backlog->buckets);
}
