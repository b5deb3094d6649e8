// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/datapath/handover.h"

#include <sys/mman.h>

#include "wire/packet.h"

enum {
	SLOTS = 1024,
	BATCH = 64
};

struct parcel {
	_Alignas(XR_CACHE_LINE) uint8_t frame[MAX_FRAME];
	unsigned int device;
	uint32_t length;
	bool looped;
	struct party sender;
};

struct handover {
	_Alignas(XR_CACHE_LINE) _Atomic uint32_t tail;
	_Alignas(XR_CACHE_LINE) uint32_t head_seen;
	_Alignas(XR_CACHE_LINE) _Atomic uint32_t head;
	struct parcel parcels[SLOTS];
};

int handover_create(struct worker *worker)
{
	for (unsigned int from = 0; from < worker->daemon->options.workers; from++) {
		void *ring;

		if (from == worker->index)
			continue;
		ring = mmap(NULL, sizeof(struct handover), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (ring == MAP_FAILED)
			return -errno;
		worker->inbox[from] = ring;
	}
	return 0;
}

void handover_send(struct worker *from, unsigned int to, const struct arrival *arrival)
{
	struct handover *ring = from->daemon->workers[to]->inbox[from->index];
	uint32_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
	struct parcel *parcel = &ring->parcels[tail % SLOTS];

	if (tail - ring->head_seen == SLOTS)
		ring->head_seen = atomic_load_explicit(&ring->head, memory_order_acquire);
	if (tail - ring->head_seen == SLOTS) {
		arrival->device->counters.drop_rx_ring_full++;
		return;
	}
	memcpy(parcel->frame, arrival->frame, arrival->length);
	parcel->device = arrival->device->index;
	parcel->length = arrival->length;
	parcel->looped = arrival->looped;
	parcel->sender = arrival->sender;
	atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
	from->handed_to |= 1U << to;
}

void handover_wake(struct worker *from)
{
	/* Pairs with the sleeper, which sets `asleep` and then looks at the tails. */
	atomic_thread_fence(memory_order_seq_cst);
	for (; from->handed_to; from->handed_to &= from->handed_to - 1) {
		struct worker *to = from->daemon->workers[__builtin_ctz(from->handed_to)];

		if (atomic_load(&to->asleep))
			eventfd_signal(to->bell);
	}
}

static uint32_t waiting_in(const struct handover *ring)
{
	if (!ring)
		return 0;
	return atomic_load(&ring->tail) - atomic_load_explicit(&ring->head, memory_order_relaxed);
}

bool handover_is_pending(const struct worker *worker)
{
	for (unsigned int from = 0; from < worker->daemon->options.workers; from++)
		if (waiting_in(worker->inbox[from]))
			return true;
	return false;
}

static void take(struct worker *worker, struct handover *ring, uint32_t waiting)
{
	uint32_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	struct arrival arrivals[BATCH];
	unsigned int count = 0;

	for (uint32_t i = 0; i < waiting; i++) {
		struct parcel *parcel = &ring->parcels[head++ % SLOTS];
		struct device *device = worker_core(worker)->devices[parcel->device];

		if (device)
			arrivals[count++] = (struct arrival){ .device = device,
							      .frame = parcel->frame,
							      .length = parcel->length,
							      .looped = parcel->looped,
							      .handed_over = true,
							      .sender = parcel->sender };
	}
	engine_receive(worker->engine, arrivals, count);
	atomic_store_explicit(&ring->head, head, memory_order_release);
}

bool handover_receive(struct worker *worker)
{
	bool found = false;

	for (unsigned int from = 0; from < worker->daemon->options.workers; from++) {
		uint32_t waiting = least(waiting_in(worker->inbox[from]), BATCH);

		if (waiting)
			take(worker, worker->inbox[from], waiting);
		found |= waiting != 0;
	}
	return found;
}
