// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Makes arenas, and allocates from them by first fit. Pages exist only while a ring uses them. */
#include "client/verbs/core/arena.h"

#include <stdlib.h>
#include <sys/mman.h>

#include <xroce/memfd.h>

#include "client/verbs/core/context.h"

#define FIRST_ARENA_SIZE ((size_t)1 << 20)
#define MAX_DOUBLINGS 10

static size_t round_up(size_t value, size_t power_of_two)
{
	return (value + power_of_two - 1) & -power_of_two;
}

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

/* A program's limit on the size of files is not meant for its queues, so the engine makes them. */
static int ask_for_file(struct context *context, size_t at_least, struct arena *arena, int *fd,
			const char *verb)
{
	struct xr_request request = { .op = XR_OP_MAKE_ARENA, .arena = { arena->size, at_least } };
	struct xr_reply reply;
	int err = context_exchange(context, NULL, &request, -1, &reply, fd);

	arena->size = reply.arena_size;
	/* Nothing in the program's own code could lead its user to this cause. */
	if (err == EFBIG && !explaining)
		explain("%s: %s", verb, reply.why);
	return err ? refuse(verb, err, "%s", reply.why) : 0;
}

/* Sets arena->size to what the engine has mapped, which is 0 if it has not. */
static int share_file(struct context *context, size_t at_least, struct arena *arena, int *fd,
		      const char *verb)
{
	struct xr_request request = { .op = XR_OP_ADD_ARENA, .arena.size = arena->size };
	struct xr_reply reply;
	int err;

	*fd = xr_memfd_create("xroce-rings", arena->size);
	if (*fd < 0 && errno == EFBIG)
		return ask_for_file(context, at_least, arena, fd, verb);
	if (*fd < 0)
		err = refuse(verb, errno, "cannot make %zu bytes for queues", arena->size);
	else
		err = context_exchange(context, verb, &request, *fd, &reply, NULL);
	if (err)
		arena->size = 0;
	return err;
}

static int map_file(struct arena *arena, int fd, const char *verb)
{
	void *base = mmap(NULL, arena->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return refuse(verb, ENOMEM, "cannot map %zu bytes for queues", arena->size);
	arena->base = base;
	if (syscall(SYS_madvise, base, arena->size, MADV_DONTFORK) || keep_room_for_holes(arena))
		return refuse(verb, ENOMEM, "out of memory");
	arena->holes[arena->hole_count++] = (struct extent){ 0, arena->size };
	return 0;
}

static int add_arena(struct context *context, size_t at_least, const char *verb)
{
	struct arenas *arenas = &context->arenas;
	uint32_t doublings = arenas->count < MAX_DOUBLINGS ? arenas->count : MAX_DOUBLINGS;
	struct arena arena = { .size = FIRST_ARENA_SIZE << doublings };
	int err, fd;

	if (arenas->count == XR_MAX_ARENAS)
		return refuse(verb, ENOMEM, "the context's queues fill all %d of its arenas",
			      XR_MAX_ARENAS);
	if (arena.size < at_least)
		arena.size = round_up(at_least, FIRST_ARENA_SIZE);
	err = share_file(context, at_least, &arena, &fd, verb) ?: map_file(&arena, fd, verb);
	library_close(fd);
	/* Both sides number arenas in order, so one that only the engine has stays, without room.
	 */
	if (arena.size)
		arenas->each[arenas->count++] = arena;
	return err;
}

static void remove_hole(struct arena *arena, struct extent *hole)
{
	arena->hole_count--;
	memmove(hole, hole + 1, (arena->holes + arena->hole_count - hole) * sizeof(*hole));
}

static bool carve_from(struct arenas *arenas, uint32_t number, size_t size, struct block *block)
{
	struct arena *arena = &arenas->each[number];

	for (uint32_t i = 0; i < arena->hole_count; i++) {
		if (arena->holes[i].size < size)
			continue;
		if (keep_room_for_holes(arena))
			return false;
		*block = (struct block){ .memory = arena->base + arena->holes[i].offset,
					 .size = size,
					 .span = { arena->holes[i].offset, number, 0 } };
		arena->blocks++;
		arena->holes[i].offset += size;
		arena->holes[i].size -= size;
		if (!arena->holes[i].size)
			remove_hole(arena, &arena->holes[i]);
		return true;
	}
	return false;
}

int block_carve(struct context *context, size_t size, struct block *block, const char *verb)
{
	struct arenas *arenas = &context->arenas;
	int err = 0;

	size = round_up(size, XR_CACHE_LINE);
	pthread_mutex_lock(&arenas->lock);
	for (uint32_t number = 0; !err; number++) {
		if (number == arenas->count)
			err = add_arena(context, size, verb);
		if (!err && carve_from(arenas, number, size, block))
			break;
	}
	pthread_mutex_unlock(&arenas->lock);
	return err;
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
static void scrub(struct arena *arena, struct extent freed, struct extent hole)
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

void block_free(struct context *context, struct block *block)
{
	struct arena *arena = &context->arenas.each[block->span.arena];
	struct extent freed = { block->span.offset, block->size };
	int saved = errno;

	if (!block->memory)
		return;
	pthread_mutex_lock(&context->arenas.lock);
	scrub(arena, freed, add_hole(arena, freed));
	arena->blocks--;
	pthread_mutex_unlock(&context->arenas.lock);
	block->memory = NULL;
	errno = saved;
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
