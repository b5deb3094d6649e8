// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Splits a program's long memory calls into steps, once the engine copies to and from its memory.
 *
 * To unmap, lock or populate some GiB takes seconds, with the process's mmap_lock held. As soon as
 * another thread waits to map something, the engine's copies wait too, and the connections of every
 * other client time out. Between two steps the lock is free.
 */
#include <sys/mman.h>

#include "client/check_hooks.h"
#include "client/interpose/wrapper.h"
#include "client/memory.h"

/*
 * Only under a version that is not the default, so that calls bind to the wrapper but dlsym finds
 * the C library's function. UCX and Open MPI patch the code that dlsym gives them.
 */
#define WRAPS(wrapper, name) __asm__(".symver " #wrapper ", " #name "@" FIRST_LIBC_VERSION)

XR_EXPORT void *wrap_mmap(void *addr, size_t length, int prot, int flags, int fd, off_t offset);
XR_EXPORT void *wrap_mmap64(void *addr, size_t length, int prot, int flags, int fd, off_t offset);
XR_EXPORT int wrap_munmap(void *addr, size_t length);
XR_EXPORT int wrap_madvise(void *addr, size_t length, int advice);
XR_EXPORT int wrap_mlock(const void *addr, size_t length);
WRAPS(wrap_mmap, mmap);
WRAPS(wrap_mmap64, mmap64);
WRAPS(wrap_munmap, munmap);
WRAPS(wrap_madvise, madvise);
WRAPS(wrap_mlock, mlock);

/* A shorter range is quick. A longer one is a reservation, with few pages and too many steps. */
static bool is_long(size_t length)
{
	return length > 16 * MEMORY_STEP && length <= (size_t)256 << 30 && memory_is_shared();
}

/* If a step fails, the rest goes in one call, whose result is what the whole would have had. */
static int in_steps(int (*call)(void *addr, size_t length, int advice), void *addr, size_t length,
		    int advice)
{
	const int saved = errno;
	char *at = addr;

	while (length > MEMORY_STEP) {
		size_t step = MEMORY_STEP - (uintptr_t)at % MEMORY_STEP;

		if (call(at, step, advice))
			break;
		at += step;
		length -= step;
	}
	errno = saved;
	return call(at, length, advice);
}

static int next_munmap(void *addr, size_t length, int unused)
{
	(void)unused;
	return LIBRARY_NEXT(munmap, "munmap")(addr, length);
}

static int next_madvise(void *addr, size_t length, int advice)
{
	return LIBRARY_NEXT(madvise, "madvise")(addr, length, advice);
}

static int next_mlock(void *addr, size_t length, int unused)
{
	(void)unused;
	return LIBRARY_NEXT(mlock, "mlock")(addr, length);
}

void *wrap_mmap(void *addr, size_t length, int prot, int flags, int fd, off_t offset)
{
	const bool populates = (flags & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE;
	const int saved = errno;
	void *mapped;

	if (flags & MAP_FIXED)
		CHECK(unmapping, addr, length, "mmap");
	if (!populates || !is_long(length))
		return LIBRARY_NEXT(mmap, "mmap")(addr, length, prot, flags, fd, offset);
	mapped = LIBRARY_NEXT(mmap, "mmap")(addr, length, prot, flags & ~MAP_POPULATE, fd, offset);
	if (mapped == MAP_FAILED)
		return mapped;
	/* As in the kernel, shared pages are not made dirty, and a failure is no error. */
	memory_populate((uintptr_t)mapped, length, (prot & PROT_WRITE) && !(flags & MAP_SHARED));
	errno = saved;
	return mapped;
}

void *wrap_mmap64(void *addr, size_t length, int prot, int flags, int fd, off_t offset)
{
	return wrap_mmap(addr, length, prot, flags, fd, offset);
}

int wrap_munmap(void *addr, size_t length)
{
	CHECK(unmapping, addr, length, "munmap");
	if (!is_long(length))
		return next_munmap(addr, length, 0);
	return in_steps(next_munmap, addr, length, 0);
}

int wrap_madvise(void *addr, size_t length, int advice)
{
	const bool visits_pages = advice == MADV_DONTNEED || advice == MADV_FREE ||
				  advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE;
	int result;

	if (!visits_pages || !is_long(length))
		result = next_madvise(addr, length, advice);
	else
		result = in_steps(next_madvise, addr, length, advice);
	if (!result && (advice == MADV_DONTNEED || advice == MADV_REMOVE))
		CHECK(pages_dropped, addr, length);
	return result;
}

/* MLOCK_ONFAULT brings no page in, but checks the whole range against RLIMIT_MEMLOCK. */
int wrap_mlock(const void *addr, size_t length)
{
	if (!is_long(length) || syscall(SYS_mlock2, addr, length, MLOCK_ONFAULT))
		return next_mlock((void *)addr, length, 0);
	return in_steps(next_mlock, (void *)addr, length, 0);
}
