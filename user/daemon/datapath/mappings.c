// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/datapath/mappings.h"

#include <errno.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/procmap_query.h"

enum {
	/* A cached mapping is trusted for this many times as long as it took to find. */
	CACHE_FACTOR = 16
};

int mappings_open(struct mappings *mappings, int fd)
{
	mappings->file = fdopen(fd, "r");
	return mappings->file ? 0 : -errno;
}

void mappings_close(struct mappings *mappings)
{
	if (mappings->file)
		fclose(mappings->file);
	*mappings = (struct mappings){ 0 };
}

/* The lines are in the order of their addresses, and start "START-END rwxp". */
static bool find_in_text(FILE *file, uint64_t addr, struct mapping *found)
{
	char range[40], access[5], *dash;

	/* A rewind alone could be served from the stream's buffer, with old text. */
	fflush(file);
	rewind(file);
	while (fscanf(file, "%39s %4s%*[^\n]", range, access) == 2) {
		found->start = strtoull(range, &dash, 16);
		found->end = *dash ? strtoull(dash + 1, NULL, 16) : 0;
		found->readable = access[0] == 'r';
		found->writable = access[1] == 'w';
		if (addr < found->end)
			return addr >= found->start;
	}
	return false;
}

static bool allows(const struct mapping *mapping, uint64_t addr, bool write)
{
	return addr >= mapping->start && addr < mapping->end &&
	       (write ? mapping->writable : mapping->readable);
}

/* The cache only ever grants: a refusal always comes from the text as it is now. */
static bool find_slowly(struct mappings *mappings, uint64_t addr, bool write, struct mapping *found)
{
	uint64_t start = clock_now(CLOCK_MONOTONIC), end;

	for (size_t i = 0; i < ARRAY_SIZE(mappings->cache); i++) {
		*found = mappings->cache[i];
		if (start < found->trusted_until && allows(found, addr, write))
			return true;
	}
	if (!find_in_text(mappings->file, addr, found))
		return false;
	if (mappings->may_cache) {
		end = clock_now(CLOCK_MONOTONIC);
		found->trusted_until = end + min(CACHE_FACTOR * (end - start), 10 * MILLISECOND);
		mappings->cache[mappings->next_cached++ % ARRAY_SIZE(mappings->cache)] = *found;
	}
	return true;
}

static bool find(struct mappings *mappings, uint64_t addr, bool write, struct mapping *found)
{
	struct vma_query query = { .size = sizeof(query), .query_addr = addr };

	if (mappings->text_only)
		return find_slowly(mappings, addr, write, found);
	if (ioctl(fileno(mappings->file), VMA_QUERY, &query)) {
		mappings->text_only = errno == ENOTTY;
		return mappings->text_only && find_slowly(mappings, addr, write, found);
	}
	*found = (struct mapping){ .start = query.vma_start,
				   .end = query.vma_end,
				   .readable = query.vma_flags & VMA_READABLE,
				   .writable = query.vma_flags & VMA_WRITABLE };
	return true;
}

size_t mappings_accessible(struct mappings *mappings, uint64_t addr, size_t length, bool write)
{
	struct mapping mapping;
	size_t allowed = 0;

	while (mappings->file && allowed < length &&
	       find(mappings, addr + allowed, write, &mapping) &&
	       allows(&mapping, addr + allowed, write))
		allowed = min(mapping.end - addr, length);
	return allowed;
}
