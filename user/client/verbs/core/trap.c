// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/core/trap.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include <xroce/threads.h>

#include "client/library.h"

/* Linux 5.19 added write protection of shared memory. With older headers, the engine polls. */
#ifdef UFFD_FEATURE_WP_HUGETLBFS_SHMEM

static struct uffdio_range registers_of(const struct trap *trap)
{
	return (struct uffdio_range){ (uintptr_t)trap->ready->registers,
				      sizeof(trap->ready->registers) };
}

/*
 * UFFD_USER_MODE_ONLY needs no privilege. Registering fails if a page is larger than the doorbell
 * registers' area.
 */
static bool open_userfaultfd(struct trap *trap)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_WP_HUGETLBFS_SHMEM };
	struct uffdio_register watch = { registers_of(trap), UFFDIO_REGISTER_MODE_WP, 0 };

	trap->fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
	return trap->fd >= 0 && !ioctl(trap->fd, UFFDIO_API, &api) &&
	       !ioctl(trap->fd, UFFDIO_REGISTER, &watch);
}

/* Removing the write protection also wakes the threads that have faulted on a register. */
static bool protect(const struct trap *trap, bool on)
{
	struct uffdio_writeprotect change = { registers_of(trap),
					      on ? UFFDIO_WRITEPROTECT_MODE_WP : 0 };

	return !ioctl(trap->fd, UFFDIO_WRITEPROTECT, &change);
}

#else

static bool open_userfaultfd(struct trap *trap)
{
	trap->fd = -1;
	return false;
}

static bool protect(const struct trap *trap, bool on)
{
	(void)trap;
	return !on;
}

#endif

static void catch_doorbells(struct background_thread *thread)
{
	struct trap *trap = container_of(thread, struct trap, thread);
	_Atomic uint32_t *state = &trap->ready->trap;
	bool working = true;

	while (working && !thread->stopping) {
		const uint32_t seen = *state;
		struct uffd_msg fault;

		if (seen != XR_TRAP_WANTED) {
			syscall(SYS_futex, state, FUTEX_WAIT, seen, NULL, NULL, 0);
			continue;
		}
		working = protect(trap, true);
		if (working && !thread->stopping) {
			*state = XR_TRAP_SET;
			working = syscall(SYS_read, trap->fd, &fault, sizeof(fault)) > 0 ||
				  errno == EINTR;
		}
		*state = XR_TRAP_OFF;
		protect(trap, false);
		xr_doorbell(trap->connection);
	}
}

/* The thread may be waiting on the futex or for a fault, so wake it and store to a register. */
static void interrupt(struct background_thread *thread)
{
	struct xr_ready_list *ready = container_of(thread, struct trap, thread)->ready;

	ready->trap = XR_TRAP_WANTED;
	syscall(SYS_futex, &ready->trap, FUTEX_WAKE, 1, NULL, NULL, 0);
	atomic_fetch_or((_Atomic uint64_t *)ready->registers, 1);
}

void trap_start(struct trap *trap, struct xr_ready_list *ready,
		const struct xr_connection *connection)
{
	static const struct background_thread_ops ops = { XR_DOORBELL_THREAD, catch_doorbells,
							  interrupt, .is_optional = true };
	const int saved = errno;

	if (!trap->ready) {
		trap->ready = ready;
		trap->connection = connection;
		if (!open_userfaultfd(trap)) {
			library_close(trap->fd);
			trap->fd = -1;
		}
	}
	if (trap->fd >= 0)
		background_thread_start(&trap->thread, &ops);
	errno = saved;
}

void trap_close(struct trap *trap)
{
	if (trap->ready)
		library_close(trap->fd);
	*trap = (struct trap){ 0 };
}
