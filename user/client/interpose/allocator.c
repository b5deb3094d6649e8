// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/interpose/allocator.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "client/interpose/wrapper.h"
#include "client/memory.h"
#include "client/verbs/core/unmapping.h"

/* What glibc keeps just before each block. */
struct chunk {
	size_t previous_size; /* Of the chunk below, while that is free. */
	size_t size_and_flags;
};

enum {
	PREVIOUS_IN_USE = 1 << 0,
	IS_MMAPPED = 1 << 1,
	IN_THREAD_HEAP = 1 << 2,
	CHUNK_FLAGS = 7,
	THREAD_HEAP_ALIGNMENT = 64 << 20,
	/* Freeing less than this is not worth a system call or a copy. */
	LARGE_CHUNK = 64 << 10,
};

/* The start of each heap but the main one, which ends at the program break. */
struct thread_heap {
	void *arena;
	struct thread_heap *previous; /* NULL in an arena's first heap, which is never unmapped. */
	volatile size_t size;
};

/* A heap before a call that may trim it. */
struct heap_state {
	const struct thread_heap *heap; /* NULL for the main heap. */
	bool may_be_unmapped;
	uint64_t end; /* 0 for a heap that is not watched. */
	uint64_t pin_serial;
	uint64_t checker_serial;
	uint64_t copied_from;
	struct unmapping unmapping;
};

static atomic_bool uses_glibc;
static atomic_bool knows_thread_heaps;
/* So much free memory at the top of a heap has been seen not to make glibc trim it. */
static _Atomic uint64_t longest_untrimmed;

static struct chunk *chunk_of(void *block)
{
	return (struct chunk *)block - 1;
}

static uint64_t chunk_end(const struct chunk *chunk)
{
	return (uintptr_t)chunk + (chunk->size_and_flags & ~CHUNK_FLAGS);
}

static uint64_t heap_end(const struct heap_state *state)
{
	const uint64_t start = (uintptr_t)state->heap;
	struct thread_heap header;

	if (!state->heap)
		return (uintptr_t)program_break;
	if (!state->may_be_unmapped)
		return start + state->heap->size;
	if (memory_copy_safely((uintptr_t)&header, start, sizeof(header)))
		return start + header.size;
	return errno == EFAULT ? start : state->end;
}

static struct heap_state watch_heap(const struct chunk *chunk)
{
	/* The serials come first: a region that is older than them is older than the trim. */
	struct heap_state state = { .pin_serial = pins_latest_serial,
				    .checker_serial =
					    check_latest_region ? check_latest_region() : 0 };

	if (chunk->size_and_flags & IN_THREAD_HEAP) {
		state.heap = (struct thread_heap *)((uintptr_t)chunk &
						    -(uintptr_t)THREAD_HEAP_ALIGNMENT);
		if (!knows_thread_heaps ||
		    (state.heap->previous && chunk->size_and_flags < LARGE_CHUNK))
			return state;
	}
	state.end = heap_end(&state);
	state.may_be_unmapped = state.heap && state.heap->previous;
	return state;
}

/*
 * Freeing a large chunk at the top of its heap is likely to trim that, so the registered pages
 * there are copied first. They cannot be moved: if they stay, they must stay the MR's pages too.
 */
static void copy_top_of_heap(struct heap_state *state, const struct chunk *chunk)
{
	const uint64_t end = chunk_end(chunk);
	const uint64_t start = (uintptr_t)chunk -
			       (chunk->size_and_flags & PREVIOUS_IN_USE ? 0 : chunk->previous_size);

	if (end - start < LARGE_CHUNK || chunk_end((struct chunk *)end) != state->end ||
	    state->end - start <= longest_untrimmed)
		return;
	unmapping_prepare(&state->unmapping, page_ceiling(start), state->end - page_ceiling(start),
			  PAGES_PERHAPS_TRIMMED);
	if (state->unmapping.has_lock)
		state->copied_from = start;
}

/* Registered pages that the call has trimmed, and that were not copied before it, are lost. */
static void notice_trim(struct heap_state *state, const char *call)
{
	const int saved = errno;
	uint64_t end = state->end ? heap_end(state) : 0;

	if (state->copied_from) {
		unmapping_finish_from(&state->unmapping, page_ceiling(end));
		if (end == state->end)
			longest_untrimmed = end - state->copied_from;
	}
	if (end < state->end) {
		end = page_ceiling(end);
		CHECK(unmapped, end, state->end, call, state->checker_serial);
		if (pins_lock_if_any(end, state->end, state->pin_serial)) {
			pins_lose(end, state->end);
			pins_unlock();
		}
	}
	errno = saved;
}

/* Before glibc unmaps a block that has a mapping of its own, from `start` to its end. */
static struct unmapping before_unmapping_block(void *block, uint64_t start, const char *call)
{
	const struct chunk header = *chunk_of(block);
	const uint64_t end = page_ceiling((uintptr_t)block + malloc_usable_size(block));
	struct unmapping unmapping = { 0 };

	if (start >= end)
		return unmapping;
	CHECK(unmapping, (void *)start, end - start, call);
	unmapping_prepare(&unmapping, start, end - start, PAGES_UNMAPPED);
	/* The header has gone with the first page, and glibc has yet to read it. */
	*chunk_of(block) = header;
	return unmapping;
}

