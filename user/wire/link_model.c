// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "wire/link_model.h"

#include "base/numbers.h"
#include "wire/bytes.h"

enum {
	MILLION = 1000000,
	IPV4_CHECKSUM = 10,
};

static uint64_t roll(uint64_t *random, uint64_t sides)
{
	return mix_next(random) % sides;
}

static bool chance(uint64_t *random, uint32_t ppm)
{
	return ppm && roll(random, MILLION) < ppm;
}

static bool is_ecn_capable(const uint8_t *ip)
{
	return (header_is_ipv4(ip) ? ip[1] : ip[1] >> 4) & ECN_MASK;
}

static void mark(uint8_t *ip)
{
	if (!header_is_ipv4(ip)) {
		ip[1] |= ECN_CONGESTED << 4;
		return;
	}
	ip[1] |= ECN_CONGESTED;
	put16(ip + IPV4_CHECKSUM, 0);
	put16(ip + IPV4_CHECKSUM, ~ipv4_sum(ip));
}

static void damage(struct link_frame *frame, uint64_t *random)
{
	const unsigned int bit = roll(random, 8);

	frame->bytes[roll(random, frame->length)] ^= 1 << bit;
	frame->damaged = true;
}

enum link_fate link_carry(const struct link_settings *settings, struct link_queue *queue,
			  struct link_frame *frame, uint64_t *random)
{
	const struct xr_link_shape *shape = &settings->shape;
	const uint64_t start = shape->rate ? max(queue->busy_until, frame->due) : frame->due;
	const uint64_t queued = (unsigned __int128)(start - frame->due) * shape->rate / SECOND;
	uint8_t *ip = frame->bytes + frame->ip_offset;

	if (chance(random, shape->drop_ppm))
		return LINK_LOST;
	if (settings->queue_limit && queued + frame->length > settings->queue_limit)
		return LINK_OVERFLOWED;
	if (settings->mark_all && is_ecn_capable(ip) &&
	    queued > settings->mark_from +
			     roll(random, settings->mark_all - settings->mark_from + 1))
		mark(ip);
	if (chance(random, shape->corrupt_ppm))
		damage(frame, random);

	queue->busy_until = start + (shape->rate ? frame->length * SECOND / shape->rate : 0);
	frame->due = queue->busy_until + shape->delay_ns;
	/* Jitter alone keeps the order. */
	if (shape->jitter_ns)
		frame->due = queue->last_due =
			max(frame->due + roll(random, shape->jitter_ns + 1), queue->last_due);
	if (chance(random, shape->reorder_ppm))
		frame->due += roll(random, settings->reorder_delay + 1);
	return LINK_DELIVERED;
}

bool link_duplicates(const struct link_settings *settings, uint64_t *random)
{
	return chance(random, settings->shape.duplicate_ppm);
}
