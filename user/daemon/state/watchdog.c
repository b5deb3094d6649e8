// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/state/watchdog.h"

#include <unistd.h>

enum {
	PERIOD_SECONDS = 2
};

static _Noreturn void *watch(void *argument)
{
	const struct daemon *daemon = argument;
	uint64_t seen[MAX_WORKERS] = { 0 }, reported[MAX_WORKERS] = { 0 };

	for (;;) {
		sleep(PERIOD_SECONDS);
		for (unsigned int i = 0; i < daemon->options.workers; i++) {
			const struct worker *worker = daemon->workers[i];
			uint64_t calls = atomic_load(&worker->client_calls);

			if (calls % 2 && calls == seen[i] && calls != reported[i]) {
				log_line(
					"worker %u is stuck on memory or a file of process %u, which FUSE or userfaultfd may back; kill that process",
					i, atomic_load(&worker->client_pid));
				reported[i] = calls;
			}
			seen[i] = calls;
		}
	}
}

int watchdog_start(struct daemon *daemon, struct error_text *error)
{
	pthread_t thread;
	int err = thread_start(&thread, watch, daemon);

	if (err)
		return error_set(error, err, "cannot start the watchdog: %m");
	pthread_detach(thread);
	return 0;
}
