/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A client's address space, and the two ways to copy to and from it. */
#ifndef XROCE_DAEMON_DATAPATH_CLIENT_MEMORY_H
#define XROCE_DAEMON_DATAPATH_CLIENT_MEMORY_H

#include "daemon/datapath/mappings.h"
#include "objects/context.h"

struct space {
	struct client *client;
	pid_t pid;
	int memory; /* Its /proc/self/mem, which is bound to the address space; or -1. */
	struct mappings mappings; /* Checked before each copy through `memory`. */
	uint64_t guard;
};

/* Finds out which copies work, and sets client->fast_copy. It may keep `*fd`. */
int space_open(struct space *space, struct core *core, const struct xr_request *request, int *fd);
/* Takes the client's /proc/self/maps, without which no slow copy is made. It may keep `*fd`. */
int space_add_mappings(struct space *space, struct core *core, int *fd);
void space_close(struct space *space);

size_t space_copy(struct space *space, const struct transfer *transfer,
		  struct xr_driver_counters *counters);
/* Whether the address space has ended, by exit or by exec. */
bool space_is_gone(const struct space *space);

/* Maps a client's memfd, which must be sealed against shrinking. Charges the owner's quota. */
int shared_map(struct arena *arena, struct core *core, const struct owner *owner, int fd,
	       uint64_t size);
void shared_unmap(struct arena *arena, const struct owner *owner);

#endif
