/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Accepts the MIDDLE packets of a long message many at a time. One of them has just passed every
 * check, and those that follow it differ only in PSN and payload. Whatever is not plainly in order
 * is refused here without a trace, and then takes the usual way packet by packet.
 */
#ifndef XROCE_TRANSPORT_PAYLOAD_MIDDLE_RUN_H
#define XROCE_TRANSPORT_PAYLOAD_MIDDLE_RUN_H

#include "transport/payload/placement.h"

/* Returns whether all of the run was accepted. */
bool middle_run_receive(struct qp *qp, const struct packet_run *run);

#endif
