// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Waits for a lock whose holder may not be running. */
#include "client/verbs/core/lock.h"

#include <sched.h>
#include <time.h>

enum {
	SPINS = 256,
	YIELDS = 64,
	MAX_SLEEPS_FOR_OTHERS = 64,
};

static void sleep_briefly(void)
{
	static const struct timespec length = { .tv_nsec = 20000 };

	syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &length, NULL);
}

void lock_wait(struct lock *lock)
{
	lock->waiters++;
	for (unsigned int tries = 0;; tries++) {
		if (!atomic_load_explicit(&lock->held, memory_order_relaxed) &&
		    !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire))
			break;
		/* Only sleeping lets a holder of lower real-time priority run. */
		if (tries >= SPINS + YIELDS)
			sleep_briefly();
		else if (tries >= SPINS)
			sched_yield();
	}
	lock->waiters--;
}

void lock_take_last(struct lock *lock)
{
	for (unsigned int sleeps = 0; lock->waiters && sleeps < MAX_SLEEPS_FOR_OTHERS; sleeps++)
		sleep_briefly();
	lock_take(lock);
}
