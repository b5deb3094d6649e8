// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Redirects paths to the tree that the engine writes, and fills in its counters.
 *
 * This runs inside open and fopen, in every program and under other libraries' locks. So it takes
 * no lock, allocates nothing, and makes only raw system calls.
 */
#include "client/sysfs/redirect.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "client/library.h"

#define CLASS_DIRECTORY "/sys/class/infiniband"
#define NODE_DIRECTORY "/dev/infiniband"

struct counter {
	const char *name;
	size_t offset;
	unsigned int shift;
};

#define AT(field) offsetof(struct xr_port_counters, field)
#define NATIVE_COUNTER(name, help) { #name, AT(name), 0 },

/* InfiniBand's own counters, of which those of data count words of four bytes; then ours. */
static const struct counter counters[] = { { "port_xmit_data", AT(sent_bytes), 2 },
					   { "port_rcv_data", AT(rcvd_bytes), 2 },
					   { "port_xmit_packets", AT(sent_pkts), 0 },
					   { "port_rcv_packets", AT(rcvd_pkts), 0 },
					   { "port_rcv_errors", AT(drop_bad_icrc), 0 },
					   { "port_xmit_discards", AT(drop_no_neighbour), 0 },
					   XR_PORT_COUNTERS(NATIVE_COUNTER) };

/* What follows `directory` in `path`: nothing, or a slash and more. NULL if it is not below. */
static const char *below(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	if (strncmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

static const struct counter *counter_named(const char *name)
{
	if (!strchr(name, '_') || strchr(name, '.'))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (name[0] == counters[i].name[0] && !strcmp(name, counters[i].name))
			return &counters[i];
	return NULL;
}

/* `place` is a slash, a device's name, and perhaps more. */
static uint32_t device_at(struct xr_connection *connection, const char *place)
{
	struct xr_request request = { .op = XR_OP_QUERY_DEVICE };
	struct xr_reply reply;

	for (; *place && request.device < XR_MAX_DEVICES; request.device++)
		if ((connection->devices & 1U << request.device) &&
		    !xr_call(connection, &request, -1, &reply, NULL) &&
		    below(place + 1, reply.device.name))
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
	length = snprintf(text, sizeof(text), "%llu\n", value >> counter->shift);
	fd = (int)syscall(SYS_memfd_create, counter->name, MFD_CLOEXEC);
	if (fd < 0 || syscall(SYS_write, fd, text, length) == length)
		return fd;
	library_close(fd);
	return -1;
}

/* The kernel resolves it, so that relative paths, as from `grep -r`, lead to counters too. */
static bool resolve(int directory, const char *path, char *resolved, size_t size)
{
	int fd = (int)syscall(SYS_openat, directory, path, O_PATH | O_CLOEXEC);
	char link[32];
	long length;

	if (fd < 0)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = syscall(SYS_readlinkat, AT_FDCWD, link, resolved, size - 1);
	library_close(fd);
	resolved[length < 0 ? 0 : length] = '\0';
	return length > 0;
}

static const char *to_counter(struct detour *detour, int directory, const char *path,
			      const struct counter *counter)
{
	struct xr_connection connection;
	char file[sizeof(detour->path)];
	char view[sizeof(detour->path)];
	const char *place = NULL;

	if (!resolve(directory, path, file, sizeof(file)) || !strstr(file, ".sys/") ||
	    xr_connect(&connection))
		return path;
	if (resolve(AT_FDCWD, connection.place.view, view, sizeof(view)))
		place = below(file, view);
	if (place)
		detour->counter_fd =
			read_counter(&connection, device_at(&connection, place), counter);
	xr_disconnect(&connection);
	if (detour->counter_fd < 0)
		return path;
	snprintf(detour->path, sizeof(detour->path), "/proc/self/fd/%d", detour->counter_fd);
	return detour->path;
}

/* The engine is asked each time, since the program may have entered another namespace. */
static const char *to_view(struct detour *detour, const char *path)
{
	const char *in_class = below(path, CLASS_DIRECTORY);
	const char *node = below(path, NODE_DIRECTORY);
	struct xr_connection connection;

	if ((!in_class && !node) || xr_connect(&connection))
		return path;
	if (node && *node && device_at(&connection, node) != XR_NO_DEVICE)
		path = "/dev/null";
	else if (in_class &&
		 (size_t)snprintf(detour->path, sizeof(detour->path), "%s%s", connection.place.view,
				  in_class) < sizeof(detour->path))
		path = detour->path;
	xr_disconnect(&connection);
	return path;
}

const char *detour_begin(struct detour *detour, int directory, const char *path, bool reading)
{
	const struct counter *counter;
	int saved = errno;

	detour->counter_fd = -1;
	if (!path)
		return path;
	if (path[0] == '/' && (path[1] == 's' || path[1] == 'd'))
		path = to_view(detour, path);
	counter = reading ? counter_named(basename(path)) : NULL;
	if (counter)
		path = to_counter(detour, directory, path, counter);
	errno = saved;
	return path;
}

void detour_end(struct detour *detour)
{
	if (unlikely(detour->counter_fd >= 0))
		library_close(detour->counter_fd);
}
