/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The responder: responder.c checks and carries out requests, and answerer.c sends what is due. */
#ifndef XROCE_TRANSPORT_RESPONDER_H
#define XROCE_TRANSPORT_RESPONDER_H

#include "objects/qp.h"

void responder_receive(struct qp *qp, const struct packet *packet);
/* A request has reached a QP in ERR. The NAK that failed it may have been lost. */
void responder_repeat_nak(struct qp *qp);
/* Sends a NAK for `seq`, whose cause is in `why`, and fails the QP with an event. */
void responder_fail(struct qp *qp, uint64_t seq, uint8_t syndrome);

/* Where a request's keys are looked up; NULL for an XRC request whose SRQ does not exist. */
struct pd *responder_pd(const struct qp *qp, uint32_t srqn);

static inline void answerer_wake(struct qp *qp)
{
	list_enqueue(&qp->core->answerers, &qp->responder.turn);
}

static inline bool answerer_has_responses(const struct qp *qp)
{
	return qp->responder.answers_next != qp->responder.answers_limit;
}

/* Returns false without memory: the request is then dropped, and comes again. */
bool answerer_prepare(struct qp *qp);
void answerer_add(struct qp *qp, const struct answer *answer);
/* A duplicate has asked for the response from `seq` on; a read's, with a range of its own. */
void answerer_replay(struct qp *qp, const struct packet *packet, uint64_t seq);
/* One turn, as in requester_send(): responses in order, and then the ACK or NAK. */
unsigned int answerer_send(struct qp *qp, unsigned int quota);

#endif
