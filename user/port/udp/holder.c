// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "port/udp/holder.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/packet.h"

struct holder {
	uid_t uid;
	ino_t inode; /* 0 for a socket of the kernel's own. */
};

/* /proc/net prints an address as 32-bit words in the host's byte order, and then the port. */
static void format_endpoint(char text[40], const uint8_t *address, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, address + at, sizeof(word));
		text += sprintf(text, "%08X", word);
	}
	sprintf(text, ":%04X", ROCE_UDP_PORT);
}

static bool find_in_table(const char *table, const uint8_t *address, size_t size,
			  struct holder *holder)
{
	char line[256], wanted[40], local[40], uid[16], inode[24];
	FILE *file = fopen(table, "re");
	bool found = false;

	if (!file)
		return false;
	format_endpoint(wanted, address, size);
	while (!found && fgets(line, sizeof(line), file))
		found = sscanf(line, "%*s %39s %*s %*s %*s %*s %*s %15s %*s %23s", local, uid,
			       inode) == 3 &&
			!strcmp(local, wanted);
	fclose(file);
	if (found)
		*holder = (struct holder){ strtoul(uid, NULL, 10), strtoull(inode, NULL, 10) };
	return found;
}

/* A socket on the IPv6 wildcard can have the IPv4 addresses too. */
static bool find_holder(const struct gid *address, struct holder *holder)
{
	static const char ipv4[] = "/proc/net/udp", ipv6[] = "/proc/net/udp6";
	static const struct gid any;

	if (gid_is_ipv4(address) &&
	    (find_in_table(ipv4, address->raw + GID_IPV4_OFFSET, sizeof(struct in_addr), holder) ||
	     find_in_table(ipv4, any.raw, sizeof(struct in_addr), holder)))
		return true;
	return find_in_table(ipv6, address->raw, sizeof(any), holder) ||
	       find_in_table(ipv6, any.raw, sizeof(any), holder);
}

/* Returns 0 if its descriptors are hidden, as another user's are, and an engine's. */
static long find_process(ino_t inode)
{
	glob_t descriptors;
	struct stat status;
	long pid = 0;

	if (glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors))
		return 0;
	for (size_t i = 0; !pid && i < descriptors.gl_pathc; i++)
		if (!stat(descriptors.gl_pathv[i], &status) && S_ISSOCK(status.st_mode) &&
		    status.st_ino == inode)
			pid = strtol(descriptors.gl_pathv[i] + strlen("/proc/"), NULL, 10);
	globfree(&descriptors);
	return pid;
}

struct udp_holder_text udp_holder_describe(const struct gid *address)
{
	struct udp_holder_text out = { "by a program that cannot be seen; see 'ss -ulpn'" };
	struct holder holder;
	char process[40] = "";
	long pid;

	if (!find_holder(address, &holder))
		return out;
	if (!holder.inode)
		return (struct udp_holder_text){
			"by the kernel, as it is while Soft-RoCE is loaded; see 'rmmod rdma_rxe'"
		};
	pid = find_process(holder.inode);
	if (!pid && holder.uid == geteuid())
		return (struct udp_holder_text){
			"by a program of yours; if that is an engine, use its device, or end it with 'xroce stop'"
		};
	if (pid)
		snprintf(process, sizeof(process), "process %ld of ", pid);
	snprintf(
		out.text, sizeof(out.text),
		"by %suser %u; if that is an engine, use its device, or end it with 'xroce stop' as that user",
		process, holder.uid);
	return out;
}
