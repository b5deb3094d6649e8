// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/core/unmapping.h"

#include <sys/mman.h>

#include "base/numbers.h"
#include "client/memory.h"
#include "os/newer_linux.h"

/* Pages that cannot be moved are copied, unless that would take too much memory. */
#define LONGEST_COPY ((uint64_t)64 << 20)

static uint64_t map_anonymous(uint64_t length, int protection, int flags)
{
	const long addr = syscall(SYS_mmap, NULL, length, protection,
				  flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);

	return addr == -1 ? 0 : addr;
}

/*
 * Reserves the target of a move. The engine's copies fail there until the pages arrive. It is
 * shared so that release_target() can tell it from what others map. Returns 0 if it fails.
 */
static uint64_t reserve_target(uint64_t length)
{
	return map_anonymous(length, PROT_NONE, MAP_SHARED);
}

/* A failed mremap may have unmapped its target, and another thread may have the address by now. */
static void release_target(uint64_t addr, uint64_t length)
{
	struct vma vma;

	if (memory_find_mapping(addr, &vma) && vma.shared && !vma.readable && vma.start == addr &&
	    vma.end == addr + length)
		syscall(SYS_munmap, addr, length);
}

/* MREMAP_DONTUNMAP fails for huge pages, and before Linux 5.13 for any mapping of a file. */
static bool move_aside(struct stash *stash)
{
	const uint64_t from = stash->from, length = stash->length, to = reserve_target(length);
	bool moved;

	if (!to)
		return false;
	/* Moving locked pages would unlock all of their mapping, and not only these. */
	stash->was_locked = memory_is_locked(from, length) && !syscall(SYS_munlock, from, length);
	pins_redirect(from, from + length, to, from);
	moved = syscall(SYS_mremap, from, length, length,
			MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to) != -1;
	if (stash->was_locked)
		syscall(SYS_mlock2, from, length, MLOCK_ONFAULT);
	if (moved) {
		stash->to = to;
		return true;
	}
	pins_redirect(from, from + length, from, 0);
	release_target(to, length);
	return false;
}

static void move_back(struct stash *stash)
{
	const uint64_t from = stash->from, length = stash->length;

	pins_redirect(from, from + length, stash->to, from);
	if (syscall(SYS_mremap, stash->to, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, from) ==
	    -1)
		memory_copy_safely(from, stash->to, length);
	else
		stash->to = 0;
}

