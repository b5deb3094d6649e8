// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sessions/close_timeout.h"

#include <signal.h>
#include <sys/time.h>

#include "daemon/state/watchdog.h"

enum {
	PATIENCE_MICROSECONDS = 1000
};

static void interrupt(int signal)
{
	(void)signal;
}

static void mask_alarm(int how)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(how, &alarm, NULL);
}

void close_timeout_set_up(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt, .sa_flags = SA_RESTART },
		  NULL);
	mask_alarm(SIG_UNBLOCK);
}

void close_timeout_exempt(void)
{
	mask_alarm(SIG_BLOCK);
}

static void set_timer(long microseconds)
{
	const struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	setitimer(ITIMER_REAL, &timer, NULL);
}

void close_timeout_begin(struct daemon *daemon, const struct session *session)
{
	watchdog_enter(daemon->workers[0], session->space.pid);
	set_timer(PATIENCE_MICROSECONDS);
}

void close_timeout_end(struct daemon *daemon)
{
	set_timer(0);
	watchdog_leave(daemon->workers[0]);
}
