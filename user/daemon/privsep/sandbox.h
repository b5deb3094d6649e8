/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The system calls that the engine may make. */
#ifndef XROCE_DAEMON_PRIVSEP_SANDBOX_H
#define XROCE_DAEMON_PRIVSEP_SANDBOX_H

#include "os/log.h"

/*
 * From here on, in every thread, a call that is not on the list in sandbox.c fails with EPERM. It
 * needs no privilege. Returns 0 or a negative errno; -ENOSYS means that seccomp filters are not to
 * be had here, as under valgrind or qemu-user.
 */
int sandbox_enter(struct error_text *error);

#endif
