// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * memory_pause USE MIB GID_INDEX: how long one program's use of that much memory holds up another.
 *
 * Both programs write to themselves all the time, so the engine keeps copying for both. The first
 * also maps and unmaps a page in another thread, as an allocator does. It prints the longest time
 * that a write of the second took, and how long the use itself took, both in milliseconds.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "self_qp.h"

enum {
	MESSAGE = 4096,
	PAUSE_MICROSECONDS = 200,
	ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
};

/* Both programs see it. */
static struct {
	atomic_int writers;
	atomic_bool measuring;
	atomic_bool done;
} * shared;

static struct endpoint endpoint;
static char *memory;
static size_t size;

static double milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *map(size_t length, int flags)
{
	void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	return pages;
}

static void write_once(struct ibv_qp *qp, const struct ibv_mr *mr)
{
	struct ibv_sge from = { (uintptr_t)mr->addr, MESSAGE, mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &from,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.rdma = { from.addr + MESSAGE, mr->rkey } };
	struct ibv_wc wc;

	if (ibv_post_send(qp, &wr, &bad))
		errx(1, "ibv_post_send failed");
	do
		usleep(PAUSE_MICROSECONDS);
	while (!ibv_poll_cq(endpoint.cq, 1, &wc));
	if (wc.status)
		errx(1, "a write failed: %s", ibv_wc_status_str(wc.status));
}

/* Sets the double at `longest`. */
static void *keep_writing(void *longest)
{
	static char buffer[2 * MESSAGE];
	struct ibv_mr *mr = ibv_reg_mr(endpoint.pd, buffer, sizeof(buffer), ACCESS);
	struct ibv_qp *qp = endpoint_add_qp(&endpoint);

	if (!mr)
		err(1, "ibv_reg_mr");
	shared->writers++;
	while (!shared->done) {
		bool counts = shared->measuring;
		double start = milliseconds(), took;

		write_once(qp, mr);
		took = milliseconds() - start;
		if (counts && took > *(double *)longest)
			*(double *)longest = took;
	}
	return NULL;
}

static void *keep_mapping(void *unused)
{
	while (!shared->done) {
		munmap(map(MESSAGE, MAP_PRIVATE), MESSAGE);
		usleep(PAUSE_MICROSECONDS);
	}
	return unused;
}

static void use_register(void)
{
	if (!ibv_reg_mr(endpoint.pd, memory, size, ACCESS))
		err(1, "ibv_reg_mr");
}

static void use_fork(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	if (waitpid(child, NULL, 0) < 0)
		err(1, "fork");
}

static void use_munmap(void)
{
	if (munmap(memory, size))
		err(1, "munmap");
}

static void use_mprotect(void)
{
	if (mprotect(memory, size, PROT_READ))
		err(1, "mprotect");
}

static void use_populate(void)
{
	map(size, MAP_PRIVATE | MAP_POPULATE);
}

static void use_mlock(void)
{
	if (mlock(memory, size))
		err(1, "mlock");
}

static const struct use {
	const char *name;
	void (*run)(void);
	bool needs_pages; /* The memory is touched beforehand. */
} uses[] = {
	{ "register", use_register, false }, { "fork", use_fork, true },
	{ "munmap", use_munmap, true },	     { "mprotect", use_mprotect, true },
	{ "populate", use_populate, false }, { "mlock", use_mlock, false },
};

/* Returns how long the use took. */
static double disturb(const struct use *use)
{
	double unused = 0, took;
	pthread_t writer, mapper;

	memory = map(size, MAP_PRIVATE);
	/* Huge pages would make it all 512 times cheaper, where the machine has them. */
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; use->needs_pages && at < size; at += MESSAGE)
		memory[at] = 1;
	if (pthread_create(&writer, NULL, keep_writing, &unused) ||
	    pthread_create(&mapper, NULL, keep_mapping, NULL))
		errx(1, "cannot start a thread");
	while (shared->writers < 2)
		usleep(PAUSE_MICROSECONDS);
	shared->measuring = true;
	usleep(20000);
	took = milliseconds();
	use->run();
	took = milliseconds() - took;
	shared->done = true;
	pthread_join(writer, NULL);
	pthread_join(mapper, NULL);
	return took;
}

static const struct use *find_use(const char *name)
{
	for (size_t i = 0; i < sizeof(uses) / sizeof(uses[0]); i++)
		if (!strcmp(name, uses[i].name))
			return &uses[i];
	errx(2, "no such use of memory: %s", name);
}

int main(int argc, char **argv)
{
	const struct use *use;
	double result = 0;
	pid_t bystander;
	int status;

	if (argc != 4)
		errx(2, "usage: memory_pause USE MIB GID_INDEX");
	use = find_use(argv[1]);
	size = strtoul(argv[2], NULL, 10) << 20;
	shared = map(sizeof(*shared), MAP_SHARED);
	bystander = fork();
	if (bystander < 0)
		err(1, "fork");
	endpoint = endpoint_open((int)strtol(argv[3], NULL, 10));
	if (!bystander) {
		keep_writing(&result);
		printf("pause %.1f\n", result);
		return 0;
	}
	printf("took %.1f\n", disturb(use));
	return waitpid(bystander, &status, 0) < 0 || status;
}
