// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "support/link.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/frames.h"
#include "support/world.h"
#include "wire/icrc.h"

struct frame *frame_new(const uint8_t *bytes, uint32_t length)
{
	struct frame *frame = malloc(sizeof(*frame) + length);

	check(frame);
	*frame = (struct frame){ .due = world.now };
	frame->arrival = (struct arrival){ .frame = frame->bytes, .length = length };
	frame->arrival.sender = NOBODY;
	memcpy(frame->bytes, bytes, length);
	return frame;
}

void frames_free(struct list *frames)
{
	list_for_each(struct frame, frame, frames, link)
		free(frame);
	list_init(frames);
}

static uint64_t first_due(const struct list *frames)
{
	return list_empty(frames) ? NEVER : list_first(frames, struct frame, link)->due;
}

uint64_t port_next(const struct port *port)
{
	return first_due(&port->incoming);
}

struct frame *port_take(struct port *port)
{
	if (port_next(port) > world.now)
		return NULL;
	port->arriving--;
	return list_pop(&port->incoming, struct frame, link);
}

static void arrive(struct port *port, struct frame *frame)
{
	struct list *after = port->incoming.prev;

	while (after != &port->incoming &&
	       container_of(after, struct frame, link)->due > frame->due)
		after = after->prev;
	list_prepend(after, &frame->link);
	port->arriving++;
}

void link_inject(struct node *to, const uint8_t *bytes, uint32_t length)
{
	arrive(&to->port, frame_new(bytes, length));
}

void link_send(struct node *from, const uint8_t *bytes, uint32_t length)
{
	struct frame *frame = frame_new(bytes, length);
	struct port *port = &from->port;

	frame->due = port->sent_until = max(port->sent_until, world.now) + port->frame_time;
	list_append(&port->outgoing, &frame->link);
	port->queued++;
}

static struct link_settings settings_of(const struct port *port)
{
	const struct link *link = &world.link;
	const bool ring_is_full = port->receive_ring && port->arriving >= port->receive_ring;

	return (struct link_settings){ .shape = { .delay_ns = link->delay,
						  .rate = port->rate,
						  .drop_ppm = link->drop,
						  .reorder_ppm = link->reorder,
						  .duplicate_ppm = link->duplicate,
						  .corrupt_ppm = link->corrupt },
				       .reorder_delay = link->reorder_delay,
				       .queue_limit = ring_is_full ? 1 : port->queue_limit,
				       .mark_from = port->mark_from,
				       .mark_all = port->mark_all };
}

static void forward(struct port *port, const struct frame *sent, const struct packet *packet)
{
	const struct link_settings settings = settings_of(port);
	struct frame *frame = frame_new(sent->bytes, sent->arrival.length);
	struct link_frame carried = { frame->bytes, frame->arrival.length,
				      packet_ip(packet) - sent->bytes, world.now, false };
	const enum link_fate fate =
		port->cut ? LINK_LOST : link_carry(&settings, &port->queue, &carried, &world.dice);

	frame->due = carried.due;
	if (fate == LINK_OVERFLOWED)
		port->overflows++;
	if (fate == LINK_DELIVERED)
		arrive(port, frame);
	else
		free(frame);
}

static void trace(const struct node *from, const struct packet *packet)
{
	const struct headers *headers = &packet->headers;

	fprintf(stderr, "%12.3f us: node %u to QP %06x: opcode %02x (%s) PSN %06x, %u bytes",
		(double)(world.now - WORLD_EPOCH) / MICROSECOND, from->index, headers->dest_qpn,
		headers->opcode, traits_name(packet->traits), headers->psn, packet->length);
	if (packet->traits & HAS_RETH)
		fprintf(stderr, " of %u", headers->dma_length);
	if (packet->traits & HAS_AETH)
		fprintf(stderr, ", syndrome %02x", headers->syndrome);
	fputs(headers->ack_request ? ", AckReq\n" : "\n", stderr);
}

static bool is_for(const struct node *node, const struct packet *packet)
{
	const uint8_t *mac = packet->envelope.destination_mac;

	if (mac[0] & 1)
		return node->joins || !node->options.workers;
	return !memcmp(mac, node->state.gids[0].mac, MAC_LENGTH);
}

static void cross_switch(struct node *from, struct frame *frame)
{
	struct packet packet;

	check_that(frame_parse(&packet, frame->bytes, frame->arrival.length) &&
			   icrc_valid(packet_ip(&packet), packet_ip_length(&packet)),
		   "node %u sent a malformed frame", from->index);
	if (world.link.trace)
		trace(from, &packet);
	if (from->port.cut || (world.link.filter && !world.link.filter(from, &packet)))
		return;
	for (unsigned int i = 0; i < world.node_count; i++) {
		struct node *to = world.nodes[i];
		struct link_settings settings;

		if (to == from || !is_for(to, &packet))
			continue;
		forward(&to->port, frame, &packet);
		settings = settings_of(&to->port);
		if (link_duplicates(&settings, &world.dice))
			forward(&to->port, frame, &packet);
	}
}

uint64_t link_run(void)
{
	uint64_t next = NEVER;

	for (unsigned int i = 0; i < world.node_count; i++) {
		struct port *port = &world.nodes[i]->port;

		while (first_due(&port->outgoing) <= world.now) {
			struct frame *frame = list_pop(&port->outgoing, struct frame, link);

			port->queued--;
			cross_switch(world.nodes[i], frame);
			free(frame);
		}
		next = min(next, first_due(&port->outgoing));
	}
	return next;
}
