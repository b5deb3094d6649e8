/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains, with parent domains as their aliases, and XRC domains. */
#ifndef XROCE_CLIENT_VERBS_OBJECTS_DOMAIN_H
#define XROCE_CLIENT_VERBS_OBJECTS_DOMAIN_H

#include "client/verbs/core/object.h"

struct pd {
	struct object object;
	struct pd *base; /* The PD that the engine knows: itself, unless this is a parent domain. */
	struct ibv_pd ibv;
};

struct xrcd {
	struct object object;
	struct ibv_xrcd ibv;
};

static inline struct pd *to_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct pd, ibv);
}

/* Gives the engine's handle for `pd`, which is first made anew if it came through fork. */
int pd_handle(struct ibv_pd *pd, uint32_t *handle, const char *verb);

/* As object_use, and give the engine's handle. */
int pd_use(struct object *user, struct ibv_pd *pd, uint32_t *handle, const char *verb);
int xrcd_use(struct object *user, struct ibv_xrcd *xrcd, uint32_t *handle, const char *verb);

/* As object_new, for an object in `pd`. The PD becomes its used[0]. */
void *pd_new_object(struct ibv_pd *pd, uint32_t kind, size_t size, uint32_t *handle,
		    const char *verb);

#endif
