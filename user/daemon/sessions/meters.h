/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The engine's side of xroce/meter.h. A meter lives in the session that started it, and covers
 * every node of a cluster. It costs packets nothing, since it adds up the totals that QPs keep.
 */
#ifndef XROCE_DAEMON_SESSIONS_METERS_H
#define XROCE_DAEMON_SESSIONS_METERS_H

#include "daemon/sessions/session.h"

/* All that the holder's meter has counted so far, in open sessions and in closed ones. */
struct xr_traffic meter_read(const struct session *holder);

/* For a session whose context has closed: leaves its traffic with the meters that it named. */
void meters_collect(const struct session *closing);

#endif
