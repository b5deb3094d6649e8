// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Commands that Debian 12's librdmacm does not have, written to the device as a newer one would. */
#include <fcntl.h>
#include <rdma/rdma_cma_abi.h>
#include <unistd.h>

#include "cm_api.h"

enum {
	RESOLVE_IB_SERVICE = 23,
	WRITE_CM_EVENT = 24,
	EVENT_USER = 18,
	UID = 42,
};

struct written_event {
	uint32_t command;
	uint16_t in, out;
	uint32_t id, reserved, event, status;
	uint64_t argument;
	uint8_t rest[296];
};

/* Returns 0 or an errno. */
static int send_command(int fd, void *command, size_t size)
{
	((struct ucma_abi_cmd_hdr *)command)->in = size - sizeof(struct ucma_abi_cmd_hdr);
	return write(fd, command, size) == (ssize_t)size ? 0 : errno;
}

#define SEND(fd, type, ...) send_command(fd, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

void newer_commands(char **arguments)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);
	struct ucma_abi_event_resp event = { 0 };
	uint32_t id = 0;

	(void)arguments;
	require(fd >= 0 && !fcntl(fd, F_GETFD));
	require(!SEND(fd, ucma_abi_create_id, .cmd = UCMA_CMD_CREATE_ID, .out = sizeof(id),
		      .uid = UID, .response = (uintptr_t)&id, .ps = RDMA_PS_TCP));
	for (uint32_t i = 0; i < 300; i++)
		require(!SEND(fd, written_event, .command = WRITE_CM_EVENT, .id = id,
			      .event = EVENT_USER, .status = i, .argument = ~(uint64_t)i));
	for (uint32_t i = 0; i <= 300; i++) {
		int err = SEND(fd, ucma_abi_get_event, .cmd = UCMA_CMD_GET_EVENT,
			       .out = sizeof(event), .response = (uintptr_t)&event);
		uint64_t argument;

		memcpy(&argument, &event.param, sizeof(argument));
		require(err == (i < 300 ? 0 : EAGAIN));
		require(err || (event.uid == UID && event.event == EVENT_USER &&
				event.status == i && argument == ~(uint64_t)i));
	}
	require(SEND(fd, written_event, .command = WRITE_CM_EVENT, .id = id,
		     .event = RDMA_CM_EVENT_ESTABLISHED) == EINVAL);
	require(SEND(fd, written_event, .command = RESOLVE_IB_SERVICE, .id = id) == EOPNOTSUPP);
	require(SEND(fd, written_event, .command = UCMA_CMD_GET_OPTION, .id = id) == ENOSYS);
	require(SEND(fd, written_event, .command = UCMA_CMD_RESOLVE_ADDR, .id = id) == ENOSYS);
	require(SEND(fd, written_event, .command = 99) == EINVAL);
	require(write(fd, "", 1) < 0 && errno == EINVAL);
}
