/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Fetches the payloads of several small requests with one copy from the client, since a copy
 * between processes costs more to start than to move a few KiB. What it holds is good for one turn
 * of one QP: within that, nothing can complete a read or change a key.
 */
#ifndef XROCE_TRANSPORT_PAYLOAD_GATHER_H
#define XROCE_TRANSPORT_PAYLOAD_GATHER_H

#include "transport/work.h"

enum {
	GATHER_BYTES = 64 << 10
};

struct gather {
	uint32_t first; /* The send queue's index of the request in payloads[0]. */
	uint32_t count;
	struct iovec payloads[BURST];
	uint8_t bytes[GATHER_BYTES];
};

/*
 * The whole payload of the request that the QP is to send next, or NULL if that has to be copied
 * by itself. `packets` is how many the QP may still send in this turn.
 */
const uint8_t *gather_payload(struct gather *gather, struct qp *qp, unsigned int packets);

#endif
