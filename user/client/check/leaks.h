/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Notes the objects that a program never destroyed. */
#ifndef XROCE_CLIENT_CHECK_LEAKS_H
#define XROCE_CLIENT_CHECK_LEAKS_H

#include "client/check/checked.h"

/* `when` is as in "before exit". It needs the checker's lock. */
void leaks_note(struct checked_context *context, const char *when);

#endif
