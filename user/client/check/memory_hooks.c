// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/check/memory_hooks.h"

#include <malloc.h>
#include <sys/mman.h>

#include "client/check/accesses.h"
#include "client/check/sanitizers.h"
#include "client/check/sends.h"
#include "client/interpose/wrapper.h"
#include "client/memory.h"

void libc_free(void *memory) __asm__("__libc_free");

/* Whether blocks come from the C library, whose C++ operators also pass through these wrappers. */
static atomic_bool follows_malloc;
static atomic_bool free_is_wrapped; /* Not so if the program itself defines it. */

static uint64_t page_end(uint64_t addr)
{
	return (addr + getpagesize() - 1) & -(uint64_t)getpagesize();
}

/* `serial` is regions_latest_serial() from before the call, after which the address can be reused.
 */
static void lose(enum xr_finding kind, uint64_t start, uint64_t end, const char *call,
		 uint64_t serial)
{
	if (!regions_may_overlap(start, end) || !checker_enter())
		return;
	if (regions_overlap(start, end)) {
		const struct loss loss = { kind, call, stack_capture(), serial };

		accesses_read();
		memory_lost(start, end, &loss);
		sends_lose_range(start, end, &loss);
	}
	checker_leave();
}

static void see_freeing(void *block, size_t size)
{
	lose(XR_FINDING_FREED_MEMORY, (uintptr_t)block, (uintptr_t)block + size, "free",
	     regions_latest_serial());
}

static void see_allocated(void *block, size_t size)
{
	const uint64_t start = (uintptr_t)block;

	if (!regions_may_overlap(start, start + size) || !checker_enter())
		return;
	accesses_read();
	memory_allocated_again(start, start + size);
	checker_leave();
}

static bool is_following(void)
{
	return atomic_load_explicit(&follows_malloc, memory_order_relaxed) && !inside_checker;
}

static void *allocated(void *block)
{
	if (block && is_following())
		see_allocated(block, malloc_usable_size(block));
	return block;
}

/* The C library gives memory back to the kernel by calls of its own, which cannot be wrapped. */
struct release {
	uint64_t start;
	uint64_t end;
	uint64_t heap_end;
	uint64_t serial;
};

static struct release before_release(void *block)
{
	const size_t size = malloc_usable_size(block);
	const struct release release = { (uintptr_t)block, (uintptr_t)block + size,
					 (uintptr_t)sbrk(0), regions_latest_serial() };

	see_freeing(block, size);
	return release;
}

static void after_release(const struct release *release, const char *call)
{
	const uint64_t heap_end = page_end((uintptr_t)sbrk(0));
	const uint64_t first_page = release->start & -(uint64_t)getpagesize();
	const int saved = errno;

	if (heap_end < release->heap_end)
		lose(XR_FINDING_STALE_REGION, heap_end, release->heap_end, call, release->serial);
	if (release->end - release->start >= (uint64_t)getpagesize() / 2 &&
	    regions_may_overlap(release->start, release->end) &&
	    syscall(SYS_msync, first_page, 1, MS_ASYNC))
		lose(XR_FINDING_STALE_REGION, first_page, page_end(release->end), call,
		     release->serial);
	errno = saved;
}

