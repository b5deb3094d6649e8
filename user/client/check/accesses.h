/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the engine's logs of what it has done to the program's memory. That comes first in whatever
 * changes the checker's view of memory, so that each access is judged by the state that it met.
 */
#ifndef XROCE_CLIENT_CHECK_ACCESSES_H
#define XROCE_CLIENT_CHECK_ACCESSES_H

#include "client/check/checked.h"

/* Returns whether there was anything. */
bool accesses_read(void);
/* Takes only the news of writes, for sends_completed(), and so ends no request. */
void accesses_excuse_changes(void);

#endif
