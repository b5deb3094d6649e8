// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * How fast TCP sets up connections: the baseline for cmtime.
 *
 *   tcp_connects PORT                accepts and closes connections until it is stopped
 *   tcp_connects PORT ADDRESS COUNT  connects and closes COUNT times, and prints the rate a second
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static _Noreturn void serve(const struct sockaddr_in *address)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	int on = 1;

	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, address, sizeof(*address)) || listen(listener, SOMAXCONN))
		err(1, "cannot listen");
	for (;;)
		close(accept(listener, NULL, NULL));
}

static double connect_rate(const struct sockaddr_in *address, long count)
{
	struct timespec start;
	struct timespec end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < count; i++) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		if (fd < 0 || connect(fd, address, sizeof(*address)))
			err(1, "cannot connect");
		close(fd);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	return count / (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };

	if (argc != 2 && (argc != 4 || !inet_aton(argv[2], &address.sin_addr)))
		errx(2, "usage: tcp_connects PORT [ADDRESS COUNT]");
	address.sin_port = htons(strtol(argv[1], NULL, 10));
	if (argc == 2)
		serve(&address);
	printf("%.0f\n", connect_rate(&address, strtol(argv[3], NULL, 10)));
	return 0;
}
