/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The running `xroce capture` commands. Each sees only what its user may. */
#ifndef XROCE_DAEMON_DATAPATH_CAPTURES_H
#define XROCE_DAEMON_DATAPATH_CAPTURES_H

#include "daemon/state/daemon.h"

struct capture;

/* These two are for the main thread, and refuse through its core. The owner outlives the capture.
 */
int capture_start(struct daemon *daemon, const struct owner *owner,
		  const struct xr_request *request, int fd, struct capture **capture);
void capture_stop(struct daemon *daemon, struct capture *capture);

void captures_tap(struct daemon *daemon, const struct arrival *frame, struct party receiver);

#endif
