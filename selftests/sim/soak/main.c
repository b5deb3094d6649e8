// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Runs the randomised simulation over a range of seeds. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/random.h"

static bool parse(const char *text, uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, 0);
	return end != text && !*end;
}

int main(int argc, char **argv)
{
	uint64_t first, count = 1;

	if (argc < 2 || argc > 3 || !parse(argv[1], &first) ||
	    (argc == 3 && !parse(argv[2], &count))) {
		fprintf(stderr, "usage: %s SEED [COUNT]; XROCE_TRACE=1 prints each packet\n",
			argv[0]);
		return 2;
	}
	for (uint64_t seed = first; seed - first < count; seed++)
		random_run(seed, 0xa5);
	printf("%" PRIu64 " seeds from %" PRIu64 ", no finding: %" PRIu64 " requests (%" PRIu64
	       " failed as they should), %" PRIu64 " packets (%" PRIu64 " sent again)\n",
	       random_totals.seeds, first, random_totals.requests, random_totals.failures,
	       random_totals.packets, random_totals.retransmissions);
	return 0;
}
