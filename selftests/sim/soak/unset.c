// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A few random seeds under MemorySanitizer, after the unit tests that are linked in. */
#include <stdio.h>

#include "sim/random.h"

int main(void)
{
	for (uint64_t seed = 2001; seed <= 2200; seed++)
		random_run(seed, 0xa5);
	puts("no unset byte left an engine");
	return 0;
}