/* dlsym calls calloc and free itself, and bears it if they do nothing while they are looked up. */
#define NEXT_OR_NULL(name)                                          \
	({                                                          \
		static CHECK_THREAD_LOCAL volatile bool looking_up; \
		typeof(&wrap_##name) found = NULL;                  \
                                                                    \
		if (!looking_up) {                                  \
			looking_up = true;                          \
			found = NEXT(name);                         \
			looking_up = false;                         \
		}                                                   \
		found;                                              \
	})

WRAPPER(void *, calloc, (size_t count, size_t size))
{
	const typeof(&wrap_calloc) next = NEXT_OR_NULL(calloc);

	return next ? allocated(next(count, size)) : NULL;
}

WRAPPER(void *, malloc, (size_t size))
{
	return allocated(NEXT(malloc)(size));
}

WRAPPER(void *, memalign, (size_t alignment, size_t size))
{
	return allocated(NEXT(memalign)(alignment, size));
}

WRAPPER(void *, aligned_alloc, (size_t alignment, size_t size))
{
	return allocated(NEXT(aligned_alloc)(alignment, size));
}

WRAPPER(void *, valloc, (size_t size))
{
	return allocated(NEXT(valloc)(size));
}

WRAPPER(void *, pvalloc, (size_t size))
{
	return allocated(NEXT(pvalloc)(size));
}

WRAPPER(int, posix_memalign, (void **block, size_t alignment, size_t size))
{
	const int err = NEXT(posix_memalign)(block, alignment, size);

	if (!err)
		allocated(*block);
	return err;
}

WRAPPER(void, free, (void *block))
{
	const typeof(&wrap_free) next = NEXT_OR_NULL(free);
	struct release release;

	if (block && !next)
		sanitizer_keep(block);
	if (!block || !next)
		return;
	if (!is_following()) {
		if (!free_is_wrapped)
			free_is_wrapped = true;
		next(block);
		return;
	}
	release = before_release(block);
	next(block);
	after_release(&release, "free");
}

WRAPPER(void *, realloc, (void *block, size_t size))
{
	struct release release;
	void *moved;

	if (!block || !is_following())
		return allocated(NEXT(realloc)(block, size));
	release = before_release(block);
	moved = NEXT(realloc)(block, size);
	after_release(&release, "realloc");
	allocated(moved || !size ? moved : block);
	return moved;
}

void check_unmapping(void *addr, size_t length, const char *call)
{
	const uint64_t start = (uintptr_t)addr;

	if (!(start % getpagesize()))
		lose(XR_FINDING_STALE_REGION, start, page_end(start + length), call,
		     regions_latest_serial());
}

bool check_is_unmapped(uint64_t addr, uint32_t length)
{
	bool was_unmapped;
	const int saved = errno;

	if (!memory_has_been_unmapped() || !checker_enter())
		return false;
	was_unmapped = memory_was_unmapped(addr, addr + length);
	checker_leave();
	/* Something else may have been mapped there since. */
	was_unmapped = was_unmapped && memory_populate(addr, length, false);
	errno = saved;
	return was_unmapped;
}

/* Shared pages are still there afterwards, and a card goes on using the right ones. */
void check_pages_dropped(void *addr, size_t length)
{
	const uint64_t start = (uintptr_t)addr;
	unsigned char resident = 1;
	const int saved = errno;

	if (regions_may_overlap(start, start + length))
		syscall(SYS_mincore, addr, 1, &resident);
	errno = saved;
	if (!(resident & 1))
		check_unmapping(addr, length, "madvise");
}

WRAPPER(void *, mremap, (void *addr, size_t length, size_t new_length, int flags, void *new_addr))
{
	const uint64_t start = (uintptr_t)addr, serial = regions_latest_serial();
	void *moved;

	if (flags & MREMAP_FIXED)
		check_unmapping(new_addr, new_length, "mremap");
	moved = NEXT(mremap)(addr, length, new_length, flags, new_addr);
	if (moved != MAP_FAILED)
		lose(XR_FINDING_STALE_REGION, moved == addr ? page_end(start + new_length) : start,
		     page_end(start + length), "mremap", serial);
	return moved;
}

/* A lookup would free the message that dlerror is about to give, so free's is done early. */
__attribute__((constructor)) static void look_up_free(void)
{
	wrap_free(NULL);
}

void memory_hooks_start(void)
{
	static bool started;

	if (started)
		return;
	started = true;
	if (sanitizer_watch_heap(see_allocated, see_freeing) || sanitizer_is_valgrind())
		return;
	follows_malloc = NEXT(free) == libc_free && free_is_wrapped;
	if (!follows_malloc)
		finding_new(
			XR_FINDING_UNCHECKED, NULL, stack_capture(),
			"the program has an allocator of its own, so the use of freed memory is not found");
}
