/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads a reliable QP's acknowledgements and responses. */
#ifndef XROCE_TRANSPORT_COMPLETER_H
#define XROCE_TRANSPORT_COMPLETER_H

#include "objects/qp.h"

void completer_receive(struct qp *qp, const struct packet *packet);

#endif
