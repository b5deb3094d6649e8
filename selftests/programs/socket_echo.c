// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * socket_echo [ADDRESS]: a plain TCP program, with no RDMA in it. The server echoes one connection.
 * The client sends messages of 1 byte to 1 MiB, and checks what comes back.
 */
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	PORT = 7471,
	LARGEST = 1 << 20,
	TIMEOUT_MS = 30000,
};

static unsigned char out[LARGEST], in[LARGEST];

static ssize_t must(ssize_t result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static void serve(int listener, const struct sockaddr_in *address)
{
	ssize_t length;
	int fd;

	must(bind(listener, address, sizeof(*address)), "bind");
	must(listen(listener, 1), "listen");
	fd = must(accept(listener, NULL, NULL), "accept");
	while ((length = must(read(fd, in, sizeof(in)), "read")))
		for (ssize_t echoed = 0; echoed < length;)
			echoed += must(write(fd, in + echoed, length - echoed), "write");
	must(close(fd), "close");
}

/* Reads while it writes, since a message may be larger than all the buffers on its way. */
static void bounce(int fd, size_t size)
{
	size_t sent = 0, received = 0;

	for (size_t i = 0; i < size; i++)
		out[i] = (size + i) % 251;
	while (received < size) {
		struct pollfd ready = { fd, POLLIN | (sent < size ? POLLOUT : 0), 0 };
		ssize_t length;

		if (!must(poll(&ready, 1, TIMEOUT_MS), "poll"))
			errx(EXIT_FAILURE, "stuck after %zu of %zu bytes", received, size);
		if (ready.revents == POLLOUT) {
			sent += must(send(fd, out + sent, size - sent, MSG_DONTWAIT), "send");
			continue;
		}
		length = must(recv(fd, in + received, size - received, 0), "recv");
		if (!length)
			errx(EXIT_FAILURE, "the server hung up");
		received += length;
	}
	for (size_t i = 0; i < size; i++)
		if (in[i] != out[i])
			errx(EXIT_FAILURE, "byte %zu of %zu came back wrong", i, size);
}

static void call(int fd, const struct sockaddr_in *address)
{
	size_t total = 0;

	must(connect(fd, address, sizeof(*address)), "connect");
	for (size_t size = 1; size <= LARGEST; size *= 2) {
		bounce(fd, size);
		total += size;
	}
	must(shutdown(fd, SHUT_RDWR), "shutdown");
	printf("%zu bytes came back right\n", total);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int fd;

	if (argc > 2 || (argc == 2 && inet_pton(AF_INET, argv[1], &address.sin_addr) != 1))
		errx(2, "usage: socket_echo [IPV4_ADDRESS]");
	fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	if (argc == 2)
		call(fd, &address);
	else
		serve(fd, &address);
	return must(close(fd), "close");
}
