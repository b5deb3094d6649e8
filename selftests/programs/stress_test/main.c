// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* stress_test CASE NEAR [FAR], where each end is HOST[,uid=N][,device=N][,gid=N]. */
#include "stress_test.h"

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

static const struct test_case *find(const char *name)
{
	const struct test_case *const tables[] = { transfer_cases, client_cases, workload_cases,
						   NULL };

	for (size_t i = 0; tables[i]; i++)
		for (const struct test_case *test = tables[i]; test->name; test++)
			if (!strcmp(test->name, name))
				return test;
	errx(2, "there is no case '%s'", name);
}

int main(int count, char **words)
{
	const struct test_case *test;
	static struct side near, far;

	if (count < 3 || count > 4)
		errx(2, "usage: stress_test CASE NEAR [FAR]");
	test = find(words[1]);
	setlinebuf(stdout);
	signal(SIGTERM, stop);
	srandom(getpid());
	side_open(&near, words[2]);
	side_open(&far, words[count - 1]);
	test->run(&near, &far);
	side_close(&near);
	side_close(&far);
	return 0;
}
