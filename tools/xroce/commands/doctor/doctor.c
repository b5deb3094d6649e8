// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce doctor: checks the machine, and says how to fix what it finds. */
#include "commands/doctor/doctor.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <xroce/drivers.h>
#include <xroce/maps.h>
#include <xroce/udp_buffer.h>

#include "launch/install.h"
#include "launch/rights.h"
#include "os/udp_holder.h"
#include "query/snapshot.h"

enum {
	LOCKED_MIB_A_QUEUE = 64, /* Comfortably more than one socket's packet buffers. */
};

static unsigned int problems;

__attribute__((format(printf, 3, 0))) static void print_line(const char *verdict, const char *topic,
							     const char *format, va_list arguments)
{
	char raw[512];
	char safe[TEXT_ROOM(sizeof(raw))];

	vsnprintf(raw, sizeof(raw), format, arguments);
	text_escape(safe, raw, sizeof(raw));
	printf("%-8s %-11s %s\n", verdict, topic, safe);
}

void doctor_find(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const words[] = {
		[FINE] = "ok", [ADVICE] = "advice", [PROBLEM] = "PROBLEM"
	};
	va_list arguments;

	if (verdict == PROBLEM)
		problems++;
	va_start(arguments, format);
	print_line(words[verdict], topic, format, arguments);
	va_end(arguments);
}

void doctor_fix(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("", "  fix:", format, arguments);
	va_end(arguments);
}

bool kernel_at_least(unsigned long major, unsigned long minor)
{
	struct utsname system;
	unsigned long first;
	char *rest;

	uname(&system);
	first = strtoul(system.release, &rest, 10);
	return first > major || (first == major && *rest && strtoul(rest + 1, NULL, 10) >= minor);
}

static void check_kernel(void)
{
	int xdp = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	bool missing = xdp < 0 && errno == EAFNOSUPPORT;
	struct utsname system;

	if (xdp >= 0)
		close(xdp);
	uname(&system);
	if (!kernel_at_least(5, 14)) {
		doctor_find(ADVICE, "kernel",
			    "Linux %s is too old for XDP, so only the UDP port works",
			    system.release);
		doctor_fix("boot Linux 5.14 or later; 6.6 for path MTU 4096");
	} else if (missing) {
		doctor_find(ADVICE, "kernel", "Linux %s has no AF_XDP, so only the UDP port works",
			    system.release);
		doctor_fix("boot a kernel with CONFIG_XDP_SOCKETS=y");
	} else if (!kernel_at_least(6, 6)) {
		doctor_find(ADVICE, "kernel", "Linux %s has no multi-buffer AF_XDP",
			    system.release);
		doctor_fix("boot Linux 6.6 or later, for path MTU 4096 with XDP");
	} else {
		doctor_find(FINE, "kernel", "Linux %s", system.release);
	}
}

static void check_install(void)
{
	char *engine = install_find_engine();
	char *library = install_find_library("libxroce.so");

	if (engine && library) {
		doctor_find(FINE, "install", "%s and %s", engine, library);
	} else {
		doctor_find(PROBLEM, "install", "%s is missing", engine ? "libxroce.so" : "xroced");
		doctor_fix("run 'make', or install again; copy bin/ and lib/ together");
	}
	free(engine);
	free(library);
}

static bool may_attach_xdp(void)
{
	return may_use_xdp() && has_capability(CAP_NET_ADMIN);
}

static void check_privileges(void)
{
	if (may_attach_xdp()) {
		doctor_find(FINE, "privileges", "enough to serve an interface");
		return;
	}
	doctor_find(ADVICE, "privileges",
		    "enough for the local-only device and the UDP port, but not for XDP");
	if (is_in_initial_user_namespace())
		doctor_fix(
			"for XDP use sudo; in a container, add CAP_NET_ADMIN, CAP_NET_RAW and CAP_BPF");
	else
		doctor_fix("for XDP be the machine's own root, outside this user namespace");
}

static void check_udp_buffer(void)
{
	const int size = xr_udp_receive_buffer();

	if (size >= XR_UDP_BUFFER_WANTED) {
		doctor_find(FINE, "buffers", "the UDP port's sockets get %d KiB", size >> 10);
		return;
	}
	doctor_find(
		ADVICE, "buffers",
		"the UDP port's sockets get %d KiB, which slows it, and may lose UC and UD packets",
		size > 0 ? size >> 10 : 0);
	doctor_fix("sysctl net.core.rmem_max=%d, on the host and on its peers",
		   XR_UDP_BUFFER_WANTED);
}

static void check_memlock(unsigned int queues)
{
	rlim_t wanted_mib = (rlim_t)queues * LOCKED_MIB_A_QUEUE;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (has_capability(CAP_IPC_LOCK) || limit.rlim_cur >> 20 >= wanted_mib) {
		doctor_find(FINE, "memlock", "no limit gets in the way");
		return;
	}
	doctor_find(ADVICE, "memlock",
		    "%llu KiB may be too little for xroced's packet buffers; programs need none",
		    (unsigned long long)limit.rlim_cur >> 10);
	doctor_fix("give xroced CAP_IPC_LOCK, or 'ulimit -l %llu'",
		   (unsigned long long)wanted_mib << 10);
}

static void check_fast_copy(void)
{
	FILE *yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int scope = yama ? fgetc(yama) : '0';

	if (yama)
		fclose(yama);
	if (scope < '2' || (scope == '2' && has_capability(CAP_SYS_PTRACE))) {
		doctor_find(FINE, "copies", "Yama allows the fast copy, for the engine's own user");
		return;
	}
	doctor_find(ADVICE, "copies", "Yama's ptrace_scope is %c, so copies take the slower way",
		    scope);
	doctor_fix("set kernel.yama.ptrace_scope=1; from 3 that takes a reboot");
}

