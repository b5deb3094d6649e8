// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/datapath/word_lock.h"

#include <pthread.h>

enum {
	WORDS_PER_PAGE = 4096 / sizeof(uint64_t)
};

/* Two processes map a shared word at different addresses, but at the same offset in its page. */
static pthread_mutex_t *lock_for(uint64_t addr)
{
	static pthread_mutex_t locks[] = { [0 ... WORDS_PER_PAGE - 1] = PTHREAD_MUTEX_INITIALIZER };

	return &locks[addr / sizeof(uint64_t) % WORDS_PER_PAGE];
}

void word_lock(struct host *host, uint64_t addr)
{
	(void)host;
	pthread_mutex_lock(lock_for(addr));
}

void word_unlock(struct host *host, uint64_t addr)
{
	(void)host;
	pthread_mutex_unlock(lock_for(addr));
}
