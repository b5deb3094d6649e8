// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/sysfs/counters.h"

#include <sys/mman.h>

#include "client/library.h"
#include "client/sysfs/tree.h"

struct counter {
	const char *name;
	size_t offset;
	unsigned int shift;
};

#define AT(field) offsetof(struct xr_port_counters, field)
#define NATIVE_COUNTER(name, help) { #name, AT(name), 0 },

/* The standard port counters, where data is counted in 4-byte words, and then xroce's own. */
static const struct counter counters[] = { { "port_xmit_data", AT(sent_bytes), 2 },
					   { "port_rcv_data", AT(rcvd_bytes), 2 },
					   { "port_xmit_packets", AT(sent_pkts), 0 },
					   { "port_rcv_packets", AT(rcvd_pkts), 0 },
					   { "port_rcv_errors", AT(drop_bad_icrc), 0 },
					   { "port_xmit_discards", AT(drop_no_neighbour), 0 },
					   XR_PORT_COUNTERS(NATIVE_COUNTER) };

const struct counter *counter_named(const char *name)
{
	if (!strchr(name, '_') || strchr(name, '.'))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (name[0] == counters[i].name[0] && !strcmp(name, counters[i].name))
			return &counters[i];
	return NULL;
}

static uint32_t device_at(struct xr_connection *connection, const char *path)
{
	struct xr_request request = { .op = XR_OP_QUERY_DEVICE };
	struct xr_reply reply;

	for (; request.device < XR_MAX_DEVICES; request.device++)
		if ((connection->devices & 1U << request.device) &&
		    !xr_call(connection, &request, -1, &reply, NULL) &&
		    path_below(path, reply.device.name))
			return request.device;
	return XR_NO_DEVICE;
}

/* Returns a file that holds the value, or -1. */
static int read_counter(struct xr_connection *connection, uint32_t device,
			const struct counter *counter)
{
	struct xr_request request = { .op = XR_OP_QUERY_COUNTERS };
	struct xr_reply reply;
	unsigned long long value;
	char text[24];
	int length;
	int fd;

	request.device = device;
	if (device == XR_NO_DEVICE || xr_call(connection, &request, -1, &reply, NULL))
		return -1;
	memcpy(&value, (char *)&reply.counters.port + counter->offset, sizeof(value));
	if (!strcmp(counter->name, "port_xmit_discards"))
		value += reply.counters.port.drop_too_big;
	length = snprintf(text, sizeof(text), "%llu\n", value >> counter->shift);
	fd = (int)syscall(SYS_memfd_create, counter->name, MFD_CLOEXEC);
	if (fd < 0 || syscall(SYS_write, fd, text, length) == length)
		return fd;
	library_close(fd);
	return -1;
}

int counter_open(const struct counter *counter, const char *path)
{
	struct xr_connection connection;
	int fd;

	if (xr_connect(&connection))
		return -1;
	fd = read_counter(&connection, device_at(&connection, path), counter);
	xr_disconnect(&connection);
	return fd;
}
