/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's half of `xroce run --fault` and `xroce fault`: injected faults for the QPs of one
 * context. */
#ifndef XROCE_TRANSPORT_DEBUG_FAULTS_H
#define XROCE_TRANSPORT_DEBUG_FAULTS_H

#include "objects/qp.h"

/* Both return 0, or refuse. Starting replaces the faults that the context had. */
int faults_check(struct core *core, const struct xr_faults *spec);
int faults_start(struct context *context, const struct xr_faults *spec);
/* Before the context moves to that core. The frames that it was delaying are let go. */
void faults_move(struct faults *faults, struct core *to);
void faults_stop(struct context *context);

/* Returns true if it dropped or held the frame. `path` is NULL for one on its way in. */
bool faults_intercept(struct faults *faults, const struct arrival *frame, struct path *path);
/* Only the chance of a drop, for a frame that other contexts get too. */
bool faults_drop(struct faults *faults);
/* Counts a send request. Returns the status with which it must fail, with the cause, or 0. */
enum ibv_wc_status faults_fail_request(struct faults *faults, const struct qp *qp);
bool faults_port_down(const struct context *context);

#endif
