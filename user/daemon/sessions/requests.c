// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Answers a session's commands, or passes them to the engine with what their descriptors stand for.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <xroce/memfd.h>

#include "daemon/datapath/captures.h"
#include "daemon/network/links.h"
#include "daemon/network/stats.h"
#include "daemon/sessions/channel.h"
#include "daemon/sessions/session.h"
#include "engine/migrate.h"
#include "transport/faults.h"

/* With fewer CPUs than this for each worker, clients that spin would starve it. */
enum {
	ROOMY_CPUS = 8
};

/* Each capture costs every packet a little, whoever sent it. */
enum {
	MAX_CAPTURES = 8
};

static struct core *core_of(const struct exchange *exchange)
{
	return main_core(exchange->daemon);
}

/* `err` is the negative errno with which the engine failed to get something for the command. */
static int refuse_for_want(const struct exchange *exchange, int err)
{
	if (err == -EMFILE)
		return refuse(core_of(exchange), EMFILE,
			      "the engine is out of file descriptors; raise its 'ulimit -n'");
	return refuse(core_of(exchange), -err, "the engine is short of resources: %s",
		      strerror(-err));
}

static int hello(struct exchange *exchange)
{
	const struct options *options = &exchange->daemon->options;
	struct xr_reply *reply = &exchange->reply;
	cpu_set_t cpus;

	reply->hello.version = XR_ABI_VERSION;
	if (exchange->request.hello.version != XR_ABI_VERSION)
		return refuse(
			core_of(exchange), EPROTO,
			"the engine speaks version %d, and the library version %u; use one build",
			XR_ABI_VERSION, exchange->request.hello.version);
	if (exchange->session->refusal == REFUSED_FOR_DESCRIPTORS)
		return refuse_for_want(exchange, -EMFILE);
	if (exchange->session->refusal)
		return refuse(core_of(exchange), EMFILE,
			      "user %u may hold at most %u connections to the engine; close some",
			      exchange->session->user->uid,
			      (unsigned int)quota_limit(QUOTA_SESSIONS));
	exchange->session->greeted = true;
	if (options->local)
		reply->hello.flags |= XR_ENGINE_LOCAL_ONLY;
	if (!options->poll && (sched_getaffinity(getppid(), sizeof(cpus), &cpus) ||
			       CPU_COUNT(&cpus) < (int)(ROOMY_CPUS * options->workers)))
		reply->hello.flags |= XR_ENGINE_CROWDED;
	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
		reply->hello.devices |= exchange->daemon->links[i] ? 1U << i : 0;
	reply->hello.pid = getpid();
	exchange->reply_fd = exchange->daemon->sessions->status;
	exchange->reply_fd_is_lent = true;
	return 0;
}

static struct link *find_link(struct exchange *exchange, uint32_t index)
{
	if (index < XR_MAX_DEVICES && exchange->daemon->links[index])
		return exchange->daemon->links[index];
	core_set_why(core_of(exchange), "the device has been removed");
	return NULL;
}

static int query_device(struct exchange *exchange)
{
	const struct link *link = find_link(exchange, exchange->request.device);
	struct session *session = exchange->session;

	if (!link)
		return -ENODEV;
	if (exchange->request.op == XR_OP_QUERY_GIDS) {
		memcpy(exchange->reply.gids, link->state.gids, sizeof(link->state.gids));
		return 0;
	}
	exchange->reply.device = link->state.info;
	worker_enter(session->worker);
	if (session->context && faults_port_down(session->context))
		exchange->reply.device.flags &= ~XR_DEVICE_ACTIVE;
	worker_leave(session->worker);
	return 0;
}

static int query_counters(struct exchange *exchange)
{
	uint32_t device = exchange->request.device;

	if (device != XR_NO_DEVICE && !find_link(exchange, device))
		return -ENODEV;
	workers_enter(exchange->daemon);
	stats_read(exchange->daemon, device, &exchange->reply);
	workers_leave(exchange->daemon);
	return 0;
}

struct file_sink {
	struct record_sink sink;
	FILE *file;
};

static void put_record(struct record_sink *sink, const struct xr_record *record)
{
	fwrite(record, sizeof(*record), 1, container_of(sink, struct file_sink, sink)->file);
}

