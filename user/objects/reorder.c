// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "objects/reorder.h"

#define KEEP_TIME SECOND

enum {
	MAX_KEPT = 8192 /* For each worker: 34 MiB at the largest MTU. */
};

static struct kept_packet *find(const struct reorder_buffer *buffer, uint64_t seq)
{
	table_for_each(node, &buffer->by_seq, (uint32_t)seq) {
		struct kept_packet *kept = container_of(node, struct kept_packet, node);

		if (kept->seq == seq)
			return kept;
	}
	return NULL;
}

static struct kept_packet *unlink_packet(struct core *core, struct kept_packet *kept)
{
	table_remove(&kept->buffer->by_seq, core_heap(core), &kept->node);
	list_remove(&kept->link);
	list_remove(&kept->by_age);
	if (!--core->kept.count)
		timer_cancel(&core->timers, &core->kept.expiry);
	return kept;
}

static struct kept_packet *oldest(struct core *core)
{
	return list_first(&core->kept.packets, struct kept_packet, by_age);
}

static void expire(struct timer *timer)
{
	struct core *core = container_of(timer, struct core, kept.expiry);

	list_for_each(struct kept_packet, kept, &core->kept.packets, by_age) {
		if (kept->expires_at > core->now) {
			timer_arm(&core->timers, timer, kept->expires_at, expire);
			return;
		}
		core_free(core, unlink_packet(core, kept));
	}
}

void reorder_keep(struct core *core, struct reorder_buffer *buffer, const struct packet *packet,
		  uint64_t seq)
{
	struct kept_packet *kept;

	if (find(buffer, seq))
		return;
	if (core->kept.count == MAX_KEPT)
		core_free(core, unlink_packet(core, oldest(core)));
	kept = core_alloc(core, sizeof(*kept) + packet->length);
	if (!kept)
		return;
	kept->buffer = buffer;
	kept->seq = seq;
	kept->expires_at = core->now + KEEP_TIME;
	kept->packet = *packet;
	kept->packet.payload = memcpy(kept->payload, packet->payload, packet->length);

	if (reorder_is_empty(buffer))
		list_init(&buffer->packets);
	list_append(&buffer->packets, &kept->link);
	table_insert(&buffer->by_seq, core_heap(core), &kept->node, (uint32_t)seq);
	list_append(&core->kept.packets, &kept->by_age);
	if (!core->kept.count++)
		timer_arm(&core->timers, &core->kept.expiry, kept->expires_at, expire);
}

struct kept_packet *reorder_take(struct core *core, struct reorder_buffer *buffer, uint64_t seq)
{
	struct kept_packet *kept = find(buffer, seq);

	return kept ? unlink_packet(core, kept) : NULL;
}

void reorder_clear(struct core *core, struct reorder_buffer *buffer)
{
	if (reorder_is_empty(buffer))
		return;
	list_for_each(struct kept_packet, kept, &buffer->packets, link)
		core_free(core, unlink_packet(core, kept));
}
