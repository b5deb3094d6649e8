/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The page protections of a client, from its /proc/PID/maps. /proc/PID/mem ignores them, as a
 * debugger needs: it writes read-only pages and reads inaccessible ones. So the engine checks
 * first.
 */
#ifndef XROCE_DAEMON_DATAPATH_MAPPINGS_H
#define XROCE_DAEMON_DATAPATH_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	bool readable;
	bool writable;
	uint64_t trusted_until; /* In the cache. */
};

/* A zeroed one allows nothing. */
struct mappings {
	FILE *file;
	/* Before Linux 6.11 the file must be read as text, which is slow enough to need a cache. */
	bool text_only;
	bool may_cache;
	unsigned int next_cached;
	struct mapping cache[8];
};

/* Takes the descriptor over if it succeeds. Returns 0 or a negative errno. */
int mappings_open(struct mappings *mappings, int fd);
void mappings_close(struct mappings *mappings);

/* Returns how many of the `length` bytes from `addr` the client could itself read, or write. */
size_t mappings_accessible(struct mappings *mappings, uint64_t addr, size_t length, bool write);

#endif
