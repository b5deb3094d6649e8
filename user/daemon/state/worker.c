// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The workers' threads: their loop, their sleep, and how the main thread holds them. */
#include "daemon/state/worker.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include <xroce/maps.h>

#include "daemon/datapath/handover.h"
#include "daemon/network/neighbours.h"
#include "daemon/network/stats.h"
#include "daemon/sessions/close_timeout.h"
#include "daemon/sessions/session.h"

/* Worker 0 looks for commands this often; but after one, in every round, since they come in runs.
 */
#define CONTROL_INTERVAL (50 * MICROSECOND)
#define COMMAND_RUN (200 * MICROSECOND)
#define PUBLISH_INTERVAL (4 * MILLISECOND)

static int create(struct daemon *daemon, unsigned int index)
{
	struct worker *worker = aligned_alloc(_Alignof(struct worker), sizeof(*worker));

	if (!worker)
		return -ENOMEM;
	memset(worker, 0, sizeof(*worker));
	daemon->workers[index] = worker;
	worker->daemon = daemon;
	worker->index = index;
	pthread_mutex_init(&worker->lock, NULL);
	host_init(worker);
	worker->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->bell < 0)
		return -errno;
	worker->engine = engine_new(&worker->host, index, daemon->options.workers);
	if (!worker->engine)
		return -ENOMEM;
	engine_set_time(worker->engine, clock_now(CLOCK_MONOTONIC));
	return handover_create(worker);
}

int workers_create(struct daemon *daemon, struct error_text *error)
{
	for (unsigned int i = 0; i < daemon->options.workers; i++) {
		int err = create(daemon, i);

		if (err)
			return error_set(error, err, "cannot make a worker: %m");
	}
	return 0;
}

void worker_enter(struct worker *worker)
{
	if (worker->index) {
		atomic_store(&worker->wanted, true);
		pthread_mutex_lock(&worker->lock);
		atomic_store(&worker->wanted, false);
	}
	engine_set_time(worker->engine, clock_now(CLOCK_MONOTONIC));
}

void worker_leave(struct worker *worker)
{
	worker->unpublished = true;
	if (!worker->index)
		return;
	if (atomic_load(&worker->asleep))
		eventfd_signal(worker->bell);
	pthread_mutex_unlock(&worker->lock);
}

void workers_enter(struct daemon *daemon)
{
	for (unsigned int i = 0; i < daemon->options.workers; i++)
		worker_enter(daemon->workers[i]);
}

void workers_leave(struct daemon *daemon)
{
	for (unsigned int i = 0; i < daemon->options.workers; i++)
		worker_leave(daemon->workers[i]);
}

static void make_way(struct worker *worker)
{
	if (!atomic_load_explicit(&worker->wanted, memory_order_relaxed))
		return;
	pthread_mutex_unlock(&worker->lock);
	while (atomic_load(&worker->wanted))
		sched_yield();
	pthread_mutex_lock(&worker->lock);
}

static void pass_questions_on(struct worker *worker)
{
	if (list_empty(&worker_core(worker)->questions))
		return;
	if (!worker->index)
		neighbours_answer(worker);
	else if (!worker->asked)
		eventfd_signal(worker->daemon->bell.fd);
	worker->asked = worker->index;
}

static void publish(struct worker *worker)
{
	uint64_t now = worker_core(worker)->now;

	if (!worker->unpublished || now - worker->published_at < PUBLISH_INTERVAL)
		return;
	stats_publish(worker);
	worker->published_at = now;
	worker->unpublished = false;
}

