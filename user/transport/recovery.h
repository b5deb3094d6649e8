/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a reliable requester does about NAKs and silence. A NAK makes it go back and send again
 * from the lost packet. Silence draws a probe: one packet sent again, whose answer shows whether
 * anything was lost. The program's timeout and retry_cnt decide only when the QP fails.
 */
#ifndef XROCE_TRANSPORT_RECOVERY_H
#define XROCE_TRANSPORT_RECOVERY_H

#include "objects/qp.h"

/* Packets have just been sent: starts the timeout unless it runs, and puts the next probe off. */
void recovery_sent(struct qp *qp);
/* `unacked` has advanced by this much. */
void recovery_progress(struct qp *qp, uint32_t packets);
/* The packet at `unacked`, or its response, was lost. */
void recovery_gap(struct qp *qp);
void recovery_not_ready(struct qp *qp, uint8_t syndrome);
/* Makes `unacked` the next packet to send. */
void recovery_go_back(struct qp *qp);
/* Whether more than half of retry_cnt has been spent. */
bool recovery_is_urgent(const struct qp *qp);

#endif
