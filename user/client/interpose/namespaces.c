// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Linux refuses some changes of namespace to a process that has several threads, so the library's
 * threads stop for those. They keep running for the others: after unshare(CLONE_NEWPID), for one,
 * no thread could be started again.
 */
#include <sched.h>

#include "client/interpose/wrapper.h"
#include "client/verbs/core/background_thread.h"

WRAPPER(int, unshare, (int flags))
{
	const typeof(&wrap_unshare) next = NEXT(unshare);
	int result;

	if (flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM))
		background_threads_suspend();
	result = next(flags);
	background_threads_resume();
	return result;
}

/* A type of 0 accepts a namespace of any type. */
WRAPPER(int, setns, (int fd, int type))
{
	const typeof(&wrap_setns) next = NEXT(setns);
	int result;

	if (!type ||
	    (type & ~(CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWUTS)))
		background_threads_suspend();
	result = next(fd, type);
	background_threads_resume();
	return result;
}