__attribute__((noinline)) static void free_beside_mrs(void (*next)(void *), void *block,
						      const char *call)
{
	const struct chunk *chunk = chunk_of(block);

	if (chunk->size_and_flags & IS_MMAPPED) {
		struct unmapping unmapping =
			before_unmapping_block(block, page_floor((uintptr_t)chunk), call);

		next(block);
		unmapping_finish(&unmapping, true);
	} else {
		struct heap_state state = watch_heap(chunk);

		copy_top_of_heap(&state, chunk);
		next(block);
		notice_trim(&state, call);
	}
}

UNSANITIZED static inline bool concerns_mrs(const void *block)
{
	return unlikely(pins_latest_serial) && block && uses_glibc;
}

XR_EXPORT UNSANITIZED void wrap_free(void *block);

UNSANITIZED static typeof(&wrap_free) next_free(void)
{
	return NEXT_OR_NULL(free);
}

VERSIONED_WRAPPER(void, free, (void *block))
{
	const typeof(&wrap_free) next = next_free();

	if (unlikely(!next))
		return;
	CHECK(freeing, block);
	if (concerns_mrs(block))
		free_beside_mrs(next, block, "free");
	else
		next(block);
}

/* glibc would move a block that has no room with mremap, to an address that is known only
 * afterwards. */
static void *grow_by_copying(void *block, size_t size)
{
	void *grown = malloc(size);

	if (!grown)
		return NULL;
	memcpy(grown, block, malloc_usable_size(block));
	free_beside_mrs(next_free(), block, "realloc");
	return grown;
}

/* Whether the pages are free that glibc needs to grow a block's own mapping in place. */
static bool has_room_to_grow(uint64_t start, uint64_t end, size_t size)
{
	const uint64_t chunk_size =
		(size + sizeof(size_t) + sizeof(struct chunk) - 1) & -sizeof(struct chunk);
	const uint64_t length = page_ceiling(start + chunk_size - sizeof(size_t)) - end;
	const int saved = errno;
	const long room = syscall(SYS_mmap, end, length, PROT_NONE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0L);

	if (room != -1)
		syscall(SYS_munmap, room, length);
	errno = saved;
	return (uint64_t)room == end;
}

/*
 * If another thread takes the room first, the block moves after all, and its MRs follow it. The
 * caller holds the pins' lock, so that no other thread takes the moved pages for lost.
 */
static void *grow_in_place(void *(*next)(void *, size_t), void *block, uint64_t end, size_t size)
{
	const uint64_t first_page = page_floor((uintptr_t)block);
	void *result = next(block, size);
	const uint64_t to = page_floor((uintptr_t)result);

	if (result && to != first_page) {
		pins_redirect(first_page, end, to, 0);
		pins_move(first_page, end, to, NULL);
	}
	return result;
}

static void *realloc_beside_mrs(void *(*next)(void *, size_t), void *block, size_t size)
{
	const uint64_t start = (uintptr_t)block, end = start + malloc_usable_size(block);
	struct unmapping unmapping = { 0 };
	void *result;

	if (!(chunk_of(block)->size_and_flags & IS_MMAPPED)) {
		struct heap_state state = watch_heap(chunk_of(block));

		result = next(block, size);
		notice_trim(&state, "realloc");
		return result;
	}
	if (size > end - start && pins_lock_if_any(start, end, UINT64_MAX)) {
		const bool has_room = has_room_to_grow(start, end, size);

		result = has_room ? grow_in_place(next, block, end, size) : NULL;
		pins_unlock();
		return has_room ? result : grow_by_copying(block, size);
	}
	/*
	 * A block that shrinks stays in place, and keeps up to two headers' room beyond its size.
	 */
	if (size <= end - start)
		unmapping = before_unmapping_block(
			block,
			size ? page_ceiling(start + size + 2 * sizeof(struct chunk))
			     : page_floor((uintptr_t)chunk_of(block)),
			"realloc");
	result = next(block, size);
	unmapping_finish(&unmapping, result || !size);
	return result;
}

/* dlerror calls realloc, and a lookup there would free its message. So there is only one lookup. */
UNSANITIZED static typeof(&realloc) next_realloc(void)
{
	return LIBRARY_NEXT(realloc, "realloc");
}

UNSANITIZED VERSIONED_WRAPPER(void *, realloc, (void *block, size_t size))
{
	void *result;

	CHECK(freeing, block);
	result = concerns_mrs(block) ? realloc_beside_mrs(next_realloc(), block, size)
				     : next_realloc()(block, size);
	CHECK(reallocated, result || !size ? result : block, result && result != block);
	return result;
}

bool allocator_may_be_in_thread_heap(uint64_t start, uint64_t *end)
{
	const uint64_t heap = start & -(uint64_t)THREAD_HEAP_ALIGNMENT;
	struct thread_heap header;

	*end = min(*end, heap + THREAD_HEAP_ALIGNMENT);
	return memory_copy_safely((uintptr_t)&header, heap, sizeof(header)) && header.arena &&
	       header.size <= THREAD_HEAP_ALIGNMENT && start < heap + header.size;
}

bool allocator_is_glibc(void)
{
	Dl_info where;

	/* Other allocators define __libc_free too, so only the file's name tells. */
	return dladdr(next_free(), &where) && strstr(where.dli_fname, "/libc.so");
}

/*
 * dlsym frees the message of an earlier failure, which would leak if that were the lookup of free.
 * So realloc is looked up first. With huge pages, thread heaps have another alignment.
 */
__attribute__((constructor)) static void identify_allocator(void)
{
	knows_thread_heaps = !strstr(getenv("GLIBC_TUNABLES") ?: "", "hugetlb");
	uses_glibc = next_realloc() && allocator_is_glibc();
}
