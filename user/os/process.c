// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "os/process.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

bool process_has_ended(pid_t pid)
{
	char path[32], text[64] = "";
	const char *name_end;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return true;
	name_end = fread(text, 1, sizeof(text) - 1, file) ? strrchr(text, ')') : NULL;
	fclose(file);
	return !name_end || !strncmp(name_end, ") Z", 3);
}

void process_await_end(pid_t pid, int wait_ms)
{
	for (int waited = 0; waited < wait_ms && !process_has_ended(pid); waited++)
		poll(NULL, 0, 1);
}
