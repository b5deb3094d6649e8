// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "sim/load.h"

#define POLL_INTERVAL (20 * MICROSECOND)
#define POLL_COST (MICROSECOND / 2) /* For each stream, which keeps a test of thousands quick. */

enum {
	PERIOD = 4096,
	RING = 32,
};

void stream_open(struct stream *stream, struct app *from, struct app *to,
		 struct stream_options options)
{
	*stream = (struct stream){ .options = options };
	stream->local = mr_new(from, options.length, .period = PERIOD);
	stream->remote = mr_new(to, options.length, .period = PERIOD);
	stream->qp = qp_new(from, .type = options.type, .depth = options.depth, .selective = true);
	stream->peer = qp_new(to, .type = options.type, .depth = 1);
	qp_pair(stream->qp, stream->peer);
}

static void top_up(struct stream *stream)
{
	const struct stream_options *options = &stream->options;
	struct xr_cqe cqe;

	while (cq_poll(stream->qp->send_cq, &cqe)) {
		check_equal(cqe.status, IBV_WC_SUCCESS);
		stream->completed = cqe.wr_id;
	}
	while (stream->posted - stream->completed < options->depth) {
		bool signalled = ++stream->posted % options->signal_every == 0;

		post(stream->qp, options->opcode, .wr_id = stream->posted, .remote = stream->remote,
		     .sge = sge_of(stream->local, 0, options->length),
		     .flags = signalled ? IBV_SEND_SIGNALED : 0);
	}
}

void streams_fill(struct stream *streams, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		top_up(&streams[i]);
}

uint64_t stream_bytes(const struct stream *stream)
{
	return stream->local->buffer->written + stream->remote->buffer->written;
}

double streams_run(struct stream *streams, unsigned int count, uint64_t duration)
{
	uint64_t start = world.now, total = 0;

	for (unsigned int i = 0; i < count; i++)
		streams[i].placed = stream_bytes(&streams[i]);
	while (world.now - start < duration) {
		streams_fill(streams, count);
		world_run(max(POLL_INTERVAL, count * POLL_COST));
	}
	for (unsigned int i = 0; i < count; i++)
		total += streams[i].placed = stream_bytes(&streams[i]) - streams[i].placed;
	return (double)total * SECOND / (double)(world.now - start);
}

double streams_fairness(const struct stream *streams, unsigned int count)
{
	double sum = 0, squares = 0;

	for (unsigned int i = 0; i < count; i++) {
		sum += (double)streams[i].placed;
		squares += (double)streams[i].placed * (double)streams[i].placed;
	}
	return sum * sum / (count * squares);
}

struct node *paced_node(uint64_t frame_time)
{
	struct node *node = node_new();

	node->port.frame_time = frame_time;
	node->port.ring = RING;
	return node;
}