static int list_objects(struct exchange *exchange)
{
	struct file_sink out = { { &exchange->session->client.owner, put_record }, NULL };
	struct daemon *daemon = exchange->daemon;
	int fd = memfd_create("xroce-records", MFD_CLOEXEC);

	out.file = fd < 0 ? NULL : fdopen(fd, "w");
	for (unsigned int i = 0; out.file && i < daemon->options.workers; i++) {
		worker_enter(daemon->workers[i]);
		engine_list(daemon->workers[i]->engine, &out.sink);
		worker_leave(daemon->workers[i]);
	}
	if (out.file && !fflush(out.file) && !ferror(out.file) && !lseek(fd, 0, SEEK_SET))
		exchange->reply_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (out.file)
		fclose(out.file);
	else if (fd >= 0)
		close(fd);
	return exchange->reply_fd < 0 ? refuse_memory(core_of(exchange)) : 0;
}

static int hold(struct exchange *exchange)
{
	int err = session_count_as_client(exchange->daemon, exchange->session);

	return err ? refuse_for_want(exchange, err) : 0;
}

static int administer(struct exchange *exchange)
{
	struct xr_request *request = &exchange->request;
	struct daemon *daemon = exchange->daemon;
	struct core *core = core_of(exchange);
	struct error_text error;
	int err;

	if (!exchange->session->client.owner.privileged)
		return refuse(core, EPERM,
			      "only root may change or stop the system's engine; use sudo");
	if (request->op == XR_OP_STOP) {
		daemon->stopping = true;
		return 0;
	}
	if (daemon->options.local)
		return refuse(core, EPERM, "the local-only device is fixed; 'xroce stop' ends it");
	if (request->link.name[XR_NAME_SIZE - 1] ||
	    request->link.netdev[XR_INTERFACE_NAME_SIZE - 1])
		return refuse(core, EINVAL, "that name is too long");
	err = request->op == XR_OP_ADD_LINK
		      ? link_add(daemon, request->link.name, request->link.netdev, &error)
		      : link_delete(daemon, request->link.name, &error);
	return err ? refuse(core, -err, "%s", error.text) : 0;
}

static int capture(struct exchange *exchange)
{
	const uint32_t device = exchange->request.capture.device;
	struct session *session = exchange->session;
	int err;

	if (device != XR_NO_DEVICE && !find_link(exchange, device))
		return -ENODEV;
	if (session->user->captures == MAX_CAPTURES) {
		core_of(exchange)->counters.quota_refusals++;
		return refuse(core_of(exchange), ENOMEM,
			      "user %u may run at most %d captures; stop one", session->user->uid,
			      MAX_CAPTURES);
	}
	err = capture_start(exchange->daemon, &session->client.owner, &exchange->request,
			    exchange->received_fd, &session->capture);
	session->user->captures += !err;
	return err;
}

static int share_memory(struct exchange *exchange)
{
	struct session *session = exchange->session;
	int err;

	if (session->client.space)
		return refuse(core_of(exchange), EINVAL, "the memory is shared already");
	err = space_open(&session->space, core_of(exchange), &exchange->request,
			 &exchange->received_fd);
	exchange->reply.memory.fast_copy = session->client.fast_copy;
	return err;
}

static int share_mappings(struct exchange *exchange)
{
	return space_add_mappings(&exchange->session->space, core_of(exchange),
				  &exchange->received_fd);
}

static int map_arena(struct exchange *exchange, int fd, uint64_t size)
{
	struct client *client = &exchange->session->client;
	int err;

	if (client->arena_count == XR_MAX_ARENAS)
		return refuse(core_of(exchange), ENOMEM, "a context has at most %d arenas",
			      XR_MAX_ARENAS);
	err = shared_map(&client->arenas[client->arena_count], core_of(exchange), &client->owner,
			 fd, size);
	if (!err)
		client->arena_count++;
	return err;
}

static int add_arena(struct exchange *exchange)
{
	return map_arena(exchange, exchange->received_fd, exchange->request.arena.size);
}

