// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Preloaded, it refuses UDP_SEGMENT, as Linux before 6.11 does without checksum offload. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_segmented(struct msghdr *message)
{
	for (struct cmsghdr *at = CMSG_FIRSTHDR(message); at; at = CMSG_NXTHDR(message, at))
		if (at->cmsg_level == IPPROTO_UDP && at->cmsg_type == UDP_SEGMENT)
			return true;
	return false;
}

__attribute__((visibility("default"))) int sendmmsg(int fd, struct mmsghdr *messages,
						    unsigned int count, int flags)
{
	unsigned int plain = 0;

	while (plain < count && !is_segmented(&messages[plain].msg_hdr))
		plain++;
	if (plain)
		return (int)syscall(SYS_sendmmsg, fd, messages, plain, flags);
	errno = EIO;
	return -1;
}
