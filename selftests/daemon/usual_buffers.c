// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Preloaded, it gives sockets no more than the usual net.core.rmem_max and wmem_max would. */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int setsockopt(int fd, int level, int name,
						      const void *value, socklen_t size)
{
	static const int usual = 208 << 10;

	if (level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF) &&
	    *(const int *)value > usual)
		value = &usual;
	return (int)syscall(SYS_setsockopt, fd, level, name, value, size);
}
