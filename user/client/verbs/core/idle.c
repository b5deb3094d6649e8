// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/core/idle.h"

#include <linux/futex.h>
#include <sched.h>
#include <time.h>

/* In nanoseconds. */
#define LOST_SLICE 500000ULL
#define LOST_SLICE_WINDOW 20000000ULL
#define CONTENDED_TIME 20000000ULL
/* The program may also be waiting for what the engine does not know of, such as a socket. */
#define LONGEST_SLEEP 200000

enum {
	MIN_LOST_SLICES = 2,
	MIN_BACKLOG = 4,
	MAX_DOUBLINGS = 5
};

struct contention {
	uint64_t until;
	uint64_t lost_slice_at;
	unsigned int lost_slices;
};

static __thread struct contention contention __attribute__((tls_model("initial-exec")));

static uint64_t read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Each time that yielding is tried again and fails again, the sleeping goes on twice as long. */
static void count_lost_slice(uint64_t start, uint64_t end)
{
	unsigned int doublings;

	if (start > contention.lost_slice_at + LOST_SLICE_WINDOW &&
	    start > contention.until + LOST_SLICE_WINDOW)
		contention.lost_slices = 0;
	contention.lost_slice_at = end;
	if (++contention.lost_slices < MIN_LOST_SLICES)
		return;
	doublings = contention.lost_slices - MIN_LOST_SLICES;
	contention.until =
		end + (CONTENDED_TIME << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS));
}

static void sleep_briefly(struct object *object, uint32_t (*waiting)(struct object *object))
{
	struct xr_ready_list *ready = object->context->ready_list;
	const struct timespec timeout = { .tv_nsec = LONGEST_SLEEP };

	atomic_store(&ready->poller_asleep, 1);
	if (!waiting(object))
		syscall(SYS_futex, &ready->poller_asleep, FUTEX_WAIT, 1, &timeout, NULL, 0);
}

void idle_wait(struct object *object, uint32_t (*waiting)(struct object *object))
{
	const uint64_t start = read_clock();
	const int saved = errno;
	uint64_t end;

	if (start < contention.until || (object->context->connection.flags & XR_ENGINE_RATIONED)) {
		sleep_briefly(object, waiting);
		errno = saved;
		return;
	}
	sched_yield();
	end = read_clock();
	if (end - start <= LOST_SLICE)
		return;
	/* The slice was not lost if the engine spent it on this program's requests. */
	if (waiting(object) >= MIN_BACKLOG)
		contention.lost_slices = 0;
	else
		count_lost_slice(start, end);
}
