// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Any bytes as NETLINK_RDMA requests. What is read from them must survive being written back. */
#include <stdlib.h>
#include <string.h>

#include "client/netlink/message.h"
#include "fuzz/common/input.h"
#include "support/check.h"

enum {
	TYPES = 8
};

static void echo(const struct nlmsghdr *request, uint16_t type)
{
	const char *text = request_string(request, type);
	struct replies replies = { .port_id = 7 };
	const struct nlmsghdr *reply;
	uint32_t number, again;
	const bool has_number = request_u32(request, type, &number);
	const char *bytes;
	size_t size;

	reply_start(&replies, request);
	if (text)
		reply_string(&replies, TYPES, text);
	if (has_number)
		reply_u32(&replies, TYPES + 1, number);
	reply_finish(&replies, request, type % 2);

	bytes = replies.bytes;
	size = replies.length;
	reply = request_next(&bytes, &size);
	check(reply && reply->nlmsg_seq == request->nlmsg_seq && reply->nlmsg_pid == 7);
	check(!text || !strcmp(text, request_string(reply, TYPES)));
	check(!has_number || (request_u32(reply, TYPES + 1, &again) && again == number));
	request_next(&bytes, &size);
	check_equal(size, 0);
	free(replies.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Aligned, and of the exact size, so that a read past its end is caught. */
	char *copy = memcpy(malloc(size ? size : 1), data, size);
	const char *bytes = copy;
	const struct nlmsghdr *request;

	while ((request = request_next(&bytes, &size)))
		for (int type = 0; type < TYPES; type++)
			echo(request, type);
	free(copy);
	return 0;
}
