// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce doctor: checks the machine, and says how to fix what it finds. */
#include "doctor.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "install.h"
#include "snapshot.h"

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

static bool has_capability(cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;
	cap_t all = cap_get_proc();

	if (all)
		cap_get_flag(all, capability, CAP_EFFECTIVE, &value);
	cap_free(all);
	return value == CAP_SET;
}

/* `lack` is the verdict on what only serving an interface needs. */
static void check_kernel(enum verdict lack)
{
	int xdp = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	bool missing = xdp < 0 && errno == EAFNOSUPPORT;
	struct utsname system;

	if (xdp >= 0)
		close(xdp);
	uname(&system);
	if (!kernel_at_least(5, 14)) {
		doctor_find(PROBLEM, "kernel", "Linux %s is too old", system.release);
		doctor_fix("boot Linux 5.14 or later; 6.6 for path MTU 4096");
	} else if (missing) {
		doctor_find(lack, "kernel", "Linux %s has no AF_XDP, so it can serve no interface",
			    system.release);
		doctor_fix("boot a kernel with CONFIG_XDP_SOCKETS=y");
	} else if (!kernel_at_least(6, 6)) {
		doctor_find(ADVICE, "kernel", "Linux %s has no multi-buffer AF_XDP",
			    system.release);
		doctor_fix("boot Linux 6.6 or later, for path MTU 4096 on the wire");
	} else {
		doctor_find(FINE, "kernel", "Linux %s", system.release);
	}
}

static void check_install(void)
{
	char *engine = install_find_engine();
	char *library = install_find_library();

	if (engine && library) {
		doctor_find(FINE, "install", "%s and %s", engine, library);
	} else {
		doctor_find(PROBLEM, "install", "%s is missing", engine ? "libxroce.so" : "xroced");
		doctor_fix("run 'make', or install again; copy bin/ and lib/ together");
	}
	free(engine);
	free(library);
}

/* Capabilities held in any other user namespace do not reach BPF. */
static bool is_in_first_user_namespace(void)
{
	FILE *map = fopen("/proc/self/uid_map", "re");
	char line[128];
	bool whole;

	if (!map)
		return true;
	whole = fgets(line, sizeof(line), map) && strstr(line, " 4294967295");
	fclose(map);
	return whole;
}

static void check_privileges(enum verdict lack)
{
	if (!is_in_first_user_namespace()) {
		doctor_find(lack, "privileges",
			    "a user namespace allows the local-only device alone");
		doctor_fix("serve interfaces as the machine's own root");
	} else if (has_capability(CAP_NET_ADMIN) && has_capability(CAP_NET_RAW) &&
		   (has_capability(CAP_BPF) || has_capability(CAP_SYS_ADMIN))) {
		doctor_find(FINE, "privileges", "enough to serve an interface");
	} else {
		doctor_find(lack, "privileges",
			    "enough for the local-only device, but not to serve an interface");
		doctor_fix("use sudo; in a container, add CAP_NET_ADMIN, CAP_NET_RAW and CAP_BPF");
	}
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
	int err = xr_connect(&session);

	if (err == -ENOENT) {
		doctor_find(FINE, "engine", "none is running; 'xroce run' starts a local-only one");
	} else if (err) {
		doctor_find(PROBLEM, "engine", "programs cannot reach one");
		doctor_fix("%s", session.why);
	} else {
		snapshot_take(snapshot, &session);
		doctor_find(FINE, "engine", "process %u, %s", session.pid,
			    session.flags & XR_ENGINE_LOCAL_ONLY ? "local-only" : "the system's");
		xr_disconnect(&session);
	}
}

static void check_interface(const struct interface *interface, const struct snapshot *snapshot)
{
	struct text device = { "" };

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct xr_device_info *info = &snapshot->devices[i].info;

		if (info->ifindex == interface->index && !(info->flags & XR_DEVICE_LOCAL_ONLY))
			device = text_of_name(info->name, sizeof(info->name));
	}
	putchar('\n');
	doctor_check_interface(interface, device.chars[0] ? device.chars : NULL);
}

static void check_served_interfaces(const struct snapshot *snapshot)
{
	struct interface interface;
	char name[IF_NAMESIZE];

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct xr_device_info *info = &snapshot->devices[i].info;

		if (!(info->flags & XR_DEVICE_LOCAL_ONLY) && if_indextoname(info->ifindex, name) &&
		    interface_inspect(&interface, name))
			check_interface(&interface, snapshot);
	}
}

static int doctor_main(int argc, char **argv)
{
	struct interface interface = { .queues = 1 };
	struct snapshot snapshot = { 0 };
	enum verdict lack;
	const char *name;

	parse_no_options(argc, argv);
	limit_operands(argc, argv, 1);
	name = argv[optind];
	if (name && !interface_inspect(&interface, name))
		fail("%s: no such interface in this network namespace; 'ip link' lists them", name);

	check_install();
	check_engine(&snapshot);
	lack = name && !interface.xdp_program ? PROBLEM : ADVICE;
	check_kernel(lack);
	check_privileges(lack);
	check_memlock(interface.queues);
	check_fast_copy();
	if (name)
		check_interface(&interface, &snapshot);
	else
		check_served_interfaces(&snapshot);
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check this machine and an interface, and say what to fix",
	.help = "Usage: xroce doctor [IFACE]\n"
		"Check the kernel, privileges and memlock limit, and the driver, MTU, queues, offloads\n"
		"and XDP program of IFACE, or of each interface that is being served. It needs no\n"
		"engine and changes nothing. Exits 1 if it finds a problem; advice does not count.\n\n"
		"  -h, --help  Show this text\n",
	.main = doctor_main,
};
