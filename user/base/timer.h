/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Timers in an intrusive pairing heap: arming allocates nothing. Zeroed ones are idle. */
#ifndef XROCE_BASE_TIMER_H
#define XROCE_BASE_TIMER_H

#include <stdbool.h>
#include <stdint.h>

struct timer {
	void (*fire)(struct timer *timer);
	uint64_t deadline;
	/* The heap's order. Postponing leaves it alone, since most timers never fire. */
	uint64_t position;
	struct timer *child;
	struct timer *sibling;
	struct timer **link; /* What points here; NULL while idle. */
};

struct timers {
	struct timer *root;
};

static inline bool timer_armed(const struct timer *timer)
{
	return timer->link;
}

void timer_arm(struct timers *timers, struct timer *timer, uint64_t deadline,
	       void (*fire)(struct timer *timer));
void timer_cancel(struct timers *timers, struct timer *timer);

/* An armed timer keeps its deadline, and an idle one stays idle. */
static inline void timer_move(struct timers *from, struct timers *to, struct timer *timer)
{
	if (!timer_armed(timer))
		return;
	timer_cancel(from, timer);
	timer_arm(to, timer, timer->deadline, timer->fire);
}

/* No timer fires before this time, which is NEVER when none is armed. */
uint64_t timers_next(const struct timers *timers);
/* A timer is idle again by the time it fires. */
void timers_run(struct timers *timers, uint64_t now);

#endif
