/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's end of the log that `xroce run --check` reads: see xroce/access_log.h. */
#ifndef XROCE_OBJECTS_MEMORY_ACCESS_LOG_H
#define XROCE_OBJECTS_MEMORY_ACCESS_LOG_H

#include <xroce/access_log.h>

#include "objects/ring.h"

struct access_log {
	struct ring ring;
	uint32_t tail;
};

/* Returns 0, or refuses. */
int access_log_start(struct context *context, const struct xr_span *span);
void access_log_add(struct access_log *log, const struct xr_access *access);

#endif
