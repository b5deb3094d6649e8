// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Stops the library's threads around unshare and setns. Linux refuses some of these calls to a
 * process that has several threads. After others, an old thread would keep files and mounts open.
 */
#include <linux/nsfs.h>
#include <sched.h>

#include "client/interpose/wrapper.h"
#include "client/verbs/core/background_thread.h"

/* After CLONE_NEWPID no thread can start, so the threads then stop only if Linux demands it. */
static bool unshare_needs_new_threads(int flags)
{
	if (flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM))
		return true;
	return (flags & (CLONE_FILES | CLONE_FS | CLONE_NEWNS)) && !(flags & CLONE_NEWPID);
}

WRAPPER(int, unshare, (int flags))
{
	const typeof(&wrap_unshare) next = NEXT(unshare);
	int result;

	if (unshare_needs_new_threads(flags))
		background_threads_suspend();
	result = next(flags);
	background_threads_resume();
	return result;
}

/* With a type of 0, setns enters whatever namespace the descriptor names. */
static bool setns_needs_one_thread(int fd, int type)
{
	const int saved = errno;
	const long types = type ?: syscall(SYS_ioctl, fd, NS_GET_NSTYPE);

	errno = saved;
	return types &
	       ~(CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWUTS);
}

WRAPPER(int, setns, (int fd, int type))
{
	const typeof(&wrap_setns) next = NEXT(setns);
	int result;

	if (setns_needs_one_thread(fd, type))
		background_threads_suspend();
	result = next(fd, type);
	background_threads_resume();
	return result;
}
