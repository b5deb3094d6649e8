/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The files in a port's counters and hw_counters, whose values are fetched as they are opened. */
#ifndef XROCE_CLIENT_SYSFS_COUNTERS_H
#define XROCE_CLIENT_SYSFS_COUNTERS_H

struct counter;

/* NULL unless a counter's file has this name. */
const struct counter *counter_named(const char *name);

/* Returns a memfd that holds the value, or -1. `path` starts with the device's name. */
int counter_open(const struct counter *counter, const char *path);

#endif
