// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* mistakes NAME: makes one common mistake, and exits 0 if the device answers it as a card would. */
#include <string.h>

#include "fixture.h"

static const struct mistake *find(const struct mistake *mistake, const char *name)
{
	while (mistake->name && strcmp(mistake->name, name) != 0)
		mistake++;
	return mistake->name ? mistake : NULL;
}

int main(int argc, char **argv)
{
	static struct fixture fixture;
	const struct mistake *mistake;

	if (argc != 2)
		errx(2, "usage: mistakes NAME");
	mistake = find(refused_verbs, argv[1]);
	if (!mistake)
		mistake = find(failed_transfers, argv[1]);
	if (!mistake)
		errx(2, "no mistake is named %s", argv[1]);
	fixture_open(&fixture, mistake->type);
	mistake->make(&fixture);
	fixture_close(&fixture);
	return 0;
}
