/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * xroced's two processes. The parent keeps the privileges, and does for the engine the few things
 * that need them.
 */
#ifndef XROCE_DAEMON_PRIVSEP_PARENT_H
#define XROCE_DAEMON_PRIVSEP_PARENT_H

#include "os/log.h"
#include "port/parent/client.h"

/*
 * Forks, and returns only in the engine, with SIGTERM and SIGINT blocked for its signalfd. Call it
 * before making any thread. The parent serves requests and forwards those signals. When the engine
 * has ended, the parent closes every port, calls clean_up (which may be NULL), and exits with the
 * engine's status, or 128 plus its signal. If the parent dies, the engine gets SIGKILL.
 */
int parent_start(struct parent **parent, void (*clean_up)(void *context), void *context,
		 struct error_text *error);

#endif
