// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ipc/membership.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <xroce/cluster.h>

#include "base/numbers.h"
#include "os/small_file.h"

/* From the top, a mark has the bits 001, then 31 random bits, a PID of 22, and the node's 8. */
enum {
	PID_SHIFT = 8,
	PID_MASK = (1 << 22) - 1,
	RANDOM_SHIFT = 30,
	MARK_SHIFT = 61,
};

uint64_t membership_make_tag(uint32_t random)
{
	return UINT64_C(1) << MARK_SHIFT | (uint64_t)(random >> 1) << RANDOM_SHIFT |
	       (uint64_t)getpid() << PID_SHIFT;
}

/* The limits that Linux does not enforce, with their names in /proc. gVisor lets only RSS be set.
 */
static const struct {
	int resource;
	const char *label;
} mark_limits[] = { { RLIMIT_LOCKS, "Max file locks" }, { RLIMIT_RSS, "Max resident set" } };

static bool is_mark(uint64_t limit)
{
	return limit >> MARK_SHIFT == 1;
}

/* prlimit() needs CAP_SYS_RESOURCE for another user's process, but /proc shows limits to all. */
static uint64_t read_soft_limit(pid_t pid, int resource, const char *label)
{
	char path[32], text[2048];
	struct rlimit limit;
	const char *line;

	if (!prlimit(pid, resource, NULL, &limit))
		return limit.rlim_cur;
	snprintf(path, sizeof(path), "/proc/%d/limits", pid);
	read_small_file(path, text, sizeof(text));
	line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

uint64_t membership_get_mark(pid_t pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(mark_limits); i++) {
		const uint64_t limit =
			read_soft_limit(pid, mark_limits[i].resource, mark_limits[i].label);

		if (is_mark(limit))
			return limit;
	}
	return 0;
}

int membership_set_mark(uint64_t mark)
{
	for (size_t i = 0; i < ARRAY_SIZE(mark_limits); i++) {
		struct rlimit limit = { 0 };

		getrlimit(mark_limits[i].resource, &limit);
		limit.rlim_cur = mark;
		if (!setrlimit(mark_limits[i].resource, &limit))
			return 0;
	}
	return -errno;
}

/* Any user can read a command line, and an engine's begins with "xroced --cluster DIRECTORY". */
bool membership_find_directory(pid_t engine, char directory[XR_PATH_SIZE])
{
	static const char option[] = "--cluster";
	char path[32], words[PATH_MAX + 2 * XR_PATH_SIZE] = "";
	const char *second;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", engine);
	read_small_file(path, words, sizeof(words) - sizeof(option) - 1);
	second = words + strlen(words) + 1;
	return !strcmp(basename(words), "xroced") && !strcmp(second, option) &&
	       snprintf(directory, XR_PATH_SIZE, "%s", second + sizeof(option)) < XR_PATH_SIZE;
}

void membership_load_variables(const char *directory)
{
	char path[XR_PATH_SIZE + sizeof(XR_CLUSTER_VARIABLES)], *setting = NULL, *value;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/" XR_CLUSTER_VARIABLES, directory);
	file = fopen(path, "re");
	if (!file)
		return;
	unsetenv(XR_ENV_NODES);
	unsetenv(XR_ENV_RAILS);
	unsetenv(XR_ENV_NETWORK);
	while (getdelim(&setting, &size, '\0', file) > 0 && (value = strchr(setting, '='))) {
		*value++ = '\0';
		setenv(setting, value, 0);
	}
	free(setting);
	fclose(file);
}

/* Another user's process may have the engine's PID by now, so the directory's owner is checked. */
static bool restore_cluster_variables(uint64_t mark)
{
	char directory[XR_PATH_SIZE];
	struct stat status;

	if (!membership_find_directory((pid_t)(mark >> PID_SHIFT & PID_MASK), directory))
		return false;
	setenv(XR_ENV_CLUSTER, directory, 1);
	if (!lstat(directory, &status) && xr_directory_is_safe(XR_SCOPE_NODE, &status))
		membership_load_variables(directory);
	return true;
}

void membership_set_node_variables(uint64_t mark)
{
	const unsigned int node = mark & MARK_NODE_BITS;
	const char *network = getenv(XR_ENV_NETWORK);
	char text[24];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)mark);
	setenv(XR_ENV_MARK, text, 1);
	snprintf(text, sizeof(text), "node%u", node);
	setenv(XR_ENV_NODE, text, 1);
	if (!network)
		return;
	snprintf(text, sizeof(text), "%.7s.0.%u", network, node);
	setenv(XR_ENV_ADDRESS, text, 1);
}

/*
 * PAM resets the limits when a program changes user, `env -i` clears the variables, and MPICH gives
 * every rank the variables of the node that mpirun is on.
 */
void membership_restore(void)
{
	const uint64_t claimed = strtoull(secure_getenv(XR_ENV_MARK) ?: "", NULL, 10);
	const uint64_t mark = membership_get_mark(0);

	if (!mark) {
		if (is_mark(claimed))
			membership_set_mark(claimed);
		return;
	}
	if (mark == claimed && xr_is_on_node())
		return;
	if ((!((mark ^ claimed) & ~MARK_NODE_BITS) && xr_is_on_node()) ||
	    restore_cluster_variables(mark))
		membership_set_node_variables(mark);
}
