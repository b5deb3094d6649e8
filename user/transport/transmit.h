/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a path's frames go: to the port, to the loop between this engine's QPs, or to both. */
#ifndef XROCE_TRANSPORT_TRANSMIT_H
#define XROCE_TRANSPORT_TRANSMIT_H

#include "objects/path.h"

/* Lends up to `wanted` frames to build packets in. Returns how many: 0 while the ring is full. */
unsigned int transmit_reserve(struct path *path, uint8_t **frames, unsigned int wanted);
/* Whether the kernel adds the path's headers, and nothing in the engine needs to see them. */
bool transmit_needs_no_frames(const struct path *path);
/* Counts a packet as sent or as dropped. Returns whether it may go. */
bool transmit_admit(struct path *path, uint32_t frame_length);
/* Admits a built frame, and loops it where it should be. Returns whether it is for the port. */
bool transmit_route(struct path *path, struct arrival *frame);
/* Sends a copy of a finished frame. Returns false while there is no room. */
bool transmit_copy(struct path *path, const struct arrival *frame);

#endif
