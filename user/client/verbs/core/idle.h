/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What an empty poll does where cores are scarce, and the engine needs this one to make progress.
 *
 * It yields. But a yield to a process that never yields back loses a whole time slice, so while
 * that keeps happening, it sleeps for a moment instead, and the engine wakes it.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_IDLE_H
#define XROCE_CLIENT_VERBS_CORE_IDLE_H

#include "client/verbs/core/object.h"

/* `waiting` counts the completions that the object has for the program. */
void idle_wait(struct object *object, uint32_t (*waiting)(struct object *object));

/*
 * Whether to call idle_wait(). The caller must then look again: milliseconds may have passed, and a
 * program takes an empty poll to mean that nothing has completed until now.
 */
static inline bool idle_is_wanted(const struct context *context)
{
	return context->connection.flags & XR_ENGINE_CROWDED;
}

#endif
