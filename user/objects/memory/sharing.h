/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Contexts that share their PDs, MRs, MWs and DMs, as after ibv_import_device. */
#ifndef XROCE_OBJECTS_MEMORY_SHARING_H
#define XROCE_OBJECTS_MEMORY_SHARING_H

#include "objects/context.h"

/* A context of this user and worker that the socket names, or NULL. */
struct context *sharing_find(struct core *core, const struct owner *owner, uint64_t socket_inode);
/* The newcomer must be of the same user, worker and device, and have no shared objects yet. */
void sharing_join(struct context *newcomer, struct context *member);
/* The shared objects stay with the others, if there are any, but not this client's memory. */
void sharing_leave(struct context *context);

int sharing_query(struct context *context, uint32_t kind, uint32_t handle, struct xr_reply *reply);

#endif
