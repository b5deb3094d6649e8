// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Opens and closes devices, and under --explain names what a program never destroyed. */
#include <stdlib.h>

#include "client/verbs/core/object.h"

static void explain_leftovers(struct context *context)
{
	notes_drain(&context->notes);
	objects_explain_leaks(context, "before exit");
}

/* A signal handler may have called exit in the middle of a verb, which may hold the list of
 * contexts. */
static void explain_at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	contexts_try_visit(explain_leftovers);
}

/* A handler registered this late runs after all libraries' destructors, which may free objects. */
__attribute__((destructor)) static void watch_exit(void)
{
	if (explaining)
		on_exit(explain_at_exit, NULL);
}

static void install_operations(struct verbs_context *verbs)
{
	verbs->sz = sizeof(*verbs);
	verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	verbs->context.num_comp_vectors = XR_COMP_VECTORS;
	device_install(verbs);
	port_install(verbs);
	domain_install(verbs);
	mr_install(verbs);
	cq_install(verbs);
	poll_install(verbs);
	srq_install(verbs);
	qp_install(verbs);
	send_install(verbs);
	receive_install(verbs);
	unsupported_install(verbs);
}

XR_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct context *context;

	if (!device)
		return refuse_null(__func__, ENODEV, "the device is NULL");
	if (fault_due(XR_VERB_open_device))
		return NULL;
	context = calloc(1, sizeof(*context));
	if (!context)
		return refuse_null(__func__, ENOMEM, "out of memory");
	context->verbs.context.device = device;
	install_operations(&context->verbs);
	if (!context_open(context, __func__))
		return &context->verbs.context;
	free(context);
	return NULL;
}

XR_EXPORT int ibv_close_device(struct ibv_context *ibv)
{
	struct context *context = to_context(ibv);

	if (explaining && context->generation == library_generation)
		objects_explain_leaks(context, "before ibv_close_device");
	context_close(context);
	free(context);
	return 0;
}