static int make_arena(struct exchange *exchange)
{
	uint64_t size = least(exchange->request.arena.size, xr_file_size_limit());
	int fd, err;

	if (size < exchange->request.arena.min_size)
		return refuse(
			core_of(exchange), EFBIG,
			"a queue needs %" PRIu64
			" bytes of shared memory, more than 'ulimit -f' allows this program and the engine; raise it, and restart the engine",
			exchange->request.arena.min_size);
	fd = xr_memfd_create("xroce-rings", size);
	if (fd < 0)
		return refuse_for_want(exchange, -errno);
	err = map_arena(exchange, fd, size);
	if (err) {
		close(fd);
		return err;
	}
	exchange->reply.arena_size = size;
	exchange->reply_fd = fd;
	return 0;
}

static int add_mailbox(struct exchange *exchange)
{
	struct session *session = exchange->session;

	return mailbox_map(&session->mailbox, core_of(exchange), &session->client.owner,
			   exchange->received_fd);
}

static struct worker *least_used(struct daemon *daemon)
{
	struct worker *best = daemon->workers[0];

	for (unsigned int i = 1; i < daemon->options.workers; i++)
		if (daemon->workers[i]->contexts < best->contexts)
			best = daemon->workers[i];
	return best;
}

/* Leaves the worker, and brings the cause of a refusal along. */
static int leave_with(struct exchange *exchange, struct worker *worker, int err)
{
	if (err && worker->index)
		core_set_why(core_of(exchange), "%s", worker_core(worker)->why);
	worker_leave(worker);
	return err;
}

static int open_device(struct exchange *exchange)
{
	struct worker *worker = least_used(exchange->daemon);
	const struct xr_request *request = &exchange->request;
	struct session *session = exchange->session;
	int err;

	if (!session->client.space)
		return refuse(core_of(exchange), EINVAL, "the memory has not been shared");
	if (!find_link(exchange, request->open.device))
		return -ENODEV;
	err = hold(exchange);
	if (err)
		return err;
	worker_enter(worker);
	err = context_new(worker_core(worker)->devices[request->open.device], &session->client,
			  &request->open.ready_list, &session->context);
	if (!err) {
		session->worker = worker;
		worker->contexts++;
	}
	return leave_with(exchange, worker, err);
}

static int refuse_channel(struct exchange *exchange, int err)
{
	if (err != -EDQUOT)
		return refuse_for_want(exchange, err);
	core_of(exchange)->counters.quota_refusals++;
	return refuse(core_of(exchange), EMFILE,
		      "user %u may hold at most %" PRIu64
		      " of the engine's descriptors in event channels; raise its 'ulimit -n'",
		      exchange->session->user->uid, channel_descriptor_quota(exchange->daemon));
}

static int make_channel(struct exchange *exchange, struct channel **channel)
{
	int err = channel_open(exchange->daemon, exchange->session, channel);

	return err ? refuse_channel(exchange, err) : 0;
}

/* Hands the channel's end to the client, or drops a channel that the engine has refused. */
static int settle_channel(struct exchange *exchange, struct channel *channel, int err)
{
	if (channel && err) {
		channel_close(channel);
	} else if (channel) {
		exchange->reply_fd = channel_client_fd(channel);
		exchange->reply_fd_is_lent = true;
	}
	return err;
}

static int open_cm(struct exchange *exchange)
{
	struct session *session = exchange->session;
	int err = hold(exchange);

	if (err)
		return err;
	worker_enter(session->worker);
	err = cm_channels_open(exchange->daemon, session, &exchange->reply.created.handle,
			       &exchange->reply_fd);
	worker_leave(session->worker);
	return err ? refuse_channel(exchange, err) : 0;
}

static int command_cm(struct exchange *exchange)
{
	struct session *session = exchange->session;

	worker_enter(session->worker);
	return leave_with(exchange, session->worker,
			  cm_channels_command(session, &exchange->request, &exchange->reply));
}

/* Without asking the file system, which could be the client's own and never answer. */
static bool identify(int fd, struct file_identity *file)
{
	struct statx status;

	/* Anybody can have such a descriptor of a file that they may not open. */
	if ((fcntl(fd, F_GETFL) & O_PATH) ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_BTIME, &status))
		return false;
	file->device = makedev(status.stx_dev_major, status.stx_dev_minor);
	file->inode = status.stx_ino;
	/* A domain can outlive its file, whose inode number then goes to a stranger's. */
	if (status.stx_mask & STATX_BTIME)
		file->inode ^= (status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec) *
			       0x9e3779b97f4a7c15;
	return true;
}

