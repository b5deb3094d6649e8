// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * idle_qps COUNT GID_INDEX: brings RC QPs to RTS, each its own peer, says "ready", and sleeps.
 * Their queues have one entry, since what is measured is a QP's cost beyond its queues.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "self_qp.h"

int main(int argc, char **argv)
{
	struct endpoint endpoint;

	if (argc != 3)
		errx(2, "usage: idle_qps COUNT GID_INDEX");
	endpoint = endpoint_open((int)strtol(argv[2], NULL, 10));
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		endpoint_add_qp(&endpoint);
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
