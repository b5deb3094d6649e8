// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/loop.h"

#include "daemon/datapath/handover.h"
#include "daemon/datapath/step.h"
#include "daemon/network/neighbours.h"
#include "daemon/network/stats.h"
#include "daemon/sessions/exchange.h"

#define PUBLISH_INTERVAL (4 * MILLISECOND)

static void publish_counters(struct shard *shard)
{
	uint64_t now = shard_core(shard)->now;

	if (!shard->unpublished || now - shard->published_at < PUBLISH_INTERVAL)
		return;
	stats_publish(shard);
	shard->published_at = now;
	shard->unpublished = false;
}

/* A client that writes to an open mailbox wakes nobody, so worker 0 closes them all first. */
static bool may_sleep(struct shard *shard)
{
	if (!shard->index && exchange_in_mailboxes(shard->node, UINT64_MAX))
		return false;
	return engine_try_sleep(shard->engine);
}

static struct timespec time_to_sleep(struct shard *shard)
{
	uint64_t until = engine_deadline(shard->engine), left;

	if (shard->unpublished)
		until = min(until, shard->published_at + PUBLISH_INTERVAL);
	left = until - min(until, shard_core(shard)->now);
	return (struct timespec){ (time_t)min(left / SECOND, 3600), (long)(left % SECOND) };
}

/* Returns whether control work has woken it. */
static bool sleep_until_needed(struct shard *shard)
{
	enum {
		WAKEUP,
		CONTROL,
		PORTS
	};
	const struct timespec timeout = time_to_sleep(shard);
	struct pollfd fds[PORTS + MAX_SHARD_FDS];
	struct worker *worker = shard->worker;
	unsigned int count;

	fds[WAKEUP] = (struct pollfd){ worker->wakeup, POLLIN, 0 };
	fds[CONTROL] = (struct pollfd){ shard->index ? -1 : shard->node->daemon->epoll, POLLIN, 0 };
	atomic_store(&worker->asleep, true);
	/* In this order, whoever gives it a queue after the listing also wakes it. */
	count = PORTS + shard_list_fds(shard, fds + PORTS);
	if (!handover_is_pending(shard)) {
		pthread_mutex_unlock(&worker->lock);
		ppoll(fds, count, &timeout, NULL);
		pthread_mutex_lock(&worker->lock);
		shard_core(shard)->counters.wakeups++;
	}
	atomic_store(&worker->asleep, false);
	if (fds[WAKEUP].revents)
		eventfd_drain(worker->wakeup);
	return fds[CONTROL].revents;
}

/* Worker N gets the Nth CPU of the set, counting round. */
static void pin_to_cpu(unsigned int index, const cpu_set_t *cpus)
{
	cpu_set_t mine;
	int cpu = -1;

	if (!CPU_COUNT(cpus))
		return;
	for (int skip = (int)index % CPU_COUNT(cpus); skip >= 0;)
		if (CPU_ISSET(++cpu, cpus))
			skip--;
	CPU_ZERO(&mine);
	CPU_SET(cpu, &mine);
	if (sched_setaffinity(0, sizeof(mine), &mine))
		log_line("cannot pin worker %u to CPU %d: %s", index, cpu, strerror(errno));
}

static void *work(void *argument)
{
	struct shard *shard = argument;
	struct daemon *daemon = shard->node->daemon;
	struct worker *worker = shard->worker;
	uint64_t control_at = 0;

	pin_to_cpu(worker->index, &daemon->options.cpus);
	idle_init(&worker->idle, daemon->options.poll, daemon->rationed);
	pthread_mutex_lock(&worker->lock);
	while (worker->index ? !worker->quit : !daemon->stopping) {
		bool busy = shard_step(shard);
		uint64_t now = shard_core(shard)->now;

		if (!worker->index) {
			busy |= exchange_in_mailboxes(shard->node, now);
			busy |= daemon_do_control_work(daemon, &control_at, now);
		}
		shard->unpublished |= busy;
		neighbours_resolve_paths(shard);
		publish_counters(shard);
		worker->idle.several_senders = engine_has_several_senders(shard->engine);
		if (idle_end_round(&worker->idle, busy, now) && may_sleep(shard) &&
		    sleep_until_needed(shard))
			control_at = 0;
		worker_pause_if_wanted(worker);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

int loop_start_threads(struct node *node, struct error_text *error)
{
	for (unsigned int i = 1; i < node->shard_count; i++) {
		int err = thread_start(&node->shards[i]->worker->thread, work, node->shards[i]);

		if (err)
			return error_set(error, err, "cannot start a worker: %m");
	}
	return 0;
}

void loop_run(struct node *node)
{
	work(node->shards[0]);
	for (unsigned int i = 1; i < node->shard_count; i++) {
		struct worker *worker = node->shards[i]->worker;

		worker_pause(worker);
		worker->quit = true;
		worker_resume(worker);
		pthread_join(worker->thread, NULL);
	}
}
