/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checks a connected QP's incoming requests in the specification's order, and carries them out. */
#ifndef XROCE_TRANSPORT_RESPONDER_H
#define XROCE_TRANSPORT_RESPONDER_H

#include "objects/qp.h"

void responder_receive(struct qp *qp, const struct packet *packet);

#endif
