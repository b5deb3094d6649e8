/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What programs see of xroce's devices in /sys/class/infiniband and /dev/infiniband. */
#ifndef XROCE_CLIENT_INTERPOSE_VIEW_H
#define XROCE_CLIENT_INTERPOSE_VIEW_H

#include <stdbool.h>

/* Holds what a redirected path needs until the call that uses it has returned. */
struct detour {
	int counter_fd;
	char path[384];
};

/*
 * Returns the path to use instead of `path`, which is mostly `path` itself. For a file that is
 * about to be read, that may be one with a counter's present value. Neither changes errno.
 */
const char *detour_begin(struct detour *detour, int directory, const char *path, bool reading);
void detour_end(struct detour *detour);

#endif
