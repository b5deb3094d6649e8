// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "objects/comp_counter.h"

#include <errno.h>

int comp_counter_create(struct context *context, const struct xr_counter_request *request,
			struct comp_counter **counter)
{
	struct xr_counter *values =
		client_memory(context->core, context->client, &request->values, sizeof(*values));

	if (!values)
		return -EINVAL;
	*counter = object_new(context, XR_KIND_COUNTER, sizeof(**counter));
	if (!*counter)
		return -ENOMEM;
	(*counter)->values = values;
	(*counter)->counts_bytes = request->counts_bytes;
	object_publish(&(*counter)->object);
	return 0;
}

int comp_counter_attach(struct context *context, const struct xr_counter_request *request,
			struct comp_counter **attached)
{
	struct comp_counter *counter = object_find(context, XR_KIND_COUNTER, request->handle);

	if (!counter)
		return -EINVAL;
	if (!request->ops)
		return refuse(context->core, EINVAL, "op_mask is 0");
	if (request->ops >> XR_COUNTED_OPS)
		return refuse(context->core, EOPNOTSUPP, "op_mask has unknown bits");
	for (unsigned int op = 0; op < XR_COUNTED_OPS; op++)
		if ((request->ops & 1U << op) && attached[op])
			return refuse(context->core, EBUSY,
				      "the QP has a counter for bit 0x%x of op_mask already",
				      1U << op);
	for (unsigned int op = 0; op < XR_COUNTED_OPS; op++) {
		if (request->ops & 1U << op) {
			attached[op] = counter;
			counter->object.users++;
		}
	}
	return 0;
}

void comp_counters_detach(struct comp_counter **attached)
{
	for (unsigned int op = 0; op < XR_COUNTED_OPS; op++)
		if (attached[op])
			attached[op]->object.users--;
}
