/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Writes the devices' files under sys/ and dev/ of a directory, the tree, as the kernel has them
 * for Soft-RoCE. The library leads programs there, and fills in the counters as they are read.
 */
#ifndef XROCE_DAEMON_NETWORK_SYSFS_H
#define XROCE_DAEMON_NETWORK_SYSFS_H

#include "objects/device.h"
#include "os/log.h"

/* `tree` is the open directory. `slot` is the device's, and numbers its uverbs node. */
int sysfs_add_device(int tree, unsigned int slot, const struct device_state *state,
		     struct error_text *error);
int sysfs_update_device(int tree, const struct device_state *state, struct error_text *error);
/* Also removes what a failed sysfs_add_device() has left. */
void sysfs_remove_device(int tree, unsigned int slot, const char *name);

/* Removes the whole tree, without following links. */
void sysfs_remove_tree(const char *path);

#endif
