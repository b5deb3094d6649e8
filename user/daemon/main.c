// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroced: starts the engine, gives up its rights, and runs it until it is told to stop. */
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "daemon/network/links.h"
#include "daemon/network/monitor.h"
#include "daemon/network/neighbours.h"
#include "daemon/network/stats.h"
#include "daemon/privsep/parent.h"
#include "daemon/privsep/privileges.h"
#include "daemon/privsep/sandbox.h"
#include "daemon/runtime_dir.h"
#include "daemon/sessions/session.h"
#include "daemon/state/watchdog.h"

#define LINGER (60 * SECOND)

enum {
	TICK_SECONDS = 1
};

static void signalled(struct daemon *daemon, struct event_source *source)
{
	(void)source;
	daemon->stopping = true;
}

static void ticked(struct daemon *daemon, struct event_source *source)
{
	const struct sessions *sessions = daemon->sessions;

	eventfd_drain(source->fd);
	links_check(daemon);
	sessions_tick(daemon);
	if (!daemon->options.on_demand || sessions->clients)
		return;
	if (daemon->options.local &&
	    clock_now(CLOCK_MONOTONIC) - sessions->last_client_at >= LINGER)
		daemon->stopping = true;
	if (netns_is_abandoned(&daemon->netns)) {
		log_line("the network namespace has been deleted");
		daemon->stopping = true;
	}
}

static void questioned(struct daemon *daemon, struct event_source *source)
{
	eventfd_drain(source->fd);
	for (unsigned int i = 1; i < daemon->options.workers; i++) {
		worker_enter(daemon->workers[i]);
		neighbours_answer(daemon->workers[i]);
		worker_leave(daemon->workers[i]);
	}
}

static int open_sources(struct daemon *daemon, struct error_text *error)
{
	const struct itimerspec ticks = { { TICK_SECONDS, 0 }, { TICK_SECONDS, 0 } };
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigaddset(&stop, SIGINT);
	daemon->epoll = epoll_create1(EPOLL_CLOEXEC);
	daemon->signals = (struct event_source){ signalfd(-1, &stop, SFD_CLOEXEC), signalled };
	daemon->ticks =
		(struct event_source){ timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
				       ticked };
	daemon->bell = (struct event_source){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), questioned };
	if (daemon->epoll < 0 || daemon->signals.fd < 0 || daemon->ticks.fd < 0 ||
	    daemon->bell.fd < 0 || timerfd_settime(daemon->ticks.fd, 0, &ticks, NULL) ||
	    source_watch(daemon, &daemon->signals, EPOLLIN) ||
	    source_watch(daemon, &daemon->ticks, EPOLLIN) ||
	    source_watch(daemon, &daemon->bell, EPOLLIN) || stats_create(daemon))
		return error_set(error, -errno, "cannot start the engine: %m");
	return 0;
}

/* Each context takes six descriptors. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int add_links(struct daemon *daemon, struct error_text *error)
{
	const struct options *options = &daemon->options;
	int err = options->local ? link_add(daemon, "xroce0", NULL, error) : 0;

	for (unsigned int i = 0; !err && i < options->interface_count; i++) {
		char name[XR_NAME_SIZE];

		snprintf(name, sizeof(name), "xroce%u", i);
		err = link_add(daemon, name, options->interfaces[i], error);
	}
	return err;
}

/* The engine answers nobody before it has given up its rights and has its devices. */
static int start(struct daemon *daemon, const struct identity *user, struct error_text *error)
{
	int err = open_sources(daemon, error);
	int listener;

	if (!err)
		err = workers_create(daemon, error);
	if (!err)
		err = network_open(daemon, error);
	if (!err)
		err = runtime_dir_make_sysfs(daemon, user ? user->uid : geteuid(), error);
	if (err)
		return err;
	listener = runtime_dir_listen(daemon, error);
	if (listener < 0)
		return listener;
	if (!daemon->options.local)
		network_hold_port(daemon);
	err = sessions_open(daemon, listener, error) ?: privileges_drop(user, error);
	if (err)
		return err;
	err = sandbox_enter(error);
	if (err == -ENOSYS)
		log_line("%s", error->text);
	else if (err)
		return err;
	return add_links(daemon, error) ?: sessions_check_room(daemon, error) ?: watchdog_start(daemon, error) ?: workers_start(daemon, error);
}

int main(int argc, char **argv)
{
	static struct daemon daemon = { .sysfs = -1, .capture_lock = PTHREAD_MUTEX_INITIALIZER };
	const struct options *options = &daemon.options;
	struct error_text error;
	struct identity user = { 0 };
	int err;

	options_parse(&daemon.options, argc, argv);
	list_init(&daemon.captures);
	daemon.starter = geteuid();
	umask(022);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	netns_identify(&daemon.netns);
	raise_file_limit();
	err = options->user ? privileges_find_user(options->user, &user, &error) : 0;
	err = err ?: runtime_dir_lock(&daemon, &error);
	err = err ?: parent_start(&daemon.parent, runtime_dir_clean, &daemon, &error);
	err = err ?: start(&daemon, options->user ? &user : NULL, &error);
	if (err) {
		log_line("%s", error.text);
		return EXIT_FAILURE;
	}
	workers_run(&daemon);
	/* Clients' objects are left alone: the library sees the engine go, and flushes their
	 * queues. */
	unlink(daemon.place.socket);
	links_close(&daemon);
	return EXIT_SUCCESS;
}
