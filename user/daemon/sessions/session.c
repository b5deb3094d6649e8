// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sessions/session.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "daemon/datapath/captures.h"
#include "daemon/sessions/close_timeout.h"

enum {
	/* So many sessions may wait to be told why they are refused. */
	REFUSALS_WAITING = 16,
	/* The last descriptors are the engine's own, and as many before those are root's. */
	RESERVED_DESCRIPTORS = 64,
	/* Enough for a server and a client, each with a context and a few channels. */
	MIN_CLIENT_DESCRIPTORS = 32,
	/*
	 * A block of this size gets a mapping of its own, whose pages exist only once they are
	 * used. Left alone, malloc raises its threshold, and then clears and keeps whole send
	 * queues.
	 */
	MAPPED_BLOCK_SIZE = 32 << 10,
};

static struct user *user_get(struct sessions *sessions, uid_t uid)
{
	struct user *user;

	list_for_each(struct user, known, &sessions->users, link) {
		if (known->uid == uid) {
			known->sessions++;
			return known;
		}
	}
	user = calloc(1, sizeof(*user));
	if (user) {
		user->uid = uid;
		user->sessions = 1;
		list_append(&sessions->users, &user->link);
	}
	return user;
}

static void user_put(struct user *user)
{
	if (--user->sessions)
		return;
	list_remove(&user->link);
	free(user);
}

static void read_name(pid_t pid, char name[16])
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (read(fd, name, 15) > 0)
		name[strcspn(name, "\n")] = '\0';
	close(fd);
}

/* A new descriptor has the lowest number that is free, so its number tells how many are open. */
bool session_may_keep(const struct session *session, int fd)
{
	const rlim_t reserve = RESERVED_DESCRIPTORS * (session->client.owner.privileged ? 1 : 2);
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) || fd + reserve < limit.rlim_cur;
}

/*
 * The kernel counts a descriptor against its sender until it is read, and then refuses to send any
 * more to anybody. So a session has one on its way at most, and stays in the quota while it has.
 */
bool session_has_descriptor_unread(const struct session *session)
{
	int unread = 0;

	return session->was_sent_descriptor && !ioctl(session->socket.fd, SIOCOUTQ, &unread) &&
	       unread;
}

static void session_free(struct daemon *daemon, struct session *session)
{
	if (session->refusal)
		daemon->sessions->refused_count--;
	else
		quota_release(&session->client.owner, QUOTA_SESSIONS, 1);
	user_put(session->user);
	close_timeout_begin(daemon, session);
	source_close(daemon, &session->socket);
	close_timeout_end(daemon);
	list_remove(&session->link);
	free(session);
}

void session_close(struct daemon *daemon, struct session *session)
{
	struct client *client = &session->client;

	worker_enter(session->worker);
	session->ending = true;
	if (session->context) {
		engine_close_context(session->context);
		session->worker->contexts--;
		daemon->sessions->objects_destroyed = true;
	}
	cm_channels_close(&session->cm);
	worker_leave(session->worker);
	if (session->capture) {
		capture_stop(daemon, session->capture);
		session->user->captures--;
	}
	while (client->arena_count)
		shared_unmap(&client->arenas[--client->arena_count], &client->owner);
	mailbox_unmap(&session->mailbox, &client->owner);
	space_close(&session->space);
	if (session->is_client) {
		daemon->sessions->clients--;
		daemon->sessions->last_client_at = main_core(daemon)->now;
	}
	source_close(daemon, &session->process);
	if (!session_has_descriptor_unread(session)) {
		session_free(daemon, session);
		return;
	}
	source_ignore(daemon, &session->socket);
	shutdown(session->socket.fd, SHUT_RDWR);
	list_append(&daemon->sessions->ended, &session->link);
}

static void process_ended(struct daemon *daemon, struct event_source *source)
{
	session_close(daemon, container_of(source, struct session, process));
}

