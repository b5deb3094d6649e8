// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/state/idle.h"

#include <sys/prctl.h>

#include "daemon/state/daemon.h"

/* The first three are for a machine on which a system call takes about FAST_CALL. */
#define SPIN_TIME (300 * MICROSECOND)
#define LONG_YIELD (100 * MICROSECOND)
#define LOST_SLICE (500 * MICROSECOND)
#define MOVE_INTERVAL (2 * MILLISECOND)
#define STRIKE_WINDOW (5 * MILLISECOND)
#define CONTEST_TIME (20 * MILLISECOND)
#define SHORT_SLICE (100 * MICROSECOND)

enum {
	FAST_CALL = 200, /* In nanoseconds. */
	MAX_SLOWNESS = 16,
	STRIKES = 2,
	MAX_DOUBLINGS = 5
};

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
struct schedule {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime;
	uint64_t deadline;
	uint64_t period;
};

/* Under emulation a yield to a willing neighbour takes as long as a lost slice does elsewhere. */
static unsigned int measure_slowness(void)
{
	uint64_t quickest = UINT64_MAX;

	for (int i = 0; i < 64; i++) {
		uint64_t start = clock_now(CLOCK_MONOTONIC);

		getppid();
		quickest = least(quickest, clock_now(CLOCK_MONOTONIC) - start);
	}
	return least(most(quickest / FAST_CALL, 1), MAX_SLOWNESS);
}

void waiting_init(struct waiting *waiting, bool dedicated)
{
	*waiting = (struct waiting){ .dedicated = dedicated, .slowness = measure_slowness() };
	prctl(PR_SET_TIMERSLACK, MICROSECOND);
}

/* From Linux 6.12, a thread with a shorter slice takes the core as it wakes. It needs no privilege.
 */
static void set_short_slice(struct waiting *waiting, bool wanted)
{
	struct schedule schedule = { 0 };

	if (waiting->short_slice == wanted)
		return;
	waiting->short_slice = wanted;
	if (syscall(SYS_sched_getattr, 0, &schedule, sizeof(schedule), 0) ||
	    schedule.policy != SCHED_OTHER)
		return;
	schedule.runtime = wanted ? SHORT_SLICE : 0;
	syscall(SYS_sched_setattr, 0, &schedule, 0);
}

/* To the scheduler all threads that spin look alike, so it will not part two that have real work.
 */
static void move_to_another_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t allowed, others;

	if (cpu < 0 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	others = allowed;
	CPU_CLR(cpu, &others);
	if (CPU_COUNT(&others) && !sched_setaffinity(0, sizeof(others), &others))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

/* Beside a thread that never yields, each yield costs a slice, while a sleeper is woken at once. */
static void strike(struct waiting *waiting, uint64_t now)
{
	uint64_t since = most(waiting->struck_at, waiting->contested_until);

	waiting->strikes = waiting->yielded_at < since + STRIKE_WINDOW ? waiting->strikes + 1 : 1;
	waiting->struck_at = now;
	if (waiting->strikes >= STRIKES)
		waiting->contested_until =
			now + (CONTEST_TIME << least(waiting->strikes - STRIKES, MAX_DOUBLINGS));
}

/* Looks at what the last yield kept waiting. */
static void learn(struct waiting *waiting, bool busy, uint64_t now)
{
	uint64_t away = waiting->yielded_at ? now - waiting->yielded_at : 0;

	if (waiting->backlog) {
		waiting->contested_until = 0;
		if (away > LONG_YIELD * waiting->slowness &&
		    now - waiting->moved_at > MOVE_INTERVAL) {
			move_to_another_cpu();
			waiting->moved_at = now;
		}
	} else if (busy && away > LOST_SLICE * waiting->slowness) {
		strike(waiting, now);
	}
	waiting->backlog = false;
	waiting->yielded_at = 0;
}

bool waiting_round(struct waiting *waiting, bool busy, uint64_t now)
{
	bool contested;

	if (waiting->dedicated)
		return false;
	learn(waiting, busy, now);
	if (busy) {
		waiting->busy_at = now;
		return false;
	}
	contested = now < waiting->contested_until;
	set_short_slice(waiting, contested);
	if (contested || now - waiting->busy_at > SPIN_TIME * waiting->slowness)
		return true;
	sched_yield();
	waiting->yielded_at = now;
	return false;
}
