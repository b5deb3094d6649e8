/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory regions and windows. */
#ifndef XROCE_CLIENT_VERBS_OBJECTS_MR_H
#define XROCE_CLIENT_VERBS_OBJECTS_MR_H

#include "client/verbs/objects/domain.h"

struct mw {
	struct object object; /* Its number is the key as allocated. */
	struct ibv_mw ibv;
};

/* A copy of what the data path needs to know about a region. */
struct region_view {
	uint64_t iova;
	uint64_t length; /* 0 where the library must not read it. */
	uintptr_t addr;
	uint32_t key;
	uint32_t epoch; /* The copy is valid while this is the region_epoch. */
};

/* Looks `key` up for a QP of the PD with handle `pd`. */
void region_look_up(struct context *context, uint32_t key, uint32_t pd, struct region_view *view);

#endif
