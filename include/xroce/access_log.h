/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the engine tells `xroce run --check` of the accesses that a program cannot see for itself.
 *
 * It is a ring that the engine produces into. An entry is published before the bytes move. Entries
 * that find it full are counted in its `signal`.
 */
#ifndef XROCE_ACCESS_LOG_H
#define XROCE_ACCESS_LOG_H

#include <xroce/rings.h>

enum xr_access_kind {
	XR_LOCAL_WRITE, /* For a receive, or for the response to a read or an atomic. */
	XR_REMOTE_WRITE,
	XR_REMOTE_READ,
	XR_REMOTE_ATOMIC,
	XR_PEER_NOT_READY, /* No access: an RNR NAK, for the send request whose index is `addr`. */
};

struct xr_access {
	uint64_t addr;
	uint32_t length;
	uint32_t kind;
	uint32_t key; /* Of the MR, also where a window was named. */
	uint32_t qpn; /* Of this end; 0 for XR_LOCAL_WRITE. */
};

_Static_assert(sizeof(struct xr_access) == 24, "access layout");

#define XR_ACCESS_LOG_SHAPE ((struct xr_shape){ 65536, sizeof(struct xr_access) })

#endif
