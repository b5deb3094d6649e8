// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ordeal CASE NEAR [FAR], where each end is HOST[,uid=N][,device=N][,gid=N]. */
#include "ordeal.h"

volatile sig_atomic_t told_to_stop;

static void stop(int number)
{
	told_to_stop = number;
}

void await_stop(void)
{
	puts("ready");
	while (!told_to_stop)
		usleep(50000);
}

static const struct ordeal *find(const char *name)
{
	const struct ordeal *const tables[] = { hardships, lives, mixes, NULL };

	for (size_t i = 0; tables[i]; i++)
		for (const struct ordeal *ordeal = tables[i]; ordeal->name; ordeal++)
			if (!strcmp(ordeal->name, name))
				return ordeal;
	errx(2, "there is no case '%s'", name);
}

int main(int count, char **words)
{
	const struct ordeal *ordeal;
	static struct side near, far;

	if (count < 3 || count > 4)
		errx(2, "usage: ordeal CASE NEAR [FAR]");
	ordeal = find(words[1]);
	setlinebuf(stdout);
	signal(SIGTERM, stop);
	srandom(getpid());
	side_open(&near, words[2]);
	side_open(&far, words[count - 1]);
	ordeal->run(&near, &far);
	side_close(&near);
	side_close(&far);
	return 0;
}