/* XRC delivers across processes, so all contexts that use it share worker 0. */
static int prepare_xrcd(struct exchange *exchange, struct file_identity *file)
{
	struct session *session = exchange->session;
	struct worker *from = session->worker, *to = exchange->daemon->workers[0];
	int err;

	if (exchange->received_fd >= 0 && !identify(exchange->received_fd, file))
		return refuse(core_of(exchange), EBADF, "the XRC domain's file is unusable");
	if (from == to)
		return 0;
	worker_enter(from);
	err = engine_migrate(session->context, to->engine);
	if (!err) {
		from->contexts--;
		to->contexts++;
		session->worker = to;
	}
	return leave_with(exchange, from, err);
}

static int command_context(struct exchange *exchange)
{
	struct session *session = exchange->session;
	struct enclosure enclosure = { 0 };
	struct file_identity file;
	int err = 0;

	if (exchange->request.op == XR_OP_DESTROY)
		exchange->daemon->sessions->objects_destroyed = true;
	if (exchange->request.op == XR_OP_CREATE_CHANNEL)
		err = make_channel(exchange, &enclosure.channel);
	if (exchange->request.op == XR_OP_CREATE_XRCD) {
		err = prepare_xrcd(exchange, &file);
		enclosure.file = exchange->received_fd >= 0 ? &file : NULL;
	}
	if (err)
		return err;
	worker_enter(session->worker);
	/* What was posted before the command starts before it. */
	context_watch(session->context);
	worker_step(session->worker);
	err = engine_command(session->context, &exchange->request, &enclosure, &exchange->reply);
	return settle_channel(exchange, enclosure.channel,
			      leave_with(exchange, session->worker, err));
}

void request_doorbell(struct daemon *daemon, struct session *session)
{
	main_core(daemon)->counters.doorbells++;
	if (!session->context)
		return;
	worker_enter(session->worker);
	context_watch(session->context);
	worker_leave(session->worker);
}

/* Returns NULL for a command that the session cannot give in its state. */
static int (*handler_for(const struct session *session, uint32_t op))(struct exchange *)
{
	static int (*const anytime[])(struct exchange *) = {
		[XR_OP_HELLO] = hello,
		[XR_OP_QUERY_DEVICE] = query_device,
		[XR_OP_QUERY_GIDS] = query_device,
		[XR_OP_QUERY_COUNTERS] = query_counters,
		[XR_OP_LIST_OBJECTS] = list_objects,
		[XR_OP_HOLD] = hold,
		[XR_OP_ADD_LINK] = administer,
		[XR_OP_DELETE_LINK] = administer,
		[XR_OP_STOP] = administer,
		[XR_OP_ADD_MAILBOX] = add_mailbox,
		[XR_OP_ADD_ARENA] = add_arena,
		[XR_OP_MAKE_ARENA] = make_arena,
	};
	static int (*const at_first[])(struct exchange *) = {
		[XR_OP_CAPTURE] = capture,
		[XR_OP_SHARE_MEMORY] = share_memory,
		[XR_OP_SHARE_MAPPINGS] = share_mappings,
		[XR_OP_OPEN_DEVICE] = open_device,
		[XR_OP_OPEN_CM] = open_cm,
	};

	if (!session->greeted && op != XR_OP_HELLO)
		return NULL;
	if (op < ARRAY_SIZE(anytime) && anytime[op])
		return anytime[op];
	if (session->context)
		return command_context;
	if (session->cm.size && op != XR_OP_OPEN_CM)
		return op == XR_OP_CM ? command_cm : NULL;
	return op < ARRAY_SIZE(at_first) && !session->capture ? at_first[op] : NULL;
}

void request_answer(struct exchange *exchange)
{
	int (*handler)(struct exchange *) = handler_for(exchange->session, exchange->request.op);
	struct core *core = core_of(exchange);
	int err;

	core->why[0] = '\0';
	core->counters.commands++;
	core->counters.bad_requests += !handler;
	if (!handler)
		err = refuse(core, EINVAL, "the command is malformed, or out of order");
	else
		err = exchange->had_no_room ? refuse_for_want(exchange, -EMFILE)
					    : handler(exchange);
	exchange->reply.error = -err;
	if (err)
		memcpy(exchange->reply.why, core->why, strlen(core->why));
}
