/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Yama lets a process name one other that may read its memory. The program has first choice. */
#ifndef XROCE_CLIENT_PTRACER_H
#define XROCE_CLIENT_PTRACER_H

#include <sys/types.h>

/* Names the engine, or its parent, unless the program has named a process of its own. */
void ptracer_allow(pid_t engine);

#endif
