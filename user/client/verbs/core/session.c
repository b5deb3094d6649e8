// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/core/session.h"

#include <stdlib.h>

#include "client/memory.h"
#include "client/verbs/copier/copier.h"
#include "client/verbs/core/block.h"

static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list contexts = LIST_EMPTY_HEAD(contexts);

bool connection_describe(struct xr_connection *connection, uint32_t index, struct xr_reply *reply)
{
	struct xr_request request = { .op = XR_OP_QUERY_DEVICE };

	request.device = index;
	return (connection->devices & 1U << index) &&
	       !xr_call(connection, &request, -1, reply, NULL);
}

static int open_channel(struct context *context, enum xr_channel_kind kind, int *fd,
			const char *verb)
{
	struct xr_request request = { .op = XR_OP_CREATE_CHANNEL };
	struct xr_reply reply;

	request.channel.kind = kind;
	return context_exchange(context, verb, &request, -1, &reply, fd);
}

/* The index that the engine has for the device of this name, or XR_NO_DEVICE. */
static uint32_t find_device(struct xr_connection *connection, const struct ibv_device *device)
{
	struct xr_reply reply;

	for (uint32_t index = 0; index < XR_MAX_DEVICES; index++)
		if (connection_describe(connection, index, &reply) &&
		    !strncmp(reply.device.name, device->name, XR_NAME_SIZE))
			return index;
	return XR_NO_DEVICE;
}

static int open_device(struct context *context, const char *verb)
{
	struct ibv_device *device = context->verbs.context.device;
	struct xr_request request = { .op = XR_OP_OPEN_DEVICE };
	struct xr_reply reply;
	struct block block;
	struct stat socket;
	int err;

	if (context->imported_fd < 0) {
		request.open.device = find_device(&context->connection, device);
		if (request.open.device == XR_NO_DEVICE)
			return refuse(verb, ENODEV, "the engine no longer has a device %s",
				      device->name);
	}
	if (!fstat(context->connection.fd, &socket))
		request.open.socket_inode = socket.st_ino;
	err = memory_share(&context->connection, verb, &context->fast_copy);
	if (!err)
		err = block_alloc(context, sizeof(struct xr_ready_list), &block, verb);
	if (err)
		return err;
	context->ready_list = block.memory;
	request.open.ready_list = block.span;
	request.open.meters = library_meters;
	err = context_exchange(context, verb, &request, context->imported_fd, &reply, NULL);
	context->device = reply.created.number;
	return err;
}

static int ask_for_timing(struct context *context, const char *verb)
{
	const struct xr_request request = { .op = XR_OP_SET_TIMING, .timing = fault_timing };
	struct xr_reply reply;

	if (card_error[0]) {
		explain("%s: %s", XR_ENV_CARD, card_error);
		return EINVAL;
	}
	if (!fault_timing.timing)
		return 0;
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
	/* An import that fails leaves its descriptor to the caller, and has not set cmd_fd. */
	if (context->verbs.context.cmd_fd == context->imported_fd)
		library_close(context->imported_fd);
	context->imported_fd = -1;
	trap_close(&context->trap);
	library_close(context->notes.fd);
	library_close(context->verbs.context.async_fd);
	xr_disconnect(&context->connection);
	context->notes.fd = -1;
	context->verbs.context.async_fd = -1;
	context->verbs.context.cmd_fd = -1;
}

static void forget_objects(struct context *context, bool mapped)
{
	if (mapped)
		copier_unmap_pairs(&context->copier);
	memset(&context->copier, 0, sizeof(context->copier));
	arenas_release(&context->arenas, mapped);
	free(context->objects.slots);
	context->objects = (struct object_table){ 0 };
	table_clear(&context->regions, &libc_heap);
}

static int start_session(struct context *context, const char *verb)
{
	const struct ibv_device *device = context->verbs.context.device;
	int err = library_connect(&context->connection, verb);

	if (err)
		return err;
	context->dead = false;
	context->fatal_reported = false;
	/* Opening a context again after a fork is no call of the program's. */
	if (!context->ready_list)
		err = fault_judge_alone(&context->connection, "ibv_open_device",
					device ? device->name : "");
	if (!err)
		err = open_device(context, verb);
	if (!err)
		err = open_channel(context, XR_CHANNEL_ASYNC, &context->verbs.context.async_fd,
				   verb);
	if (!err)
		err = ask_for_timing(context, verb);
	if (!err)
		err = ask_for_notes(context, verb);
	if (!err && check_context_opened)
		err = check_context_opened(context, verb);
	if (err) {
		notes_stop(&context->notes);
		close_descriptors(context);
		forget_objects(context, true);
		errno = err;
		return err;
	}
	context->verbs.context.cmd_fd =
		context->imported_fd >= 0 ? context->imported_fd : context->connection.fd;
	context->generation = library_generation;
	return 0;
}