static void copy_aside(struct stash *stash)
{
	if (stash->length > LONGEST_COPY)
		return;
	stash->is_copy = true;
	stash->to = map_anonymous(stash->length, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	if (stash->to && !memory_copy_safely(stash->to, stash->from, stash->length)) {
		syscall(SYS_munmap, stash->to, stash->length);
		stash->to = 0;
	}
}

/* The range lies within one mapping. */
static void stash_pages(struct unmapping *unmapping, uint64_t start, uint64_t end, bool shared)
{
	const enum page_fate fate = unmapping->fate;
	const bool may_move = fate == PAGES_UNMAPPED || fate == PAGES_DROPPED_IF_PRIVATE;
	/* A copy of pages that live on elsewhere would go out of date. */
	const bool may_copy = !shared || fate == PAGES_DROPPED_IF_SHARED;
	struct stash *stash;

	if (fate == (shared ? PAGES_DROPPED_IF_PRIVATE : PAGES_DROPPED_IF_SHARED))
		return;
	stash = stash_new(start, end - start);
	if (!stash) {
		pins_lose(start, end);
		return;
	}
	if (!(may_move && move_aside(stash)) && may_copy)
		copy_aside(stash);
	if (fate == PAGES_PERHAPS_TRIMMED)
		pins_redirect(start, end, start, stash->to);
	else
		pins_redirect(start, end, stash->to, 0);
	stash->next = unmapping->stashes;
	unmapping->stashes = stash;
}

static bool lock_if_pinned(struct unmapping *unmapping, uint64_t start, uint64_t end)
{
	if (!unmapping->has_lock)
		unmapping->has_lock = pins_lock_if_any(start, end, UINT64_MAX);
	return unmapping->has_lock;
}

void unmapping_prepare(struct unmapping *unmapping, uint64_t addr, uint64_t length,
		       enum page_fate fate)
{
	const uint64_t end = page_ceiling(addr + length);
	const int saved = errno;

	if (addr != page_floor(addr) || !lock_if_pinned(unmapping, addr, end))
		return;
	unmapping->fate = fate;
	for (uint64_t run_end = end; pins_first_run(&addr, &run_end);
	     addr = run_end, run_end = end) {
		struct vma vma;
		const bool found = memory_find_mapping(addr, &vma);

		if (found)
			run_end = min(run_end, vma.end);
		stash_pages(unmapping, addr, run_end, found && vma.shared);
	}
	errno = saved;
}

/* Only a stash of PAGES_PERHAPS_TRIMMED can have both pages that stay and pages that are gone. */
static void settle(struct stash *stash, enum page_fate fate, uint64_t gone_from)
{
	const uint64_t start = stash->from, end = start + stash->length;
	const uint64_t split = min(max(gone_from, start), end);
	const uint64_t to = stash->to ? stash->to + split - start : 0;

	if (split > start && stash->to && !stash->is_copy)
		move_back(stash);
	if (split > start && stash->was_locked)
		syscall(SYS_mlock, start, stash->length);
	pins_redirect(start, split, start, 0);
	if (fate == PAGES_PERHAPS_TRIMMED)
		pins_redirect(split, end, to, 0);
	pins_move(split, end, to, stash);
	if (stash->to)
		syscall(SYS_madvise, stash->to, stash->length, MADV_DONTFORK);
	stash_put(stash);
}

static void settle_all(struct unmapping *unmapping, uint64_t gone_from)
{
	while (unmapping->stashes) {
		struct stash *stash = unmapping->stashes;

		unmapping->stashes = stash->next;
		settle(stash, unmapping->fate, gone_from);
	}
}

void unmapping_finish_from(struct unmapping *unmapping, uint64_t gone_from)
{
	const int saved = errno;

	if (!unmapping->has_lock)
		return;
	settle_all(unmapping, gone_from);
	pins_unlock();
	errno = saved;
}

void *unmapping_mremap(void *(*mremap)(void *, size_t, size_t, int, ...), void *addr, size_t length,
		       size_t new_length, int flags, void *new_addr)
{
	const uint64_t start = (uintptr_t)addr, end = start + page_ceiling(min(length, new_length));
	const bool must_move = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP);
	const bool may_move = must_move || (flags == MREMAP_MAYMOVE && new_length > length);
	struct unmapping unmapping = { 0 };
	uint64_t reserved = 0;
	int saved = errno;
	void *result;

	if (flags & MREMAP_FIXED)
		unmapping_prepare(&unmapping, (uintptr_t)new_addr, new_length, PAGES_UNMAPPED);
	if (new_length && end < start + length)
		unmapping_prepare(&unmapping, end, start + length - end, PAGES_UNMAPPED);
	if (!may_move || !lock_if_pinned(&unmapping, start, end)) {
		result = mremap(addr, length, new_length, flags, new_addr);
		unmapping_finish(&unmapping, result != MAP_FAILED);
		return result;
	}
	/* Linux moves a mapping only if it cannot grow in place. */
	if (!must_move) {
		result = mremap(addr, length, new_length, 0);
		if (result != MAP_FAILED || errno != ENOMEM)
			goto unlock;
	}
	/* The engine must know both addresses before the move, so the library picks the target. */
	if (flags & MREMAP_FIXED)
		pins_redirect(start, end, start, (uintptr_t)new_addr);
	else if ((reserved = reserve_target(new_length)))
		pins_redirect(start, end, reserved, start);
	errno = saved;
	result = reserved ? mremap(addr, length, new_length, flags | MREMAP_FIXED, reserved)
			  : mremap(addr, length, new_length, flags, new_addr);
	saved = errno;
	settle_all(&unmapping, result == MAP_FAILED ? UINT64_MAX : 0);
	pins_redirect(start, end, result == MAP_FAILED ? start : (uintptr_t)result, 0);
	if (result != MAP_FAILED && result != addr)
		pins_move(start, end, (uintptr_t)result, NULL);
	else if (reserved)
		release_target(reserved, page_ceiling(new_length));
	errno = saved;
unlock:
	pins_unlock();
	return result;
}
