// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/check/checked.h"

enum {
	QP_BUCKETS = 4096
};

struct context_list checked_contexts;

static struct checked *qps[QP_BUCKETS];

static struct checked **bucket_of(uint32_t qpn)
{
	return &qps[(qpn * 0x9e3779b1U >> 16) % QP_BUCKETS];
}

void checked_qp_add(struct checked *qp)
{
	TAILQ_INIT(&qp->qp.requests);
	qp->qp.next = *bucket_of(qp->object->number);
	*bucket_of(qp->object->number) = qp;
}

void checked_qp_remove(struct checked *qp)
{
	struct checked **place = bucket_of(qp->object->number);

	while (*place != qp)
		place = &(*place)->qp.next;
	*place = qp->qp.next;
}

struct checked *checked_qp_find(const struct context *context, uint32_t qpn)
{
	struct checked *qp = *bucket_of(qpn);

	while (qp && (qp->object->number != qpn || qp->object->context != context))
		qp = qp->qp.next;
	return qp;
}

void checked_forget(void)
{
	if (!LIST_EMPTY(&checked_contexts))
		memset(qps, 0, sizeof(qps));
	LIST_INIT(&checked_contexts);
}
