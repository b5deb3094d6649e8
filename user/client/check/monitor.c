// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/check/monitor.h"

#include <xroce/threads.h>

#include "client/check/accesses.h"
#include "client/check/leaks.h"
#include "client/check/sweep/journal.h"
#include "client/verbs/core/background_thread.h"

enum {
	BUSY_INTERVAL_MS = 2,
	IDLE_INTERVAL_MS = 20,
	/* Time for another thread to acknowledge, on a busy machine. */
	PATIENCE_MS = 5000,
	CENSUS_INTERVAL_MS = 1000,
};

/* A destroy that may be waiting for events to be acknowledged. */
struct wait {
	struct list link;
	const char *verb;
	const struct stack *stack;
	unsigned int milliseconds; /* Counted by the monitor thread, so a breakpoint adds none. */
	unsigned int depth;
};

static struct list waits = LIST_EMPTY_HEAD(waits);
static THREAD_LOCAL struct wait own_wait;
static struct background_thread monitor;

void check_wait_begins(const char *verb)
{
	if (!checker_enter())
		return;
	if (!own_wait.depth++) {
		own_wait = (struct wait){ .verb = verb, .stack = stack_capture(), .depth = 1 };
		list_prepend(&waits, &own_wait.link);
	}
	monitor_start();
	checker_leave();
}

void check_wait_ends(const char *verb)
{
	(void)verb;
	if (!checker_enter())
		return;
	if (!--own_wait.depth)
		list_remove(&own_wait.link);
	checker_leave();
}

/* Returns how many destroy calls have waited too long. */
static unsigned int age_waits(unsigned int milliseconds)
{
	unsigned int overdue = 0;

	list_for_each(struct wait, wait, &waits, link) {
		wait->milliseconds += milliseconds;
		if (wait->milliseconds < PATIENCE_MS)
			continue;
		overdue++;
		finding_stack(
			finding_new(XR_FINDING_UNACKNOWLEDGED_EVENTS, wait->stack, NULL,
				    "%s has waited %d s for the object's events to be acknowledged",
				    wait->verb, PATIENCE_MS / 1000),
			"waiting", wait->stack);
	}
	return overdue;
}

static void list_objects_for_sweep(void)
{
	struct xr_journal_page *page = journal.page;

	if (!page || !page->list_objects)
		return;
	checker_enter();
	list_for_each(struct checked_context, each, &checked_contexts, link)
		leaks_note(each, "while the process went on");
	checker_leave();
	page->list_objects = false;
}

static void run(struct background_thread *thread)
{
	unsigned int interval = IDLE_INTERVAL_MS, since_census = 0;

	while (!thread->stopping) {
		unsigned int overdue;

		syscall(SYS_ppoll, NULL, 0, &(struct timespec){ .tv_nsec = interval * 1000000L },
			NULL, 0);
		since_census += interval;
		checker_enter();
		overdue = age_waits(interval);
		interval = accesses_read() ? BUSY_INTERVAL_MS : IDLE_INTERVAL_MS;
		checker_leave();
		/* No thread is left that could acknowledge anything. */
		if (overdue && count_program_threads() <= overdue &&
		    (findings_settle() || journal.is_on)) {
			fflush(NULL);
			syscall(SYS_exit_group, XR_FINDINGS_STATUS);
		}
		list_objects_for_sweep();
		if (since_census < CENSUS_INTERVAL_MS)
			continue;
		since_census = 0;
		if (!count_program_threads())
			return;
	}
}

void monitor_start(void)
{
	static const struct background_thread_ops ops = { .name = XR_CHECK_THREAD, .run = run };

	/*
	 * The caller holds the checker's lock. background_thread_start() would wait for an
	 * unshare() that is waiting for the monitor, which needs that lock. So it is called only
	 * once.
	 */
	if (!monitor.ops)
		background_thread_start(&monitor, &ops);
}

void monitor_stop(void)
{
	background_thread_stop(&monitor);
}

void monitor_forget(void)
{
	monitor = (struct background_thread){ 0 };
	list_init(&waits);
}
