/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The tree that stands for /sys/class/infiniband. The library fills in the counters as they are
 * read. */
#ifndef XROCE_DAEMON_NETWORK_SYSFS_H
#define XROCE_DAEMON_NETWORK_SYSFS_H

#include "objects/device.h"
#include "os/log.h"

/* `view` is the tree's directory. Makes the device's part, or brings it up to date. */
int view_create(int view, const struct device_state *state, struct error_text *error);
int view_update(int view, const struct device_state *state, struct error_text *error);
/* Removes `name` in the directory, and all below it, without following links. */
void view_remove(int directory, const char *name);

#endif
