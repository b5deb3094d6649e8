/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes RDMA atomics atomic among all workers, which read and write a word in two system calls. */
#ifndef XROCE_DAEMON_DATAPATH_WORD_LOCK_H
#define XROCE_DAEMON_DATAPATH_WORD_LOCK_H

#include "objects/host.h"

/* These are struct host's lock_word and unlock_word. */
void word_lock(struct host *host, uint64_t addr);
void word_unlock(struct host *host, uint64_t addr);

#endif
