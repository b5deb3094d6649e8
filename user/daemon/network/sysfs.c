// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/network/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/bytes.h"

enum {
	MAX_DEPTH = 8
};

#define COUNTER_PATH(name, help) "ports/1/hw_counters/" #name,

static const char *const directories[] = {
	"device",
	"device/net",
	"ports",
	"ports/1",
	"ports/1/counters",
	"ports/1/hw_counters",
	"ports/1/gids",
	"ports/1/gid_attrs",
	"ports/1/gid_attrs/types",
	"ports/1/gid_attrs/ndevs",
	"ports/1/pkeys",
};

static const char *const counters[] = {
	"ports/1/counters/port_xmit_data",    "ports/1/counters/port_rcv_data",
	"ports/1/counters/port_xmit_packets", "ports/1/counters/port_rcv_packets",
	"ports/1/counters/port_rcv_errors",   "ports/1/counters/port_xmit_discards",
	"ports/1/counters/link_downed",	      XR_PORT_COUNTERS(COUNTER_PATH)
};

/* Remembers the first failure, so that a run of writes needs one check. */
struct writer {
	int directory;
	int err;
};

static void note(struct writer *writer, bool failed)
{
	if (failed && !writer->err)
		writer->err = -errno;
}

/* A reader sees the old text or the new, never a part. */
__attribute__((format(printf, 3, 4))) static void put(struct writer *writer, const char *path,
						      const char *format, ...)
{
	int fd = openat(writer->directory, ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	va_list arguments;
	bool written;

	note(writer, fd < 0);
	if (fd < 0)
		return;
	va_start(arguments, format);
	written = vdprintf(fd, format, arguments) >= 0;
	note(writer, !written);
	va_end(arguments);
	close(fd);
	if (written)
		note(writer, renameat(writer->directory, ".new", writer->directory, path));
}

static void put_hex(struct writer *writer, const char *path, const uint8_t *bytes, size_t size)
{
	char text[5 * sizeof(struct gid) / 2 + 1];

	for (size_t i = 0; i < size / 2; i++)
		snprintf(text + 5 * i, sizeof(text) - 5 * i, "%04x:", get16(bytes + 2 * i));
	put(writer, path, "%.*s\n", (int)(5 * size / 2 - 1), text);
}

static void put_constants(struct writer *writer, const struct xr_device_info *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		note(writer, mkdirat(writer->directory, directories[i], 0755));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		put(writer, counters[i], "0\n");
	put(writer, "node_type", "1: CA\n");
	put(writer, "node_desc", "xroce\n");
	put(writer, "fw_ver", XROCE_VERSION "\n");
	put_hex(writer, "node_guid", info->guid, sizeof(info->guid));
	put_hex(writer, "sys_image_guid", info->guid, sizeof(info->guid));
	put(writer, "device/numa_node", "-1\n");
	put(writer, "ports/1/link_layer", "Ethernet\n");
	put(writer, "ports/1/lid", "0x0\n");
	put(writer, "ports/1/pkeys/0", "0x%x\n", XR_DEFAULT_PKEY);
}

static void put_gid(struct writer *writer, unsigned int index, const struct xr_gid_entry *entry)
{
	char gid[32], type[32], netdev[32];

	snprintf(gid, sizeof(gid), "ports/1/gids/%u", index);
	snprintf(type, sizeof(type), "ports/1/gid_attrs/types/%u", index);
	snprintf(netdev, sizeof(netdev), "ports/1/gid_attrs/ndevs/%u", index);
	put_hex(writer, gid, entry->gid, sizeof(entry->gid));
	if (entry->ifindex) {
		put(writer, type, "RoCE v2\n");
		put(writer, netdev, "%s\n", entry->netdev);
	} else {
		unlinkat(writer->directory, type, 0);
		unlinkat(writer->directory, netdev, 0);
	}
}

static void put_netdev(struct writer *writer, const char *netdev)
{
	char path[32];

	snprintf(path, sizeof(path), "device/net/%s", netdev);
	if (!faccessat(writer->directory, path, F_OK, 0))
		return;
	view_remove(writer->directory, "device/net");
	note(writer, mkdirat(writer->directory, "device/net", 0755));
	note(writer, mkdirat(writer->directory, path, 0755));
}

static int write_view(int view, const struct device_state *state, bool fresh,
		      struct error_text *error)
{
	const struct xr_device_info *info = &state->info;
	const bool up = info->flags & XR_DEVICE_ACTIVE;
	struct writer writer = { openat(view, info->name, O_PATH | O_DIRECTORY | O_CLOEXEC), 0 };

	note(&writer, writer.directory < 0);
	if (fresh)
		put_constants(&writer, info);
	put(&writer, "parent", "%s\n", info->netdev);
	put(&writer, "ports/1/state", up ? "4: ACTIVE\n" : "1: DOWN\n");
	put(&writer, "ports/1/phys_state", up ? "5: LinkUp\n" : "3: Disabled\n");
	put_netdev(&writer, info->netdev);
	for (unsigned int i = 0; i < XR_MAX_GIDS; i++)
		put_gid(&writer, i, &state->gids[i]);
	if (writer.directory >= 0)
		close(writer.directory);
	if (writer.err)
		return error_set(error, writer.err, "%s: cannot write its view of sysfs: %m",
				 info->name);
	return 0;
}

int view_create(int view, const struct device_state *state, struct error_text *error)
{
	view_remove(view, state->info.name);
	if (mkdirat(view, state->info.name, 0755))
		return error_set(error, -errno, "%s: cannot make its view of sysfs: %m",
				 state->info.name);
	return write_view(view, state, true, error);
}

int view_update(int view, const struct device_state *state, struct error_text *error)
{
	return write_view(view, state, false, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
static void remove_tree(int parent, const char *name, unsigned int depth)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	while (directory && depth && (entry = readdir(directory)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			remove_tree(fd, entry->d_name, depth - 1);
	if (directory)
		closedir(directory);
	else if (fd >= 0)
		close(fd);
	unlinkat(parent, name, fd < 0 ? 0 : AT_REMOVEDIR);
}

void view_remove(int directory, const char *name)
{
	remove_tree(directory, name, MAX_DEPTH);
}
