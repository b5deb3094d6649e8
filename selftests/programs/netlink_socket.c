// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* netlink_socket: what a NETLINK_RDMA socket promises beyond what iproute2 asks of it. */
#include <err.h>
#include <errno.h>
#include <linux/netlink.h>
#include <poll.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#define require(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

static struct nlmsghdr request(int command, unsigned int sequence)
{
	return (struct nlmsghdr){ sizeof(struct nlmsghdr), RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
				  NLM_F_REQUEST, sequence, 0 };
}

/* Returns the reply's error, or 0 if it is no error. */
static int expect_reply(int fd, unsigned int sequence)
{
	struct {
		struct nlmsghdr header;
		int error;
		char rest[4096];
	} reply;

	require(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1);
	require(read(fd, &reply, sizeof(reply)) > 0 && reply.header.nlmsg_seq == sequence);
	return reply.header.nlmsg_type == NLMSG_ERROR ? -reply.error : 0;
}

int main(void)
{
	struct nlmsghdr two[] = { request(RDMA_NLDEV_CMD_SYS_GET, 1),
				  request(RDMA_NLDEV_CMD_PORT_GET, 2) };
	struct iovec parts[] = { { &two[0], sizeof(two[0]) }, { &two[1], sizeof(two[1]) } };
	const struct nlmsghdr other = request(RDMA_NLDEV_CMD_SYS_GET, 3);
	const struct nlmsghdr foreign = request(RDMA_NLDEV_CMD_SYS_GET, 99);
	const int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA), copy = dup(fd);
	const int stranger = socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK);
	struct sockaddr_nl address = { .nl_family = AF_NETLINK };
	struct sockaddr *const self = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	char byte;

	require(copy >= 0 && !bind(fd, self, size) && !getsockname(fd, self, &size));

	/* Requests may queue up, also through a copy. Nobody else's message is ever taken for a
	 * reply. */
	require(sendto(stranger, &foreign, sizeof(foreign), 0, self, size) == sizeof(foreign));
	require(sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, 0) ==
		sizeof(two));
	require(sendto(stranger, &foreign, sizeof(foreign), 0, self, size) < 0);
	require(send(copy, &other, sizeof(other), 0) == sizeof(other));
	require(expect_reply(fd, 1) == 0);
	require(expect_reply(fd, 2) == EINVAL); /* It names no device. */
	require(expect_reply(copy, 3) == 0);
	require(recv(fd, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
	return 0;
}
