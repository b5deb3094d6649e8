// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sessions/close_timeout.h"

#include <signal.h>
#include <sys/time.h>

#include "daemon/state/watchdog.h"

enum {
	TIMEOUT_MICROSECONDS = 1000
};

static void interrupt(int signal)
{
	(void)signal;
}

void close_timeout_set_up(void)
{
	sigset_t alarm;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt, .sa_flags = SA_RESTART },
		  NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
}

static void set_timer(long microseconds)
{
	const struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	setitimer(ITIMER_REAL, &timer, NULL);
}

void close_timeout_begin(const struct session *session)
{
	watchdog_enter(session->node->daemon->workers[0], session->memory.pid);
	set_timer(TIMEOUT_MICROSECONDS);
}

void close_timeout_end(const struct session *session)
{
	set_timer(0);
	watchdog_leave(session->node->daemon->workers[0]);
}
