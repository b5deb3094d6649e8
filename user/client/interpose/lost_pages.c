// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Wraps dlclose and malloc_trim, in which glibc removes pages by calls that cannot be wrapped.
 * Registered pages that are gone afterwards are lost: their MRs discard writes and fail reads, and
 * never reach what takes the pages' place.
 */
#include <fcntl.h>

#include "base/numbers.h"
#include "client/interpose/allocator.h"
#include "client/interpose/wrapper.h"
#include "client/memory.h"
#include "client/verbs/core/pins.h"

/* The bits of an entry in /proc/PID/pagemap for a page that is present or swapped out. */
#define PAGE_EXISTS (3ULL << 62)

/* The state before a call. Only MRs that are older than the call can have lost pages in it. */
struct before {
	uint64_t pin_serial;
	uint64_t checker_serial;
	uint64_t program_break;
};

/*
 * Says whether the page at `start` is gone. Like each test below, it shrinks the range to pages
 * that have the same answer.
 */
typedef bool page_test(const struct before *before, uint64_t start, uint64_t *end);

static struct before state_before(void)
{
	return (struct before){ pins_latest_serial, check_latest_region ? check_latest_region() : 0,
				(uintptr_t)program_break };
}

/* Finds the first run of pinned pages at or above `start`. */
static bool find_run(uint64_t *start, uint64_t *end, uint64_t serial)
{
	bool found;

	*end = UINT64_MAX;
	if (!pins_lock_if_any(*start, *end, serial))
		return false;
	found = pins_first_run(start, end);
	pins_unlock();
	return found;
}

static void lose_pages(page_test *is_gone, const struct before *before, const char *call)
{
	const int saved = errno;
	uint64_t start = 0, run_end = 0;

	while (start < run_end || find_run(&start, &run_end, before->pin_serial)) {
		uint64_t end = run_end;
		bool gone = false;

		if (pins_lock_if_any(start, end, before->pin_serial)) {
			gone = is_gone(before, start, &end);
			if (gone)
				pins_lose(start, end);
			pins_unlock();
		}
		if (gone)
			CHECK(unmapped, start, end, call, before->checker_serial);
		start = end;
	}
	errno = saved;
}

static bool is_unmapped(const struct before *before, uint64_t start, uint64_t *end)
{
	const uint64_t page = getpagesize();
	uint64_t next = start;

	(void)before;
	while (next < *end && memory_has_hole(next, page))
		next += page;
	if (next > start) {
		*end = next;
		return true;
	}
	while (*end > start + page && memory_has_hole(start, *end - start))
		*end = page_ceiling(start + (*end - start) / 2);
	return false;
}

WRAPPER(int, dlclose, (void *handle))
{
	const typeof(&wrap_dlclose) next = NEXT(dlclose);
	const struct before before = state_before();
	const int result = next(handle);

	lose_pages(is_unmapped, &before, "dlclose");
	return result;
}

/* Most registered memory is in no heap, and needs no more work.
 */
static bool may_be_in_heap(const struct before *before, uint64_t start, uint64_t *end)
{
	if (start >= before->program_break)
		return allocator_may_be_in_thread_heap(start, end);
	*end = min(*end, page_ceiling(before->program_break));
	return true;
}

/* Whether the page at `start` is in neither RAM nor swap. */
static bool is_absent(uint64_t start, uint64_t *end)
{
	const uint64_t page = getpagesize();
	const int pagemap = (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap",
					 O_RDONLY | O_CLOEXEC);
	uint64_t entries[512];
	const long length = syscall(SYS_pread64, pagemap, entries,
				    min(sizeof(entries), (*end - start) / page * sizeof(*entries)),
				    start / page * sizeof(*entries));
	size_t alike = 1;

	library_close(pagemap);
	if (length <= 0)
		return false;
	while (alike < length / sizeof(*entries) &&
	       !(entries[alike] & PAGE_EXISTS) == !(entries[0] & PAGE_EXISTS))
		alike++;
	*end = start + alike * page;
	return !(entries[0] & PAGE_EXISTS);
}

/* An absent page of a file may only have been evicted, but an anonymous page has been discarded. */
static bool is_trimmed(const struct before *before, uint64_t start, uint64_t *end)
{
	struct vma vma;

	if (!may_be_in_heap(before, start, end) || !is_absent(start, end))
		return false;
	if (!memory_find_mapping(start, &vma))
		return is_unmapped(before, start, end);
	*end = min(*end, vma.end);
	return !vma.inode && !vma.shared;
}

/*
 * Linux may reclaim a registered page after MADV_FREE. So the heaps' registered pages are faulted
 * in and dirtied first, and one that is absent afterwards has been trimmed. Returns false if that
 * fails.
 */
static bool fault_in_pinned_pages(const struct before *before)
{
	const int saved = errno;
	int err = 0;

	for (uint64_t start = 0, end; !err && find_run(&start, &end, before->pin_serial);
	     start = end)
		if (may_be_in_heap(before, start, &end))
			err = memory_populate(start, end - start, true);
	errno = saved;
	return !err;
}

WRAPPER(int, malloc_trim, (size_t pad))
{
	const typeof(&wrap_malloc_trim) next = NEXT(malloc_trim);
	const struct before before = state_before();
	const bool all_present = fault_in_pinned_pages(&before);
	const int released = next(pad);

	if (released && all_present)
		lose_pages(is_trimmed, &before, "malloc_trim");
	return released;
}