/* Returns whether the first descriptor, which brings control work, is what ended it. */
static bool sleep_until_needed(struct worker *worker)
{
	struct pollfd fds[2 + XR_MAX_DEVICES * XR_MAX_QUEUES];
	uint64_t now = worker_core(worker)->now, until = engine_deadline(worker->engine);
	unsigned int count = 0;
	struct timespec timeout;

	if (!worker->index)
		fds[count++] = (struct pollfd){ .fd = worker->daemon->epoll, .events = POLLIN };
	fds[count++] = (struct pollfd){ .fd = worker->bell, .events = POLLIN };
	count += worker_leave_sockets(worker, fds + count);
	if (worker->unpublished)
		until = least(until, worker->published_at + PUBLISH_INTERVAL);
	until -= least(until, now);
	timeout = (struct timespec){ (time_t)least(until / SECOND, 3600), (long)(until % SECOND) };

	atomic_store(&worker->asleep, true);
	if (!handover_is_pending(worker)) {
		pthread_mutex_unlock(&worker->lock);
		ppoll(fds, count, &timeout, NULL);
		pthread_mutex_lock(&worker->lock);
		worker_core(worker)->counters.wakeups++;
	}
	atomic_store(&worker->asleep, false);
	if (fds[!worker->index].revents)
		eventfd_drain(worker->bell);
	return fds[0].revents;
}

/* Returns whether there was control work. */
static bool control(struct worker *worker, uint64_t now)
{
	struct event_source *source;

	if (now < worker->control_at && now > worker->attentive_until)
		return false;
	worker->control_at = now + CONTROL_INTERVAL;
	source = source_next(worker->daemon);
	if (!source)
		return false;
	worker->attentive_until = now + COMMAND_RUN;
	source->ready(worker->daemon, source);
	return true;
}

/* Nobody would watch a mailbox that stayed open. */
static bool may_sleep(struct worker *worker)
{
	if (!worker->index && exchange_in_mailboxes(worker->daemon, UINT64_MAX))
		return false;
	return engine_try_sleep(worker->engine);
}

static void pin(const struct worker *worker)
{
	const cpu_set_t *cpus = &worker->daemon->options.cpus;
	cpu_set_t mine;
	int cpu = -1;

	if (!CPU_COUNT(cpus))
		return;
	for (int skip = (int)worker->index % CPU_COUNT(cpus); skip >= 0;)
		skip -= !!CPU_ISSET(++cpu, cpus);
	CPU_ZERO(&mine);
	CPU_SET(cpu, &mine);
	if (sched_setaffinity(0, sizeof(mine), &mine))
		log_line("cannot pin worker %u to CPU %d: %s", worker->index, cpu, strerror(errno));
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	pin(worker);
	waiting_init(&worker->waiting, worker->daemon->options.poll);
	pthread_mutex_lock(&worker->lock);
	while (worker->index ? !worker->quit : !worker->daemon->stopping) {
		bool busy = worker_step(worker);
		uint64_t now = worker_core(worker)->now;

		if (!worker->index) {
			busy |= exchange_in_mailboxes(worker->daemon, now);
			busy |= control(worker, now);
		}
		worker->unpublished |= busy;
		pass_questions_on(worker);
		publish(worker);
		if (waiting_round(&worker->waiting, busy, now) && may_sleep(worker) &&
		    sleep_until_needed(worker))
			worker->control_at = 0;
		make_way(worker);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

static void *work_in_another_thread(void *worker)
{
	close_timeout_exempt();
	return work(worker);
}

int workers_start(struct daemon *daemon, struct error_text *error)
{
	for (unsigned int i = 1; i < daemon->options.workers; i++) {
		struct worker *worker = daemon->workers[i];
		int err = pthread_create(&worker->thread, NULL, work_in_another_thread, worker);

		if (err)
			return error_set(error, -err, "cannot start a worker: %m");
	}
	return 0;
}

void workers_run(struct daemon *daemon)
{
	work(daemon->workers[0]);
	for (unsigned int i = 1; i < daemon->options.workers; i++) {
		struct worker *worker = daemon->workers[i];

		worker_enter(worker);
		worker->quit = true;
		worker_leave(worker);
		pthread_join(worker->thread, NULL);
	}
}
