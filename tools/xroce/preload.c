// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "install.h"

/* As a shell's. */
enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		fail("out of memory");
}

/* A nested `xroce run` finds the item first in the list already. */
static void prepend_to_list(const char *name, const char *item)
{
	const char *list = getenv(name);
	size_t length = strlen(item);
	char *joined;

	if (!list || !*list) {
		set_variable(name, item);
		return;
	}
	if (!strncmp(list, item, length) && (!list[length] || list[length] == ':'))
		return;
	if (asprintf(&joined, "%s:%s", item, list) < 0)
		fail("out of memory");
	set_variable(name, joined);
	free(joined);
}

static void preload(char *library)
{
	if (strpbrk(library, ":;"))
		fail("the loader cannot preload %s; move xroce to a path without ':' or ';'",
		     library);
	/* A space separates the items of LD_PRELOAD, but not those of LD_LIBRARY_PATH. */
	if (strchr(library, ' ')) {
		char *slash = strrchr(library, '/');

		*slash = '\0';
		prepend_to_list("LD_LIBRARY_PATH", library);
		library = slash + 1;
	}
	prepend_to_list("LD_PRELOAD", library);
	/* AddressSanitizer wants to be loaded first, but the library passes every call on to it. */
	prepend_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
}

void preload_library(void)
{
	char *library = install_find_library();

	if (!library)
		fail("libxroce.so is not in ../lib from xroce's directory; run 'make', or install again");
	preload(library);
	free(library);
}

int cannot_run(const char *name, int error)
{
	if (error == ENOENT && !strchr(name, '/'))
		notice("%s: command not found; install it, or give its path", name);
	else
		notice("cannot run %s: %s", name, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
