/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The system's clocks, in nanoseconds. */
#ifndef XROCE_OS_CLOCK_H
#define XROCE_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "base/numbers.h"

static inline uint64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

#endif
