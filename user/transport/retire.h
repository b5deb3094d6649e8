/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completing a send queue's requests, in the order in which they were posted. */
#ifndef XROCE_TRANSPORT_RETIRE_H
#define XROCE_TRANSPORT_RETIRE_H

#include "objects/qp.h"

/* Completes the requests that are finished. That may fail the QP. */
void requester_retire(struct qp *qp);
/* Completes the oldest request with an error, and fails the QP. */
void requester_fail(struct qp *qp, enum ibv_wc_status status);

#endif
