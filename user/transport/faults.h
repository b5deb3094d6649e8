/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's half of `xroce run --fault`: injected faults for the QPs of one context. */
#ifndef XROCE_TRANSPORT_FAULTS_H
#define XROCE_TRANSPORT_FAULTS_H

#include "objects/context.h"
#include "objects/path.h"

int faults_start(struct context *context, const struct xr_faults *spec);
/* Before the context moves to that core. The frames that it was delaying are let go. */
void faults_move(struct faults *faults, struct core *to);
void faults_stop(struct context *context);

/* Returns true if it dropped or held the frame. `path` is NULL for one on its way in. */
bool faults_intercept(struct faults *faults, const struct arrival *frame, struct path *path);
/* Only the chance of a drop, for a frame that other contexts get too. */
bool faults_drop(struct faults *faults);
bool faults_port_down(const struct context *context);

#endif
