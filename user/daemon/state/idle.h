/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a worker does when it finds no work. It yields for a while, since programs that poll yield
 * too, and then sleeps. A yield that takes long shows that the core is shared with one that does
 * not.
 */
#ifndef XROCE_DAEMON_STATE_IDLE_H
#define XROCE_DAEMON_STATE_IDLE_H

#include <stdbool.h>
#include <stdint.h>

struct waiting {
	bool dedicated;
	bool backlog; /* Set by a round that found many packets waiting. */
	bool short_slice;
	unsigned int slowness; /* Of this machine: a factor for the times. */
	unsigned int strikes;  /* Long yields in a row. */
	uint64_t busy_at;
	uint64_t yielded_at; /* 0 unless the last round ended with a yield. */
	uint64_t moved_at;
	uint64_t struck_at;
	uint64_t contested_until;
};

/* On the worker's own thread. */
void waiting_init(struct waiting *waiting, bool dedicated);
/* Ends a round of the loop. Returns whether the worker should sleep. */
bool waiting_round(struct waiting *waiting, bool busy, uint64_t now);

#endif
