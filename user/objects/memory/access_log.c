// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "objects/memory/access_log.h"

#include <errno.h>

int access_log_start(struct context *context, const struct xr_span *span)
{
	struct ring ring;

	if (context->access_log)
		return refuse(context->core, EINVAL, "a context has one log of accesses");
	if (!ring_map(&ring, context, span, XR_ACCESS_LOG_SHAPE))
		return -EINVAL;
	context->access_log = core_alloc(context->core, sizeof(*context->access_log));
	if (!context->access_log)
		return refuse_memory(context->core);
	context->access_log->ring = ring;
	return 0;
}

void access_log_add(struct access_log *log, const struct xr_access *access)
{
	struct xr_ring *shared = log->ring.shared;

	if (log->tail - atomic_load(&shared->head) >= log->ring.shape.slots) {
		atomic_fetch_add(&shared->signal, 1);
		return;
	}
	memcpy(ring_entry(&log->ring, log->tail), access, sizeof(*access));
	atomic_store(&shared->tail, ++log->tail);
}
