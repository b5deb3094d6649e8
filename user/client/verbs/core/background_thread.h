/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The library's own threads, which give way to the program: they stop while it changes its
 * namespaces, and keep no process alive.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_BACKGROUND_THREAD_H
#define XROCE_CLIENT_VERBS_CORE_BACKGROUND_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/list.h"

struct background_thread;

struct background_thread_ops {
	const char *name; /* From <xroce/threads.h>. */
	/* Returns once `stopping` is set. It may be called again afterwards, in a new thread. */
	void (*run)(struct background_thread *thread);
	/* Makes `run` look at `stopping`. NULL if `run` looks often enough by itself. */
	void (*interrupt)(struct background_thread *thread);
	/*
	 * An optional thread only makes xroce faster, and ends with the thread that started it. Any
	 * other `run` must return once count_program_threads() gives 0.
	 */
	bool is_optional;
};

/* All zeroes until background_thread_start(). */
struct background_thread {
	atomic_bool stopping;
	const struct background_thread_ops *ops;
	bool running;
	_Atomic pid_t tid;
	pthread_t thread;
	pthread_t starter;
	struct list link;
};

/* Does nothing if the thread has been started. Returns 0, or pthread_create's errno. */
int background_thread_start(struct background_thread *thread,
			    const struct background_thread_ops *ops);
void background_thread_stop(struct background_thread *thread);

/*
 * Stop and restart all of these threads around unshare() or setns(), which Linux may refuse to a
 * process with several threads.
 */
void background_threads_suspend(void);
void background_threads_resume(void);

/* Counts the live threads that are not the library's. Returns UINT_MAX without /proc. */
unsigned int count_program_threads(void);

#endif
