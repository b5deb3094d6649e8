/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a link does to a frame: it may queue, mark, delay, damage or lose it. It keeps no frames. */
#ifndef XROCE_WIRE_LINK_MODEL_H
#define XROCE_WIRE_LINK_MODEL_H

#include <xroce/cluster.h>

#include "wire/packet.h"

struct link_settings {
	struct xr_link_shape shape;
	uint64_t reorder_delay; /* The most by which a frame is held back, to be overtaken. */
	/* Of the queue that a rate makes, in bytes; 0 turns each off. */
	uint64_t queue_limit;
	/* The chance of a congestion mark grows from 0 to 1 between these two lengths. */
	uint64_t mark_from;
	uint64_t mark_all;
};

/* One direction of a link. All zero is idle. */
struct link_queue {
	uint64_t busy_until;
	uint64_t last_due;
};

enum link_fate {
	LINK_DELIVERED,
	LINK_LOST,
	LINK_OVERFLOWED,
};

struct link_frame {
	uint8_t *bytes;
	uint32_t length;
	uint32_t ip_offset;
	uint64_t due; /* When it enters the link, and afterwards when it leaves. */
	bool damaged;
};

/* `random` is the state of mix_next(), so that a seed repeats the choices. */
enum link_fate link_carry(const struct link_settings *settings, struct link_queue *queue,
			  struct link_frame *frame, uint64_t *random);
/* Whether a second copy of the frame enters the link. */
bool link_duplicates(const struct link_settings *settings, uint64_t *random);

#endif
