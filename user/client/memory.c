// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/memory.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>

#include "client/explain.h"
#include "client/library.h"
#include "client/memory_writer.h"
#include "client/ptracer.h"
#include "client/valgrind.h"
#include "os/newer_linux.h"

/* Above the descriptor numbers that programs and shell scripts pick for themselves. */
#define PROC_MEM_FD_FLOOR 997
/* The most that one madvise call populates, while it holds the process's mmap_lock. */
#define POPULATE_STEP ((size_t)2 << 20)

static int proc_mem = -1;
static struct stat proc_mem_status;

static uint64_t *guard;
static uint64_t token;

/* gVisor's file is read-only. */
static int open_memory(void)
{
	const int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC);

	if (fd >= 0 || errno != EACCES)
		return fd;
	return (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
}

/* The program may have closed the descriptor, and opened something else under its number. */
static bool proc_mem_is_open(void)
{
	struct stat status;

	return proc_mem >= 0 && !fstat(proc_mem, &status) &&
	       status.st_dev == proc_mem_status.st_dev && status.st_ino == proc_mem_status.st_ino;
}

static void reopen_proc_mem(void)
{
	int saved = errno;
	int fd;

	if (proc_mem_is_open())
		library_close(proc_mem);
	fd = open_memory();
	proc_mem = fd < 0 ? -1 : (int)syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, PROC_MEM_FD_FLOOR);
	if (proc_mem < 0)
		proc_mem = fd;
	else
		library_close(fd);
	if (proc_mem >= 0)
		fstat(proc_mem, &proc_mem_status);
	errno = saved;
}

/* The inherited descriptor leads to the parent's memory. */
static void reopen_in_child(void)
{
	if (proc_mem >= 0)
		reopen_proc_mem();
}

/*
 * Under `xroce run`, /proc/self/mem is opened at once, before the program can drop its rights.
 * Loaded into every program, through /etc/ld.so.preload, the library opens nothing until RDMA is
 * used.
 */
static void set_up(void)
{
	const char *preloaded = secure_getenv("LD_PRELOAD");

	if (preloaded && strstr(preloaded, "libxroce"))
		reopen_proc_mem();
	library_on_fork(NULL, NULL, reopen_in_child);
}

/* Another library's constructor may open a device before this one has run. */
__attribute__((constructor)) static void memory_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
}

/*
 * The files in /proc of a process that is not dumpable, as after setuid, belong to root. So it is
 * made dumpable for this one open, and keeps the descriptor: see docs/security.md.
 */
static void reopen_if_closed(void)
{
	if (proc_mem_is_open())
		return;
	reopen_proc_mem();
	if (proc_mem >= 0 || prctl(PR_GET_DUMPABLE) == 1 || prctl(PR_SET_DUMPABLE, 1L))
		return;
	reopen_proc_mem();
	prctl(PR_SET_DUMPABLE, 0L);
}

/*
 * The engine starts each process_vm copy with this guard page, so the copy fails once exec has
 * replaced the address space. The address is random even where the kernel's are not, as under a
 * debugger. It lies a little below the libraries, where sanitizers allow mappings.
 */
static void place_guard(void)
{
	uintptr_t size = getpagesize();
	uintptr_t near = (uintptr_t)&guard;
	uint64_t random[2];
	void *page;

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return;
	page = mmap((void *)((near - random[0] % (near / 1024)) & -size), size,
		    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return;
	guard = page;
	token = random[1];
	*guard = token;
}

/*
 * /proc/self/maps is empty once the main thread has ended, so another thread's file is used then.
 */
static int open_mappings(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char first;

	if (fd >= 0 && syscall(SYS_read, fd, &first, 1) == 1)
		return fd;
	library_close(fd);
	return (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
}

/* Without /proc there is only the fast copy, which needs no list of mappings. */
static int share_mappings(struct xr_connection *connection, const char *verb)
{
	const struct xr_request request = { .op = XR_OP_SHARE_MAPPINGS };
	struct xr_reply reply;
	int fd = open_mappings();
	int err;

	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0)
		return refuse(verb, errno, "cannot open /proc/self/maps: %s", strerror(errno));
	err = -xr_call(connection, &request, fd, &reply, NULL);
	library_close(fd);
	return err ? refuse(verb, err, "%s", reply.why) : 0;
}

int memory_share(struct xr_connection *connection, const char *verb, bool *fast_copy)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct xr_request request = { .op = XR_OP_SHARE_MEMORY };
	struct xr_reply reply;
	int writer, err;

	memory_start();
	reopen_if_closed();
	pthread_once(&once, place_guard);
	request.memory.guard = (uintptr_t)guard;
	request.memory.token = token;
	if (connection->listener)
		ptracer_allow(connection->listener);
	err = -xr_call(connection, &request, proc_mem, &reply, &writer);
	if (err)
		return refuse(verb, err, "%s", reply.why);
	err = writer < 0 ? 0 : memory_writer_start(writer);
	if (err)
		return refuse(verb, err, "cannot start a thread: %s", strerror(err));
	*fast_copy = reply.memory.fast_copy;
	return share_mappings(connection, verb);
}