/* Fills in the snapshot if an engine runs. */
static void check_engine(struct snapshot *snapshot)
{
	struct xr_connection session;
	static const char *const kinds[] = { [XR_SCOPE_SYSTEM] = "the system's",
					     [XR_SCOPE_USER] = "local-only",
					     [XR_SCOPE_LINKS] = "your own",
					     [XR_SCOPE_NETDEV] = "for 'xroce run --netdev'",
					     [XR_SCOPE_NODE] = "a cluster's" };
	int err = session_find(&session);

	if (err == -ENOENT) {
		doctor_find(FINE, "engine", "none is running; 'xroce run' starts a local-only one");
	} else if (err) {
		doctor_find(PROBLEM, "engine", "programs cannot reach one");
		doctor_fix("%s", session.why);
	} else {
		snapshot_take(snapshot, &session);
		doctor_find(FINE, "engine", "process %u, %s", session.pid, kinds[session.scope]);
		xr_disconnect(&session);
	}
}

/* An engine that serves an interface holds the port itself. */
static void check_port_holder(const struct snapshot *snapshot)
{
	struct udp_holder holder;

	for (size_t i = 0; i < snapshot->device_count; i++)
		if (!(snapshot->devices[i].info.flags & XR_DEVICE_LOCAL_ONLY))
			return;
	if (!udp_holder_find(NULL, &holder))
		return;
	doctor_find(ADVICE, "udp port", "4791 is held by %s", holder.name);
	doctor_fix("%s; else the UDP port cannot have its addresses, and XDP takes its packets",
		   holder.is_kernel ? "rmmod rdma_rxe" : "end that, as with 'xroce stop'");
}

static void check_interface(const struct interface *interface, const struct snapshot *snapshot)
{
	const struct device *device = NULL;
	bool udp = !interface->ethernet ||
		   (!interface->xdp_program &&
		    (!may_attach_xdp() || xr_driver_passes_xdp_down(interface->driver)));

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct xr_device_info *info = &snapshot->devices[i].info;

		if (info->ifindex == interface->index && !(info->flags & XR_DEVICE_LOCAL_ONLY))
			device = &snapshot->devices[i];
	}
	if (device)
		udp = device->info.flags & XR_DEVICE_UDP;
	putchar('\n');
	if (udp)
		doctor_check_for_udp(interface, device);
	else
		doctor_check_for_xdp(interface, device);
}

static void check_served_interfaces(const struct snapshot *snapshot)
{
	struct interface interface;
	char name[IF_NAMESIZE];

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct xr_device_info *info = &snapshot->devices[i].info;

		if (!(info->flags & (XR_DEVICE_LOCAL_ONLY | XR_DEVICE_SWITCH)) &&
		    if_indextoname(info->ifindex, name) && interface_inspect(&interface, name))
			check_interface(&interface, snapshot);
	}
}

static void check_machine(const char *name)
{
	struct interface interface = { .queues = 1 };
	struct snapshot snapshot = { 0 };

	if (name && !interface_inspect(&interface, name))
		fail("%s: no such interface in this network namespace; 'ip link' lists them", name);

	check_install();
	check_engine(&snapshot);
	check_port_holder(&snapshot);
	check_kernel();
	check_privileges();
	if (may_use_xdp())
		check_memlock(interface.queues);
	check_udp_buffer();
	check_fast_copy();
	if (name)
		check_interface(&interface, &snapshot);
	else
		check_served_interfaces(&snapshot);
}

static int doctor_main(int argc, char **argv)
{
	static const struct option known[] = { { "listen", no_argument, NULL, 'l' },
					       { "peer", required_argument, NULL, 'p' },
					       { "port", required_argument, NULL, 'P' },
					       HELP_OPTION };
	const char *peer = NULL;
	bool listens = false;
	uint16_t port = 0;
	int option;

	while ((option = next_option(argc, argv, ":h", known)) != -1) {
		if (option == 'l')
			listens = true;
		else if (option == 'p')
			peer = optarg;
		else
			port = parse_number("--port", optarg, 1, UINT16_MAX);
	}
	if (listens && peer)
		fail_usage("give --listen on one host, and --peer on the other");
	if (port && !listens && !peer)
		fail_usage("--port goes with --listen or --peer");
	limit_operands(argc, argv, listens || peer ? 0 : 1);
	setlinebuf(stdout);
	if (listens)
		doctor_listen(port ?: XR_ROCE_UDP_PORT);
	else if (peer)
		doctor_check_peer(peer, port ?: XR_ROCE_UDP_PORT);
	else
		check_machine(argv[optind]);
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check this machine, an interface or a path, and say what to fix",
	.help = "Usage: xroce doctor [IFACE]\n"
		"       xroce doctor --listen | --peer HOST [--port N]\n"
		"Check the kernel, privileges and limits, and IFACE or each interface that is being\n"
		"served: its link and MTU, and for XDP its driver, queues, offloads and program. That\n"
		"needs no engine and changes nothing. Exits 1 if it finds a problem; advice does not\n"
		"count.\n\n"
		"      --listen     Wait for one other host's --peer, and be the far end of its test\n"
		"      --peer HOST  Measure loss, latency and bandwidth to HOST, at each path MTU. Where\n"
		"                   no engine serves the interface, both start one as 'run --netdev' does\n"
		"      --port N     The TCP port on which the two meet (default 4791)\n"
		"  -h, --help       Show this text\n",
	.main = doctor_main,
};
