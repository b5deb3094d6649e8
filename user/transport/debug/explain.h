/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The transport's lines for `xroce run --explain`. They cost one test while nobody listens. A line
 * names a setting as the cause only when that is known, and otherwise says "may".
 */
#ifndef XROCE_TRANSPORT_DEBUG_EXPLAIN_H
#define XROCE_TRANSPORT_DEBUG_EXPLAIN_H

#include "objects/qp.h"

/* What packets could make the engine say without end: each is said once for a QP. */
enum topic {
	TOPIC_ALWAYS = 0,
	TOPIC_NO_RECEIVE = 1 << 0,
	TOPIC_PEER_NOT_READY = 1 << 1,
	TOPIC_QKEY = 1 << 2,
	TOPIC_STATE = 1 << 3,
	TOPIC_STRANGER = 1 << 4,
	TOPIC_REFUSED = 1 << 5,
	TOPIC_FIRST_PSN = 1 << 6,
	TOPIC_UNREACHABLE = 1 << 7,
	TOPIC_REPEATS = 1 << 8,
	TOPIC_ICRC = 1 << 9,
};

void explain_now(struct qp *qp, enum topic topic, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define explain_once(qp, topic, ...)                                      \
	do {                                                              \
		if ((qp)->context->notes && !((qp)->explained & (topic))) \
			explain_now(qp, topic, __VA_ARGS__);              \
	} while (0)
#define explain(qp, ...) explain_once(qp, TOPIC_ALWAYS, __VA_ARGS__)

/* Tells the cause in `why`: to the sender too, where that is the same user's QP in this engine. */
void explain_refusal(struct qp *qp, enum topic topic, struct qp *sender);
/* The connected peer, where it is the same user's QP in this worker or in this cluster. */
struct qp *local_peer(const struct qp *qp);

/* Whether the connected peer has been heard, which proves both ends' addresses and QP numbers. */
bool peer_was_heard(const struct qp *qp);
/* The size of the oldest outstanding packet or response, if none as long has ever passed; or 0. */
uint32_t unproven_length(const struct qp *qp);
/* The QP has run out of retries. Answers of the last `lately` nanoseconds count as current. */
void explain_silence(struct qp *qp, uint64_t lately);
void explain_nak(struct qp *qp, uint8_t syndrome);
void explain_bad_icrc(struct qp *qp, const struct packet *packet);
/* A request looks like a duplicate, although none has been carried out yet. */
void explain_early_duplicate(struct qp *qp, const struct packet *packet, uint64_t seq);
/* Sees a reliable QP's requests, to notice a peer that is stuck on a packet too long for the path.
 */
void explain_repeats(struct qp *qp, const struct packet *packet, uint64_t seq);

#endif
