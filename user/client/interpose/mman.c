// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Wraps the system calls that take pages away from the program, so that its MRs keep them. */
#include <sys/mman.h>
#include <sys/shm.h>

#include "client/interpose/wrapper.h"
#include "client/memory.h"
#include "client/verbs/core/unmapping.h"

/* Values of newer kernels. */
enum {
	ADVICE_DONTNEED_LOCKED = 24,
	ADVICE_GUARD_INSTALL = 102,
};

static struct unmapping before_unmapping(const void *addr, size_t length, const char *call)
{
	struct unmapping unmapping = { 0 };

	CHECK(unmapping, addr, length, call);
	if (length)
		unmapping_prepare(&unmapping, (uintptr_t)addr, length, PAGES_UNMAPPED);
	return unmapping;
}

static void after_unmapping(struct unmapping *unmapping, bool succeeded)
{
	unmapping_finish(unmapping, succeeded);
	if (!succeeded)
		CHECK(unmapping_failed);
}

VERSIONED_WRAPPER(int, munmap, (void *addr, size_t length))
{
	const typeof(&wrap_munmap) next = NEXT(munmap);
	struct unmapping unmapping = before_unmapping(addr, length, "munmap");
	const int result = next(addr, length);

	after_unmapping(&unmapping, !result);
	return result;
}

VERSIONED_WRAPPER(void *, mmap,
		  (void *addr, size_t length, int prot, int flags, int fd, off_t offset))
{
	const typeof(&wrap_mmap) next = NEXT(mmap);
	void *mapped;

	if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == MAP_FIXED) {
		struct unmapping unmapping = before_unmapping(addr, length, "mmap");

		mapped = next(addr, length, prot, flags, fd, offset);
		after_unmapping(&unmapping, mapped != MAP_FAILED);
	} else {
		mapped = next(addr, length, prot, flags, fd, offset);
	}
	if (mapped != MAP_FAILED && (flags & MAP_SHARED))
		CHECK(mapped_shared, mapped, length);
	return mapped;
}

VERSIONED_WRAPPER(void *, mmap64,
		  (void *addr, size_t length, int prot, int flags, int fd, off_t offset))
{
	return wrap_mmap(addr, length, prot, flags, fd, offset);
}

VERSIONED_WRAPPER(void *, mremap,
		  (void *addr, size_t length, size_t new_length, int flags, void *new_addr))
{
	const uint64_t serial = check_latest_region ? check_latest_region() : 0;
	void *result;

	if (flags & MREMAP_FIXED)
		CHECK(unmapping, new_addr, new_length, "mremap");
	result = unmapping_mremap(LIBRARY_NEXT(mremap, "mremap"), addr, length, new_length, flags,
				  new_addr);
	if (result != MAP_FAILED)
		CHECK(unmapped, (uintptr_t)addr + (result == addr ? new_length : 0),
		      (uintptr_t)addr + length, "mremap", serial);
	else if (flags & MREMAP_FIXED)
		CHECK(unmapping_failed);
	return result;
}

/*
 * A card's DMA ignores the protection of pages. The engine is told to do the same before the pages
 * lose their rights, and to stop after they have them back.
 */
static int protect(void *addr, size_t length, int prot, int key, const typeof(&pkey_mprotect) next)
{
	const uint64_t start = (uintptr_t)addr, end = page_ceiling(start + length);
	const bool restricts = (~prot & (PROT_READ | PROT_WRITE)) || key > 0;
	const int saved = errno;
	int result;

	if (!(prot & PROT_READ) || key > 0)
		CHECK(protecting, addr, length);
	if (start != page_floor(start) || !pins_lock_if_any(start, end, UINT64_MAX))
		return next(addr, length, prot, key);
	if (restricts)
		pins_protect(start, end, true);
	errno = saved;
	result = next(addr, length, prot, key);
	if (!restricts && !result) {
		pins_protect(start, end, false);
		errno = saved;
	}
	pins_unlock();
	return result;
}

static typeof(&mprotect) next_mprotect(void)
{
	return LIBRARY_NEXT(mprotect, "mprotect");
}

static int mprotect_without_key(void *addr, size_t length, int prot, int key)
{
	(void)key;
	return next_mprotect()(addr, length, prot);
}

VERSIONED_WRAPPER(int, mprotect, (void *addr, size_t length, int prot))
{
	/* The first lookup takes the loader's lock, which must not be taken under the pins' lock.
	 */
	next_mprotect();
	return protect(addr, length, prot, -1, mprotect_without_key);
}

