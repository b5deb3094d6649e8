/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Completions that were moved out of a CQ's ring and are not polled yet. They are indexed by QP,
 * so that destroying one of many QPs on a full CQ costs only as much as its own completions.
 */
#ifndef XROCE_CLIENT_VERBS_OBJECTS_CQ_BACKLOG_H
#define XROCE_CLIENT_VERBS_OBJECTS_CQ_BACKLOG_H

#include <stdbool.h>
#include <sys/queue.h>

#include <xroce/rings.h>

struct backlog_entry {
	struct xr_cqe cqe;
	TAILQ_ENTRY(backlog_entry) order;
	LIST_ENTRY(backlog_entry) bucket;
};

/* All zero is empty. */
struct cq_backlog {
	uint32_t count;
	uint32_t bucket_count;
	LIST_HEAD(backlog_bucket, backlog_entry) * buckets;
	TAILQ_HEAD(, backlog_entry) entries; /* Oldest first. */
};

/* `slots` is the CQ's size. Returns false without memory. */
bool backlog_append(struct cq_backlog *backlog, const struct xr_cqe *cqe, uint32_t slots);
void backlog_remove(struct cq_backlog *backlog, struct backlog_entry *entry);
void backlog_purge(struct cq_backlog *backlog, uint32_t qp_num);
void backlog_fini(struct cq_backlog *backlog);

#endif
