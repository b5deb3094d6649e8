// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce cdi: prints the Container Device Interface specification that adds xroce to a container. */
#include <ctype.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <xroce/rendezvous.h>

#include "cli/command.h"
#include "launch/install.h"
#include "output/report.h"

#define KIND "xroce/rdma"
#define LOCAL_DEVICE "local"
/* xroce's files are mounted where 'make install' puts them, so that they are on the usual PATH. */
#define PROGRAMS "/usr/local/bin/"
#define LIBRARIES "/usr/local/lib/xroce/"

static void append_text(json_object *array, const char *text)
{
	report_append(array, allocated(json_object_new_string(text)));
}

/* A container's user is seldom the file's owner. */
static void warn_if_private(const char *path)
{
	struct stat status;

	if (!stat(path, &status) && !(status.st_mode & S_IROTH))
		notice("warning: a container's user may be unable to read %s; use 'chmod -R a+rX' on this copy of xroce",
		       path);
}

/* Frees `found`, which is NULL for a file that is missing. */
static void add_mount(json_object *mounts, char *found, const char *in_container)
{
	json_object *mount = report_append(mounts, report_object()), *options;

	if (!found)
		fail("%s is not beside xroce; run 'make', or install again",
		     basename(in_container));
	warn_if_private(found);
	report_take_text(mount, "hostPath", found);
	report_text(mount, "containerPath", in_container);
	options = report_add(mount, "options", report_array());
	append_text(options, "bind");
	append_text(options, "ro");
	append_text(options, "nosuid");
	append_text(options, "nodev");
}

static void add_files(json_object *edits)
{
	json_object *mounts = report_add(edits, "mounts", report_array());
	char *carried = install_find_library("carried");

	add_mount(mounts, realpath("/proc/self/exe", NULL), PROGRAMS "xroce");
	add_mount(mounts, install_find_engine(), PROGRAMS "xroced");
	add_mount(mounts, install_find_library("libxroce.so"), LIBRARIES "libxroce.so");
	add_mount(mounts, install_find_library("libxroce-check.so"), LIBRARIES "libxroce-check.so");
	if (carried)
		add_mount(mounts, carried, LIBRARIES "carried");
	else
		notice("warning: this build needs its glibc and libraries in the image too; the xroce in the tarball of 'make dist' suits any image with glibc");
	append_text(report_add(edits, "env", report_array()),
		    "LD_PRELOAD=" LIBRARIES "libxroce.so");
}

/* An empty `netdev` gives the local-only device. */
static void add_device(json_object *devices, const char *name, const char *netdev)
{
	json_object *device = report_append(devices, report_object()), *edits;
	char setting[sizeof(XR_ENV_NETDEV) + IF_NAMESIZE];

	snprintf(setting, sizeof(setting), XR_ENV_NETDEV "=%s", netdev);
	report_text(device, "name", name);
	edits = report_add(device, "containerEdits", report_object());
	append_text(report_add(edits, "env", report_array()), setting);
}

/* A runtime refuses the whole specification for one name that is invalid or repeated. */
static void check_interface(char *const *names, int index)
{
	const char *name = names[index];
	const size_t length = strlen(name);
	bool valid = length && length < IF_NAMESIZE && isalpha((unsigned char)name[0]) &&
		     isalnum((unsigned char)name[length - 1]);

	for (const char *at = name; valid && *at; at++)
		valid = isalnum((unsigned char)*at) || strchr("_-.", *at);
	if (!valid)
		fail_usage(
			"'%s' cannot name a device; give up to %d letters, digits, '_', '-' or '.', from a letter to a letter or digit",
			name, IF_NAMESIZE - 1);
	if (!strcmp(name, LOCAL_DEVICE))
		fail_usage("'" LOCAL_DEVICE "' is the local-only device, which is always there");
	for (int earlier = 0; earlier < index; earlier++)
		if (!strcmp(name, names[earlier]))
			fail_usage("%s is named twice", name);
}

static int cdi_main(int argc, char **argv)
{
	json_object *specification, *devices;

	parse_no_options(argc, argv);
	for (int i = optind; i < argc; i++)
		check_interface(argv + optind, i - optind);
	specification = report_object();
	report_text(specification, "cdiVersion", "0.5.0");
	report_text(specification, "kind", KIND);
	devices = report_add(specification, "devices", report_array());
	add_device(devices, LOCAL_DEVICE, "");
	if (optind == argc)
		add_device(devices, "eth0", "eth0");
	for (int i = optind; i < argc; i++)
		add_device(devices, argv[i], argv[i]);
	add_files(report_add(specification, "containerEdits", report_object()));
	report_print_json(specification);
	json_object_put(specification);
	return 0;
}

const struct command cdi_command = {
	.name = "cdi",
	.summary = "Print the specification that gives a container a device by --device",
	.help = "Usage: xroce cdi [IFACE...]\n"
		"Print a Container Device Interface specification. Saved as /etc/cdi/xroce.json, it\n"
		"lets Podman, Docker, containerd and CRI-O add this copy of xroce to any container:\n"
		"  --device " KIND "=" LOCAL_DEVICE "  A local-only device\n"
		"  --device " KIND
		"=IFACE  A device on the container's IFACE; eth0 if none is named\n\n"
		"  -h, --help  Show this text\n",
	.main = cdi_main,
};
