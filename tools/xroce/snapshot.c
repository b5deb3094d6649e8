// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Asks an engine for its devices, counters and objects. */
#include "snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "command.h"

/* Returns false where no device has the index. */
static bool query_device(struct xr_connection *session, uint32_t index, struct device *device)
{
	struct xr_request request = { .op = XR_OP_QUERY_DEVICE, .device = index };
	struct xr_reply reply;

	if (session_try(session, &request, &reply))
		return false;
	device->index = index;
	device->info = reply.device;

	request.op = XR_OP_QUERY_COUNTERS;
	if (session_try(session, &request, &reply))
		return false;
	device->port = reply.counters.port;
	device->xdp = reply.counters.xdp;
	return true;
}

void snapshot_take(struct snapshot *snapshot, struct xr_connection *session)
{
	struct xr_request request = { .op = XR_OP_QUERY_COUNTERS, .device = XR_NO_DEVICE };
	struct xr_reply reply;

	memset(snapshot, 0, sizeof(*snapshot));
	session_call(session, &request, -1, &reply, NULL);
	snapshot->driver = reply.counters.driver;
	/* Devices come and go during a long session, so XR_OP_HELLO's list would not do. */
	for (uint32_t index = 0; index < XR_MAX_DEVICES; index++)
		if (query_device(session, index, &snapshot->devices[snapshot->device_count]))
			snapshot->device_count++;
}

static int compare_records(const void *left, const void *right)
{
	const struct xr_record *a = left;
	const struct xr_record *b = right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	if (a->context != b->context)
		return a->context < b->context ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->handle > b->handle) - (a->handle < b->handle);
}

void snapshot_add_records(struct snapshot *snapshot, struct xr_connection *session)
{
	struct xr_request request = { .op = XR_OP_LIST_OBJECTS };
	struct xr_reply reply;
	struct stat status;
	size_t count;
	size_t size;
	int file = -1;

	session_call(session, &request, -1, &reply, &file);
	if (fstat(file, &status))
		fail("the engine sent no list of objects: %s", strerror(errno));
	count = status.st_size / sizeof(struct xr_record);
	size = count * sizeof(struct xr_record);
	snapshot->records = allocated(calloc(count + 1, sizeof(struct xr_record)));
	if (pread(file, snapshot->records, size, 0) != (ssize_t)size)
		fail("cannot read the engine's list of objects: %s", strerror(errno));
	close(file);
	snapshot->record_count = count;
	qsort(snapshot->records, count, sizeof(struct xr_record), compare_records);
}

const struct xr_record *snapshot_find_record(const struct snapshot *snapshot,
					     const struct xr_record *like)
{
	return bsearch(like, snapshot->records, snapshot->record_count, sizeof(*like),
		       compare_records);
}

void snapshot_free(struct snapshot *snapshot)
{
	free(snapshot->records);
	snapshot->records = NULL;
	snapshot->record_count = 0;
}

const struct device *snapshot_device(const struct snapshot *snapshot, uint32_t index)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].index == index)
			return &snapshot->devices[i];
	return NULL;
}

const struct device *snapshot_require_device(const struct snapshot *snapshot, const char *name)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (!strncmp(snapshot->devices[i].info.name, name, XR_NAME_SIZE))
			return &snapshot->devices[i];
	fail("no device is named '%s'; 'xroce link show' lists them", name);
}

struct text device_netdev(const struct device *device)
{
	if (device->info.flags & XR_DEVICE_LOCAL_ONLY)
		return (struct text){ "" };
	return text_of_name(device->info.netdev, sizeof(device->info.netdev));
}
