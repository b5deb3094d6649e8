// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/copier/thread.h"

#include <linux/futex.h>
#include <sched.h>

#include <xroce/threads.h>

#include "client/verbs/copier/copier.h"
#include "os/clock.h"

/* After its last copy the thread yields for this long, since more are likely to come. */
#define SPIN_TIME (100 * MICROSECOND)

/* Returns when the queue has been empty for a while, or the program's polls have taken over. */
static void copy_while_needed(struct context *context)
{
	const uint64_t spin_time = context->connection.flags & XR_ENGINE_RATIONED ? 0 : SPIN_TIME;
	struct copier *copier = &context->copier;
	uint64_t copied_at = clock_now(CLOCK_MONOTONIC);

	copier->polled = false;
	while (!copier->thread.stopping && !copier->polled) {
		if (copier_has_work(copier, copier->queue) && copier_run(context))
			copied_at = clock_now(CLOCK_MONOTONIC);
		else if (clock_now(CLOCK_MONOTONIC) - copied_at >= spin_time)
			return;
		else
			sched_yield();
	}
}

static struct context *context_of(struct background_thread *thread)
{
	return container_of(thread, struct context, copier.thread);
}

static void run(struct background_thread *thread)
{
	struct context *context = context_of(thread);
	struct copier *copier = &context->copier;
	_Atomic uint32_t *state = &copier->queue->thread;

	for (*state = XR_THREAD_ASLEEP; !thread->stopping; *state = XR_THREAD_ASLEEP) {
		/* A sleeping engine may have counted on this thread for the latest copies. */
		if (copier_has_work(copier, copier->queue))
			copier_run(context);
		syscall(SYS_futex, state, FUTEX_WAIT, XR_THREAD_ASLEEP, NULL, NULL, 0);
		copy_while_needed(context);
	}
	*state = XR_THREAD_NONE;
}

static void interrupt(struct background_thread *thread)
{
	_Atomic uint32_t *state = &context_of(thread)->copier.queue->thread;

	*state = XR_THREAD_AWAKE;
	syscall(SYS_futex, state, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void copy_thread_start(struct context *context)
{
	static const struct background_thread_ops ops = { XR_COPY_THREAD, run, interrupt,
							  .is_optional = true };

	if (context->copier.queue)
		background_thread_start(&context->copier.thread, &ops);
}
