// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Allocates by first fit. Pages exist only while a ring uses them. */
#include "client/verbs/core/arena.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int keep_room_for_holes(struct arena *arena)
{
	uint32_t room = 2 * arena->hole_room + 16;
	struct extent *holes;

	if (arena->hole_room > arena->blocks + 1)
		return 0;
	holes = reallocarray(arena->holes, room, sizeof(*holes));
	if (!holes)
		return ENOMEM;
	arena->holes = holes;
	arena->hole_room = room;
	return 0;
}

bool arena_map(struct arena *arena, int fd)
{
	void *base = mmap(NULL, arena->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return false;
	arena->base = base;
	if (syscall(SYS_madvise, base, arena->size, MADV_DONTFORK) || keep_room_for_holes(arena))
		return false;
	arena->holes[arena->hole_count++] = (struct extent){ 0, arena->size };
	return true;
}

static void remove_hole(struct arena *arena, struct extent *hole)
{
	arena->hole_count--;
	memmove(hole, hole + 1, (arena->holes + arena->hole_count - hole) * sizeof(*hole));
}

bool arena_allocate(struct arena *arena, size_t size, size_t *offset)
{
	for (uint32_t i = 0; i < arena->hole_count; i++) {
		if (arena->holes[i].size < size)
			continue;
		if (keep_room_for_holes(arena))
			return false;
		*offset = arena->holes[i].offset;
		arena->blocks++;
		arena->holes[i].offset += size;
		arena->holes[i].size -= size;
		if (!arena->holes[i].size)
			remove_hole(arena, &arena->holes[i]);
		return true;
	}
	return false;
}

/* The first hole that ends at `offset` or later; or the end of the array. */
static struct extent *first_hole_reaching(const struct arena *arena, size_t offset)
{
	struct extent *low = arena->holes, *high = low + arena->hole_count;

	while (low < high) {
		struct extent *middle = low + (high - low) / 2;

		if (middle->offset + middle->size < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Returns the hole that `freed` became a part of. */
static struct extent add_hole(struct arena *arena, struct extent freed)
{
	struct extent *end = arena->holes + arena->hole_count;
	struct extent *hole = first_hole_reaching(arena, freed.offset);

	if (hole < end && hole->offset + hole->size == freed.offset) {
		hole->size += freed.size;
	} else {
		memmove(hole + 1, hole, (end++ - hole) * sizeof(*hole));
		arena->hole_count++;
		*hole = freed;
	}
	if (hole + 1 < end && hole->offset + hole->size == hole[1].offset) {
		hole->size += hole[1].size;
		remove_hole(arena, hole + 1);
	}
	return *hole;
}

/* Gives back each page of `freed` that lies wholly in `hole`, and clears the rest by hand. */
static void clear_freed(struct arena *arena, struct extent freed, struct extent hole)
{
	size_t page = getpagesize();
	size_t end = freed.offset + freed.size;
	size_t first = freed.offset & -page;
	size_t last = round_up(end, page);

	if (first < hole.offset)
		first += page;
	if (last > hole.offset + hole.size)
		last -= page;
	if (first >= last || syscall(SYS_madvise, arena->base + first, last - first, MADV_REMOVE)) {
		memset(arena->base + freed.offset, 0, freed.size);
		return;
	}
	if (freed.offset < first)
		memset(arena->base + freed.offset, 0, first - freed.offset);
	if (last < end)
		memset(arena->base + last, 0, end - last);
}

void arena_free(struct arena *arena, struct extent freed)
{
	clear_freed(arena, freed, add_hole(arena, freed));
	arena->blocks--;
}

void arenas_release(struct arenas *arenas, bool mapped)
{
	for (uint32_t i = 0; i < arenas->count; i++) {
		if (mapped && arenas->each[i].base)
			munmap(arenas->each[i].base, arenas->each[i].size);
		free(arenas->each[i].holes);
	}
	arenas->count = 0;
}
