// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Opens and closes contexts, and carries them through fork and exit. */
#include "client/verbs/core/context.h"

#include <stdlib.h>

#include "client/memory.h"

static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, context) contexts;

/* A dying engine closes its descriptors last, long after its death shows in memory. */
void context_cut_off(struct context *context)
{
	int saved = errno;

	if (context->cut_off)
		return;
	syscall(SYS_shutdown, context->verbs.context.async_fd, SHUT_RD);
	context->cut_off = true;
	errno = saved;
}

int context_exchange(struct context *context, const char *verb, const struct xr_request *request,
		     int give, struct xr_reply *reply, int *take)
{
	int err;

	pthread_mutex_lock(&context->command_lock);
	err = -xr_call(&context->connection, request, give, reply, take);
	pthread_mutex_unlock(&context->command_lock);
	if (err == EIO && !reply->error)
		context_cut_off(context);
	return err && verb ? refuse(verb, err, "%s", reply->why) : err;
}

int context_query(struct ibv_context *context, const char *verb, enum xr_op op,
		  struct xr_reply *reply)
{
	struct xr_request request = { .op = op };
	int err = context_claim(to_context(context), verb);

	if (err)
		return err;
	request.device = to_context(context)->device;
	return context_exchange(to_context(context), verb, &request, -1, reply, NULL);
}

void context_notice_hangup(struct context *context)
{
	struct xr_request request = { .op = XR_OP_QUERY_DEVICE };
	struct xr_reply reply;

	request.device = context->device;
	context_exchange(context, NULL, &request, -1, &reply, NULL);
}

static int open_channel(struct context *context, enum xr_channel_kind kind, int *fd,
			const char *verb)
{
	struct xr_request request = { .op = XR_OP_CREATE_CHANNEL };
	struct xr_reply reply;

	request.channel.kind = kind;
	return context_exchange(context, verb, &request, -1, &reply, fd);
}

static int open_device(struct context *context, const char *verb)
{
	struct ibv_device *device = context->verbs.context.device;
	struct xr_request request = { .op = XR_OP_OPEN_DEVICE };
	struct xr_reply reply;
	struct block block;
	int err;

	context->device = device_find(&context->connection, device);
	if (context->device == XR_NO_DEVICE)
		return refuse(verb, ENODEV, "the engine no longer has a device %s", device->name);
	err = memory_share(&context->connection, verb, &context->fast_copy);
	if (!err)
		err = block_carve(context, sizeof(struct xr_ready_list), &block, verb);
	if (err)
		return err;
	context->ready_list = block.memory;
	request.open.ready_list = block.span;
	request.open.device = context->device;
	return context_exchange(context, verb, &request, -1, &reply, NULL);
}

static int ask_for_faults(struct context *context, const char *verb)
{
	struct xr_request request = { .op = XR_OP_SET_FAULTS };
	const struct xr_faults none = { .seed = faults.engine.seed };
	struct xr_reply reply;

	if (faults_error[0]) {
		explain("%s: %s", XR_ENV_FAULT, faults_error);
		return EINVAL;
	}
	if (!memcmp(&faults.engine, &none, sizeof(none)))
		return 0;
	request.faults = faults.engine;
	return context_exchange(context, verb, &request, -1, &reply, NULL);
}

static int ask_for_notes(struct context *context, const char *verb)
{
	int err;
	int fd;

	if (!explaining)
		return 0;
	err = open_channel(context, XR_CHANNEL_NOTES, &fd, verb);
	if (err)
		return err;
	err = notes_start(&context->notes, fd);
	return err ? refuse(verb, err, "cannot start the thread that prints explanations") : 0;
}

/* Safe to repeat, and safe in the child of a fork, which must not disturb the shared sockets. */
static void close_descriptors(struct context *context)
{
	library_close(context->notes.fd);
	library_close(context->verbs.context.async_fd);
	xr_disconnect(&context->connection);
	context->notes.fd = -1;
	context->verbs.context.async_fd = -1;
	context->verbs.context.cmd_fd = -1;
}

static void forget_objects(struct context *context, bool mapped)
{
	arenas_release(&context->arenas, mapped);
	free(context->objects.slots);
	free(context->regions);
	context->objects = (struct object_table){ 0 };
	context->regions = NULL;
	LIST_INIT(&context->receiving_cqs);
}

