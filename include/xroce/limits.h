/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The device's limits: the library reports them, and the engine enforces them. */
#ifndef XROCE_LIMITS_H
#define XROCE_LIMITS_H

enum {
	XR_MAX_DEVICES = 16,
	XR_NAME_SIZE = 32,
	XR_MAX_GIDS = 32,
	XR_MAX_ARENAS = 64,

	/* For each kind of object, in one context. */
	XR_MAX_OBJECTS = 65536,

	XR_MAX_WR = 32768,
	XR_MAX_SGE = 32,
	XR_MAX_INLINE = 1024,
	XR_MAX_CQE = (1 << 20) - 1,
	XR_MAX_RD_ATOMIC = 128,
	/* These two are for each user. A device has room for XR_MCAST_SHARES times as many. */
	XR_MAX_MCAST_GROUPS = 1024,
	XR_MAX_MCAST_MEMBERS = 64,
	XR_MCAST_SHARES = 4,
	XR_DEVICE_MEMORY = 256 << 10, /* In bytes, for each context. */
	XR_COMP_VECTORS = 4,
	XR_DEFAULT_PKEY = 0xffff,
};

#define XR_MAX_MESSAGE (1ULL << 31)

#endif