WRAPPER(int, pkey_mprotect, (void *addr, size_t length, int prot, int key))
{
	return protect(addr, length, prot, key, NEXT(pkey_mprotect));
}

/*
 * MADV_DONTNEED and MADV_REMOVE fail at the first locked page, and keep their effect up to there.
 */
static size_t length_before_locked(uint64_t addr, size_t length)
{
	const int saved = errno;
	size_t unlocked = 0, locked = page_ceiling(length);

	if (!memory_is_locked(addr, length))
		unlocked = length;
	while (unlocked + getpagesize() < locked) {
		const size_t middle = page_floor(unlocked + (locked - unlocked) / 2);

		*(memory_is_locked(addr, middle) ? &locked : &unlocked) = middle;
	}
	errno = saved;
	return unlocked;
}

/* MADV_FREE is not among these: it leaves pinned pages mapped. */
VERSIONED_WRAPPER(int, madvise, (void *addr, size_t length, int advice))
{
	const typeof(&wrap_madvise) next = NEXT(madvise);
	const uint64_t start = (uintptr_t)addr;
	struct unmapping unmapping = { 0 };
	size_t affected = length;
	int result;

	if (advice != MADV_DONTNEED && advice != MADV_REMOVE && advice != ADVICE_DONTNEED_LOCKED &&
	    advice != ADVICE_GUARD_INSTALL)
		return next(addr, length, advice);
	unmapping.has_lock = pins_lock_if_any(start, start + length, UINT64_MAX);
	if (unmapping.has_lock && advice != ADVICE_DONTNEED_LOCKED)
		affected = length_before_locked(start, length);
	unmapping_prepare(&unmapping, start, affected,
			  advice == MADV_REMOVE ? PAGES_DROPPED_IF_SHARED
						: PAGES_DROPPED_IF_PRIVATE);
	result = next(addr, length, advice);
	/* ENOMEM says that the range has a hole, and that all the rest has been done. */
	unmapping_finish(&unmapping, !result || errno == ENOMEM || affected < length);
	if (!result)
		CHECK(pages_dropped, addr, length);
	return result;
}

VERSIONED_WRAPPER(int, shmdt, (const void *addr))
{
	const typeof(&wrap_shmdt) next = NEXT(shmdt);
	struct unmapping unmapping;
	struct vma segment;
	int result;

	if (!pins_latest_serial || !memory_find_mapping((uintptr_t)addr, &segment))
		return next(addr);
	unmapping = before_unmapping(addr, segment.end - (uintptr_t)addr, "shmdt");
	result = next(addr);
	after_unmapping(&unmapping, !result);
	return result;
}

VERSIONED_WRAPPER(void *, shmat, (int id, const void *addr, int flags))
{
	const typeof(&wrap_shmat) next = NEXT(shmat);
	const uint64_t start = (uintptr_t)addr - (flags & SHM_RND ? (uintptr_t)addr % SHMLBA : 0);
	struct unmapping unmapping;
	struct shmid_ds segment;
	void *result;

	if (!(flags & SHM_REMAP) || !start || shmctl(id, IPC_STAT, &segment))
		return next(id, addr, flags);
	unmapping = before_unmapping((void *)start, segment.shm_segsz, "shmat");
	result = next(id, addr, flags);
	after_unmapping(&unmapping, result != MAP_FAILED);
	return result;
}

static struct unmapping before_setting_break(uint64_t new_break, const char *call)
{
	const uint64_t start = page_ceiling(new_break),
		       end = page_ceiling((uintptr_t)program_break);

	/* brk(NULL) only asks for the break. */
	return before_unmapping((void *)start, new_break && start < end ? end - start : 0, call);
}

/* Linux refuses a break below the heap's start without an error, so the result is not enough. */
VERSIONED_WRAPPER(int, brk, (void *new_break))
{
	const typeof(&wrap_brk) next = NEXT(brk);
	struct unmapping unmapping = before_setting_break((uintptr_t)new_break, "brk");
	const int result = next(new_break);

	after_unmapping(&unmapping, program_break == new_break);
	return result;
}

VERSIONED_WRAPPER(void *, sbrk, (intptr_t increment))
{
	const typeof(&wrap_sbrk) next = NEXT(sbrk);
	const uint64_t new_break = (uintptr_t)program_break + increment;
	struct unmapping unmapping = before_setting_break(new_break, "sbrk");
	void *result = next(increment);

	after_unmapping(&unmapping, (uintptr_t)program_break == new_break);
	return result;
}
