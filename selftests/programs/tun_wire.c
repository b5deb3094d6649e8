// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* tun_wire NAME NAME: makes two tun interfaces, and gives each what the other sends, until killed.
 */
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char packet[1 << 16];
	struct pollfd ends[2];

	if (argc != 3)
		return 2;
	for (int i = 0; i < 2; i++) {
		struct ifreq request = { .ifr_flags = IFF_TUN | IFF_NO_PI };

		snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", argv[i + 1]);
		ends[i] = (struct pollfd){ open("/dev/net/tun", O_RDWR | O_CLOEXEC), POLLIN, 0 };
		if (ioctl(ends[i].fd, TUNSETIFF, &request)) {
			perror("tun_wire");
			return 1;
		}
	}
	dprintf(STDOUT_FILENO, "ready\n");
	while (poll(ends, 2, -1) > 0) {
		for (int i = 0; i < 2; i++) {
			ssize_t length =
				ends[i].revents ? read(ends[i].fd, packet, sizeof(packet)) : 0;

			if (length < 0)
				return 1;
			if (length && write(ends[!i].fd, packet, length) < 0)
				perror("tun_wire: a packet is lost");
		}
	}
	return 1;
}
