// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The command line, the device, and the walk through the table. */
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exchange.h"

static const char usage[] =
	"usage: exchange [-1jkl] [-m MTU] -s GLOBS [SERVER]\n"
	"  -s GLOBS  the scenarios to run, such as 'rc/*|error/*'\n"
	"  -m MTU    the path MTU (default: 1024)\n"
	"  -l        the link loses packets\n"
	"  -j        a multicast join takes effect some time after it returns\n"
	"  -1        only the client makes requests\n"
	"  -k        this end is the kernel's Soft-RoCE\n"
	"Without SERVER it is the server. Each end uses the GID of its address towards the other.\n";

static char running[96] = "setting up";

void fail(const char *format, ...)
{
	int err = errno;
	va_list arguments;

	printf("not ok %s\n# ", running);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf(" (errno, which may be stale: %s)\n", strerror(err));
	exit(1);
}

static bool find_gid(struct host *host)
{
	struct ibv_gid_entry entries[64];
	ssize_t count = ibv_query_gid_table(host->context, entries, 64, 0);

	for (ssize_t i = 0; i < count; i++) {
		if (entries[i].gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(entries[i].gid.raw, host->gid.raw, sizeof(host->gid))) {
			host->gid_index = entries[i].gid_index;
			host->ifindex = entries[i].ndev_ifindex;
			return true;
		}
	}
	return false;
}

static void open_device(struct host *host)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	require(devices);
	host->gid = control_local_gid(host->control);
	for (struct ibv_device **device = devices;; device++) {
		if (!*device)
			fail("no device has a GID for the control connection's address");
		host->context = ibv_open_device(*device);
		require(host->context);
		if (find_gid(host))
			break;
		require(!ibv_close_device(host->context));
	}
	ibv_free_device_list(devices);
	require(!ibv_query_port(host->context, 1, &port));
	require(port.active_mtu >= host->mtu);
	host->pd = ibv_alloc_pd(host->context);
	require(host->pd);
}

static void run(const struct host *host, const struct scenario *scenario, bool requester)
{
	struct endpoint end = { .host = host, .scenario = scenario, .requester = requester };

	snprintf(running, sizeof(running), "%s as %s", scenario->name,
		 requester ? "requester" : "responder");
	if (scenario->fault)
		run_fault(&end);
	else
		run_transfer(&end);
	printf("ok %s\n", running);
}

static int run_all(const struct host *host, const char *globs, bool client)
{
	char pattern[512];
	int count = 0;

	snprintf(pattern, sizeof(pattern), "@(%s)", globs);
	for (const struct scenario *scenario = scenarios; scenario->name; scenario++) {
		if (fnmatch(pattern, scenario->name, FNM_EXTMATCH))
			continue;
		run(host, scenario, client);
		if (!host->one_way && scenario->fault != RESPONDER_EXITED)
			run(host, scenario, !client);
		count++;
	}
	return count;
}

static enum ibv_mtu parse_mtu(const char *text)
{
	long bytes = strtol(text, NULL, 10);

	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++) {
		if (bytes == 128L << mtu)
			return mtu;
	}
	fail("%s is no path MTU", text);
}

int main(int argc, char **argv)
{
	static _Alignas(4096) uint8_t buffer[BUFFER_SIZE];
	struct host host = { .mtu = IBV_MTU_1024, .buffer = buffer };
	const char *globs = NULL;
	int option;

	while ((option = getopt(argc, argv, "1jklm:s:")) != -1 && option != '?') {
		if (option == 'l')
			host.lossy = true;
		else if (option == 'j')
			host.joins_late = true;
		else if (option == 'k')
			host.soft_roce = true;
		else if (option == '1')
			host.one_way = true;
		else if (option == 'm')
			host.mtu = parse_mtu(optarg);
		else
			globs = optarg;
	}
	if (option == '?' || !globs || argc - optind > 1) {
		fputs(usage, stderr);
		return 2;
	}
	setlinebuf(stdout);
	host.control = control_open(argv[optind]);
	open_device(&host);
	if (!run_all(&host, globs, optind < argc))
		fail("no scenario matches %s", globs);
	require(!ibv_dealloc_pd(host.pd));
	require(!ibv_close_device(host.context));
	return 0;
}