static int start_session(struct context *context, const char *verb)
{
	int err = library_connect(&context->connection, verb);

	if (err)
		return err;
	context->cut_off = false;
	context->fatal_reported = false;
	context->regions = calloc(REGION_BUCKETS, sizeof(*context->regions));
	err = context->regions ? open_device(context, verb) : refuse(verb, ENOMEM, "out of memory");
	if (!err)
		err = open_channel(context, XR_CHANNEL_ASYNC, &context->verbs.context.async_fd,
				   verb);
	if (!err)
		err = ask_for_faults(context, verb);
	if (!err)
		err = ask_for_notes(context, verb);
	if (err) {
		close_descriptors(context);
		forget_objects(context, true);
		errno = err;
		return err;
	}
	context->verbs.context.cmd_fd = context->connection.fd;
	context->generation = library_generation;
	return 0;
}

int context_claim(struct context *context, const char *verb)
{
	int err = 0;

	if (likely(context->generation == library_generation))
		return 0;
	pthread_mutex_lock(&contexts_lock);
	if (context->generation != library_generation) {
		forget_objects(context, false);
		err = start_session(context, verb);
	}
	pthread_mutex_unlock(&contexts_lock);
	return err;
}

/* For the locks that fork does not hold, whose owners the child may lack. */
static void reset_locks(struct context *context)
{
	pthread_mutex_init(&context->command_lock, NULL);
	pthread_mutex_init(&context->adoption_lock, NULL);
	pthread_mutex_init(&context->verbs.context.mutex, NULL);
	pthread_cond_init(&context->acknowledged, NULL);
}

static void before_fork(void)
{
	pthread_mutex_lock(&contexts_lock);
	for (struct context *each = LIST_FIRST(&contexts); each; each = LIST_NEXT(each, link)) {
		pthread_mutex_lock(&each->arenas.lock);
		pthread_mutex_lock(&each->lock);
	}
}

static void after_fork(void)
{
	for (struct context *each = LIST_FIRST(&contexts); each; each = LIST_NEXT(each, link)) {
		pthread_mutex_unlock(&each->lock);
		pthread_mutex_unlock(&each->arenas.lock);
	}
	pthread_mutex_unlock(&contexts_lock);
}

static void after_fork_in_child(void)
{
	for (struct context *each = LIST_FIRST(&contexts); each; each = LIST_NEXT(each, link)) {
		close_descriptors(each);
		reset_locks(each);
	}
	after_fork();
}

static void watch_forks(void)
{
	library_on_fork(before_fork, after_fork, after_fork_in_child);
}

static void explain_at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	/* A signal handler may have called exit in the middle of a verb. */
	if (pthread_mutex_trylock(&contexts_lock))
		return;
	for (struct context *each = LIST_FIRST(&contexts); each; each = LIST_NEXT(each, link)) {
		if (each->generation != library_generation)
			continue;
		notes_drain(&each->notes);
		objects_explain_leaks(each, "before exit");
	}
	pthread_mutex_unlock(&contexts_lock);
}

/* A handler registered this late runs after the destructors of all libraries, which may tidy up. */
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
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct context *context;
	int err;

	pthread_once(&once, watch_forks);
	if (!device)
		return refuse_null(__func__, ENODEV, "the device is NULL");
	if (fault_due(XR_VERB_open_device))
		return NULL;
	context = calloc(1, sizeof(*context));
	if (!context)
		return refuse_null(__func__, ENOMEM, "out of memory");
	context->verbs.context.device = device;
	context->verbs.context.async_fd = -1;
	context->notes.fd = -1;
	pthread_mutex_init(&context->lock, NULL);
	pthread_mutex_init(&context->arenas.lock, NULL);
	reset_locks(context);
	install_operations(&context->verbs);

	/* Under the lock, so that no fork can copy a session that is not on the list. */
	pthread_mutex_lock(&contexts_lock);
	err = start_session(context, __func__);
	if (!err)
		LIST_INSERT_HEAD(&contexts, context, link);
	pthread_mutex_unlock(&contexts_lock);
	if (!err)
		return &context->verbs.context;
	free(context);
	return NULL;
}

/* As with a card, nothing may touch the program's memory once the device is closed. */
static void end_session(struct context *context)
{
	char unread;

	if (explaining)
		objects_explain_leaks(context, "before ibv_close_device");
	syscall(SYS_shutdown, context->connection.fd, SHUT_WR);
	while (syscall(SYS_read, context->connection.fd, &unread, 1) < 0 && errno == EINTR)
		;
	notes_stop(&context->notes);
}

XR_EXPORT int ibv_close_device(struct ibv_context *ibv)
{
	struct context *context = to_context(ibv);
	bool own = context->generation == library_generation;

	pthread_mutex_lock(&contexts_lock);
	LIST_REMOVE(context, link);
	pthread_mutex_unlock(&contexts_lock);
	if (own)
		end_session(context);
	close_descriptors(context);
	forget_objects(context, own);
	free(context);
	return 0;
}