void memory_mark_written(uint64_t addr, uint64_t length)
{
	(void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(addr, length);
}

bool memory_find_mapping(uint64_t addr, struct vma *vma)
{
	const int maps =
		(int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	const int err = vma_find_by_ioctl(maps, addr, vma);
	const bool found = !err || (err != -ENOENT && vma_find_in_text(maps, addr, vma));

	library_close(maps);
	return found;
}

/* Returns msync's errno, or 0. valgrind would take the call for a read of the whole range. */
static int probe_with_msync(uint64_t addr, uint64_t length, int flags)
{
	int err;

	VALGRIND_DISABLE_ERROR_REPORTING;
	err = syscall(SYS_msync, addr, length, flags) ? errno : 0;
	VALGRIND_ENABLE_ERROR_REPORTING;
	return err;
}

/* Linux's MS_INVALIDATE does nothing but refuse locked pages. */
bool memory_is_locked(uint64_t addr, uint64_t length)
{
	return probe_with_msync(addr, length, MS_INVALIDATE) == EBUSY;
}

bool memory_has_hole(uint64_t addr, uint64_t length)
{
	return probe_with_msync(addr, length, MS_ASYNC) == ENOMEM;
}

bool memory_copy_safely(uint64_t to, uint64_t from, size_t length)
{
	const struct iovec target = { (void *)to, length }, source = { (void *)from, length };

	return syscall(SYS_process_vm_readv, syscall(SYS_gettid), &target, 1L, &source, 1L, 0L) ==
	       (long)length;
}

/*
 * For a kernel without MADV_POPULATE_*. These futex calls read a word, or add 0 to it atomically,
 * and report a fault where the access itself would raise a signal.
 */
static int touch_pages(uint64_t at, uint64_t end, bool write)
{
	const long add_nothing = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 1234);
	uint32_t unused = 0;

	for (; at < end; at += getpagesize()) {
		const long result = write ? syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0L,
						    0L, at, add_nothing)
					  : syscall(SYS_futex, at, FUTEX_CMP_REQUEUE_PRIVATE, 0L,
						    0L, &unused, 0L);

		if (result < 0 && errno == EFAULT)
			return memory_has_hole(at, 1) ? ENOMEM : EINVAL;
	}
	return 0;
}

/* Tries a page of the stack, since gVisor accepts any advice for an empty range. */
static bool can_populate(void)
{
	const uintptr_t page = (uintptr_t)__builtin_frame_address(0) & -(uintptr_t)getpagesize();

	return !syscall(SYS_madvise, page, 1L, MADV_POPULATE_READ);
}

/*
 * madvise holds the process's mmap_lock until it returns. Once another thread waits for that lock
 * to map something, the engine's copies wait behind it, and with them every other client.
 */
int memory_populate(uint64_t addr, uint64_t length, bool write)
{
	const uint64_t end = addr + length;
	uint64_t at = addr & -(uint64_t)getpagesize();

	while (length && at < end) {
		const uint64_t size = end - at < POPULATE_STEP ? end - at : POPULATE_STEP;
		const int advice = write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
		const int err = syscall(SYS_madvise, at, size, advice) ? errno : 0;

		if (!err)
			at += size;
		else if (err != EINTR)
			return can_populate() ? err : touch_pages(at, end, write);
	}
	return 0;
}