int context_refuse_closed(struct context *context, const char *verb)
{
	CHECK(context_misused, context);
	return refuse(verb, EINVAL, "the context has been closed");
}

int context_reopen_after_fork(struct context *context, const char *verb)
{
	int err = 0;

	if (likely(context->generation == library_generation))
		return 0;
	if (context->generation == GENERATION_DESTROYED)
		return context_refuse_closed(context, verb);
	pthread_mutex_lock(&contexts_lock);
	if (context->generation != library_generation) {
		forget_objects(context, false);
		err = start_session(context, verb);
	}
	pthread_mutex_unlock(&contexts_lock);
	return err;
}

int context_count_call(struct context *context, const char *verb, uint32_t qpn)
{
	int err = context_reopen_after_fork(context, verb);

	if (err || !verb || !context_may_fail(context, UINT64_MAX))
		return err;
	return context_fault(context, call_named(verb), qpn, verb);
}

int context_query(struct ibv_context *context, const char *verb, enum xr_op op,
		  struct xr_reply *reply)
{
	struct xr_request request = { .op = op };
	int err = context_count_call(to_context(context), verb, 0);

	if (err)
		return err;
	request.device = to_context(context)->device;
	return context_exchange(to_context(context), verb, &request, -1, reply, NULL);
}

/* fork does not take these locks, so a thread that the child lacks may have held them. */
static void reset_locks(struct context *context)
{
	pthread_mutex_init(&context->command_lock, NULL);
	pthread_mutex_init(&context->recreation_lock, NULL);
	pthread_mutex_init(&context->verbs.context.mutex, NULL);
	pthread_cond_init(&context->acknowledged, NULL);
}

static void before_fork(void)
{
	pthread_mutex_lock(&contexts_lock);
	list_for_each(struct context, each, &contexts, link) {
		pthread_mutex_lock(&each->arenas.lock);
		pthread_mutex_lock(&each->lock);
	}
}

static void after_fork(void)
{
	list_for_each(struct context, each, &contexts, link) {
		pthread_mutex_unlock(&each->lock);
		pthread_mutex_unlock(&each->arenas.lock);
	}
	pthread_mutex_unlock(&contexts_lock);
}

static void after_fork_in_child(void)
{
	list_for_each(struct context, each, &contexts, link) {
		close_descriptors(each);
		reset_locks(each);
	}
	after_fork();
}

static void watch_forks(void)
{
	library_on_fork(before_fork, after_fork, after_fork_in_child);
}

void contexts_try_visit(void (*visit)(struct context *context))
{
	if (pthread_mutex_trylock(&contexts_lock))
		return;
	list_for_each(struct context, each, &contexts, link)
		if (each->generation == library_generation)
			visit(each);
	pthread_mutex_unlock(&contexts_lock);
}

int context_open(struct context *context, const char *verb)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err;

	pthread_once(&once, watch_forks);
	context->verbs.context.async_fd = -1;
	context->verbs.context.cmd_fd = -1;
	context->notes.fd = -1;
	pthread_mutex_init(&context->lock, NULL);
	pthread_mutex_init(&context->arenas.lock, NULL);
	reset_locks(context);

	/* Under the lock, so that no fork can copy a session that is not on the list. */
	pthread_mutex_lock(&contexts_lock);
	err = start_session(context, verb);
	if (!err)
		list_prepend(&contexts, &context->link);
	pthread_mutex_unlock(&contexts_lock);
	return err;
}

/* Waits until the engine has closed its end: as with a card, it then touches no more memory. */
static void end_session(struct context *context)
{
	char unread;

	syscall(SYS_shutdown, context->connection.fd, SHUT_WR);
	while (syscall(SYS_read, context->connection.fd, &unread, 1) < 0 && errno == EINTR)
		;
	notes_stop(&context->notes);
}

void context_close(struct context *context, void (*after_session)(struct context *context))
{
	bool own = context->generation == library_generation;

	pthread_mutex_lock(&contexts_lock);
	list_remove(&context->link);
	pthread_mutex_unlock(&contexts_lock);
	if (own) {
		background_thread_stop(&context->trap.thread);
		background_thread_stop(&context->copier.thread);
		end_session(context);
		after_session(context);
		CHECK(context_closed, context);
	}
	close_descriptors(context);
	forget_objects(context, own);
}
