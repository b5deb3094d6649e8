// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/core/background_thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include <xroce/threads.h>

#include "client/explain.h"
#include "client/verbs/core/lock.h"

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
/* The threads that should run, and the process that they belong to. */
static struct list wanted = LIST_EMPTY_HEAD(wanted);
static _Atomic pid_t owner;
/*
 * A child that was forked while its parent had optional threads starts none. Another thread may
 * have held a lock that a new thread needs, as that of GCC 12's AddressSanitizer.
 */
static bool has_optional_threads, forked_from_threads;
static pthread_key_t starter_key;
static bool has_starter_key;
/* This thread holds threads_lock, from background_threads_suspend() to background_threads_resume().
 */
static THREAD_LOCAL bool has_suspended;

static void *run_thread(void *argument)
{
	struct background_thread *thread = argument;

	pthread_setname_np(pthread_self(), thread->ops->name);
	thread->tid = (pid_t)syscall(SYS_gettid);
	thread->ops->run(thread);
	return NULL;
}

static int create_thread(struct background_thread *thread)
{
	int err;

	thread->tid = 0;
	err = library_start_thread(&thread->thread, run_thread, thread);
	thread->running = !err;
	/* A thread that is starting takes locks, which a fork just then would leave held. */
	for (unsigned int tries = 0; thread->running && !thread->tid;)
		lock_back_off(tries++);
	return err;
}

/*
 * Also waits until the thread's id is gone: for a moment after the join, unshare() would still see
 * a process with several threads.
 */
static void end_thread(struct background_thread *thread)
{
	int cancel_state;

	/* A process's last thread runs the exit handlers, and so may be asked to end itself. */
	if (!thread->running || pthread_equal(thread->thread, pthread_self()))
		return;
	thread->stopping = true;
	if (thread->ops->interrupt)
		thread->ops->interrupt(thread);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_join(thread->thread, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	for (unsigned int tries = 0; tries < 1000 && !syscall(SYS_tgkill, owner, thread->tid, 0);)
		lock_back_off(tries++);
	thread->running = false;
	thread->stopping = false;
}

/*
 * Checks the pid, since a child of clone or vfork has run no fork handler and still sees its
 * parent's list of threads.
 */
void background_threads_suspend(void)
{
	const int saved = errno;

	if (!owner || owner != getpid())
		return;
	pthread_mutex_lock(&threads_lock);
	has_suspended = true;
	list_for_each(struct background_thread, thread, &wanted, link)
		end_thread(thread);
	errno = saved;
}

void background_threads_resume(void)
{
	const int saved = errno;

	if (!has_suspended)
		return;
	has_suspended = false;
	list_for_each(struct background_thread, thread, &wanted, link) {
		const int err = create_thread(thread);

		if (err && !thread->ops->is_optional)
			explain("cannot restart the thread %s after a change of namespace (%s), so this process's reports may be late or missing",
				thread->ops->name, strerror(err));
	}
	pthread_mutex_unlock(&threads_lock);
	errno = saved;
}

static void starter_exits(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&threads_lock);
	list_for_each(struct background_thread, thread, &wanted, link) {
		if (thread->ops->is_optional && pthread_equal(thread->starter, pthread_self())) {
			end_thread(thread);
			list_remove(&thread->link);
		}
	}
	pthread_mutex_unlock(&threads_lock);
}

static void forget_in_child(void)
{
	pthread_mutex_init(&threads_lock, NULL);
	list_init(&wanted);
	forked_from_threads |= has_optional_threads;
	owner = 0;
}

static void register_fork_handler(void)
{
	library_on_fork(NULL, NULL, forget_in_child);
}

/*
 * Threads are started under locks that the fork handlers take. Before glibc 2.36 pthread_atfork
 * waits for a fork to end, so calling it then could deadlock, and this constructor calls it
 * beforehand.
 */
__attribute__((constructor)) static void watch_forks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_fork_handler);
}

static bool allow_optional_thread(void)
{
	if (!has_starter_key)
		has_starter_key = !pthread_key_create(&starter_key, starter_exits);
	if (!has_starter_key || forked_from_threads || pthread_setspecific(starter_key, &wanted))
		return false;
	has_optional_threads = true;
	return true;
}

int background_thread_start(struct background_thread *thread,
			    const struct background_thread_ops *ops)
{
	const int saved = errno;
	int err = 0;

	watch_forks();
	pthread_mutex_lock(&threads_lock);
	if (!list_linked(&thread->link) && (!ops->is_optional || allow_optional_thread())) {
		owner = getpid();
		thread->ops = ops;
		thread->starter = pthread_self();
		list_append(&wanted, &thread->link);
		err = create_thread(thread);
	}
	pthread_mutex_unlock(&threads_lock);
	errno = saved;
	return err;
}

void background_thread_stop(struct background_thread *thread)
{
	pthread_mutex_lock(&threads_lock);
	end_thread(thread);
	list_remove(&thread->link);
	pthread_mutex_unlock(&threads_lock);
}

/* False only for a thread that is known to have ended, or to be the library's own. */
static bool is_program_thread(int tasks, const char *id)
{
	char path[NAME_MAX + sizeof("/stat")], line[64] = "";
	const char *name_end;
	int fd;

	if (id[0] == '.')
		return false;
	snprintf(path, sizeof(path), "%s/stat", id);
	fd = (int)syscall(SYS_openat, tasks, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno != ENOENT && errno != ESRCH;
	syscall(SYS_read, fd, line, sizeof(line) - 1);
	library_close(fd);
	name_end = strrchr(line, ')');
	return name_end && name_end[2] != 'Z' && !xr_is_library_thread(line);
}

/* Uses system calls, since opendir would allocate, and sanitizers would watch its descriptor. */
unsigned int count_program_threads(void)
{
	const int tasks =
		(int)syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[4096];
	unsigned int count = 0;
	long length;

	while ((length = syscall(SYS_getdents64, tasks, entries, sizeof(entries))) > 0) {
		const struct dirent64 *entry;

		for (long at = 0; at < length; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(entries + at);
			count += is_program_thread(tasks, entry->d_name);
		}
	}
	library_close(tasks);
	return length ? UINT_MAX : count;
}