/* A child may still hold the socket of a client that has died. */
static int watch_process(struct daemon *daemon, struct session *session)
{
	int err;

	session->process.fd = (int)syscall(SYS_pidfd_open, session->space.pid, 0);
	/* The engine cannot see every process: the socket must then do. */
	if (session->process.fd < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : 0;
	err = session_may_keep(session, session->process.fd)
		      ? source_watch(daemon, &session->process, EPOLLIN)
		      : -EMFILE;
	if (err)
		source_close(daemon, &session->process);
	return err;
}

int session_count_as_client(struct daemon *daemon, struct session *session)
{
	int err = session->is_client ? 0 : watch_process(daemon, session);

	if (session->is_client || err)
		return err;
	session->is_client = true;
	daemon->sessions->clients++;
	read_name(session->space.pid, session->client.owner.comm);
	return 0;
}

/* The oldest refusal makes way, so that clients who never greet cannot keep the news from others.
 */
static void admit(struct daemon *daemon, struct session *session)
{
	struct sessions *sessions = daemon->sessions;

	if (!session_may_keep(session, session->socket.fd))
		session->refusal = REFUSED_FOR_DESCRIPTORS;
	else if (quota_charge(main_core(daemon), &session->client.owner, QUOTA_SESSIONS, 1))
		session->refusal = REFUSED_FOR_QUOTA;
	else
		return;
	list_append(&sessions->refused, &session->link);
	if (++sessions->refused_count > REFUSALS_WAITING)
		session_free(daemon, list_first(&sessions->refused, struct session, link));
}

static bool session_open(struct daemon *daemon, int fd)
{
	struct session *session = calloc(1, sizeof(*session));
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (!session || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		goto free_session;
	session->user = user_get(daemon->sessions, peer.uid);
	if (!session->user)
		goto free_session;
	session->socket = (struct event_source){ fd, exchange_on_socket };
	session->process = (struct event_source){ -1, process_ended };
	session->space =
		(struct space){ .client = &session->client, .pid = peer.pid, .memory = -1 };
	session->worker = daemon->workers[0];
	session->client.owner =
		(struct owner){ .quota = &session->user->quota,
				.uid = peer.uid,
				.pid = peer.pid,
				.privileged = !peer.uid || peer.uid == daemon->starter };
	if (source_watch(daemon, &session->socket, EPOLLIN))
		goto put_user;
	admit(daemon, session);
	return true;

put_user:
	user_put(session->user);
free_session:
	free(session);
	return false;
}

/* To a client, a closed connection would mean that no engine is running. So it has to wait. */
static void accept_client(struct daemon *daemon, struct event_source *listener)
{
	struct sessions *sessions = daemon->sessions;
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0 ? session_open(daemon, fd) : errno == EAGAIN || errno == ECONNABORTED)
		return;
	log_line("cannot accept a client (%m); trying again in a second");
	sessions->unserved = fd;
	sessions->paused = true;
	source_ignore(daemon, listener);
}

void sessions_tick(struct daemon *daemon)
{
	struct sessions *sessions = daemon->sessions;

	list_for_each(struct session, session, &sessions->ended, link)
		if (!session_has_descriptor_unread(session))
			session_free(daemon, session);
	if (sessions->unserved >= 0 && session_open(daemon, sessions->unserved))
		sessions->unserved = -1;
	if (sessions->paused && sessions->unserved < 0)
		sessions->paused = source_watch(daemon, &sessions->listener, EPOLLIN);
	/* malloc by itself gives back only the free memory at the top of its heap. */
	if (sessions->objects_destroyed)
		malloc_trim(0);
	sessions->objects_destroyed = false;
}

/* The kernel marks a robust mutex whose owner has died, which clients can see without a call. */
static int make_status(void)
{
	int fd = memfd_create("xroce-status", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	pthread_mutexattr_t robust;
	pthread_mutex_t *life;

	_Static_assert(offsetof(pthread_mutex_t, __data.__lock) == offsetof(struct xr_status, life),
		       "the mutex starts with its futex");
	if (fd < 0 || ftruncate(fd, sizeof(pthread_mutex_t)))
		return -1;
	life = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (life == MAP_FAILED ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL))
		return -1;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	errno = pthread_mutex_init(life, &robust) ?: pthread_mutex_lock(life);
	return errno ? -1 : fd;
}

int sessions_open(struct daemon *daemon, int listener, struct error_text *error)
{
	struct sessions *sessions = calloc(1, sizeof(*sessions));

	close_timeout_set_up();
	mallopt(M_MMAP_THRESHOLD, MAPPED_BLOCK_SIZE);
	daemon->sessions = sessions;
	if (sessions) {
		list_init(&sessions->users);
		list_init(&sessions->refused);
		list_init(&sessions->ended);
		list_init(&sessions->mailboxes);
		sessions->unserved = -1;
		sessions->last_client_at = clock_now(CLOCK_MONOTONIC);
		sessions->listener = (struct event_source){ listener, accept_client };
		sessions->status = make_status();
	}
	if (!sessions || sessions->status < 0 || source_watch(daemon, &sessions->listener, EPOLLIN))
		return error_set(error, -errno, "cannot prepare for clients: %m");
	return 0;
}

int sessions_check_room(const struct daemon *daemon, struct error_text *error)
{
	/* A local-only engine's clients are all privileged, so nothing is kept back for root. */
	rlim_t needed =
		MIN_CLIENT_DESCRIPTORS + RESERVED_DESCRIPTORS * (daemon->options.local ? 1 : 2);
	int lowest_free = dup(daemon->epoll);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (lowest_free >= 0)
		close(lowest_free);
	needed += lowest_free >= 0 ? (rlim_t)lowest_free : limit.rlim_cur;
	if (needed <= limit.rlim_cur)
		return 0;
	return error_set(
		error, -EMFILE,
		"a limit of %llu open files leaves no room for clients; raise 'ulimit -n' to %llu at least",
		(unsigned long long)limit.rlim_cur, (unsigned long long)needed);
}
