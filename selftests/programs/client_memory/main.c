// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * client_memory CASE: what the engine may do to a program's pages, and the library to its calls.
 *
 *   mprotect      an ordinary region ignores mprotect, where the kernel allows that
 *   ordinary      pages lose their rights under an ordinary region, unseen by the library
 *   on_demand     the same under an implicit on-demand region, once the first thread has ended
 *   long_calls    memory calls on a long range, which must do what the kernel's would
 *   replace_descriptors  the library must not close descriptors that have replaced its own
 *   list          names the further cases, in which a region's pages are unmapped
 *   copies [CASE] runs a case in which the library makes the copies, or names them
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "rig.h"

enum {
	LONG_RANGE = 64 << 20
};

static bool on_demand;

/* On a QP of its own, which is its own peer, since a failure leaves a QP unusable. */
static enum ibv_wc_status transfer(enum ibv_wr_opcode opcode, const struct ibv_mr *mr, char *local,
				   char *remote, size_t length)
{
	struct ibv_sge sge = { (uintptr_t)local, length, mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode };

	wr.wr.rdma.remote_addr = (uintptr_t)remote;
	wr.wr.rdma.rkey = mr->rkey;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = mr->rkey;
	}
	return run_request(make_looped_qp(), wr);
}

/*
 * For an ordinary region, a raw system call hides the change from the library. A kernel that
 * cannot be asked about one mapping lets the engine trust an answer for 10 ms.
 */
static void protect(char *pages, int protection)
{
	check(on_demand ? !mprotect(pages, page, protection)
			: !syscall(SYS_mprotect, pages, page, protection));
	if (!on_demand)
		usleep(20000);
}

/* The region has two pages of source, then one that stays writable, and one that does not. */
static void expect_protections_hold(const struct ibv_mr *mr, char *source)
{
	char *open = source + 2 * page, *closed = open + page;

	memset(source, 'a', 2 * page);
	check(transfer(IBV_WR_RDMA_WRITE, mr, source, open, 2 * page) == IBV_WC_SUCCESS);
	check(is_all(open, 'a') && is_all(closed, 'a'));

	memset(source, 'b', 2 * page);
	protect(closed, PROT_READ);
	check(transfer(IBV_WR_RDMA_WRITE, mr, source, closed, page) != IBV_WC_SUCCESS);
	check(transfer(IBV_WR_RDMA_WRITE, mr, source, open, 2 * page) != IBV_WC_SUCCESS);
	check(transfer(IBV_WR_RDMA_READ, mr, closed, source, page) != IBV_WC_SUCCESS);
	check(transfer(IBV_WR_ATOMIC_FETCH_AND_ADD, mr, open, closed, 8) != IBV_WC_SUCCESS);
	check(is_all(closed, 'a'));
	check(transfer(IBV_WR_RDMA_READ, mr, open, closed, page) == IBV_WC_SUCCESS);
	check(is_all(open, 'a'));

	protect(closed, PROT_NONE);
	check(transfer(IBV_WR_RDMA_READ, mr, source, closed, page) != IBV_WC_SUCCESS);
	check(transfer(IBV_WR_RDMA_WRITE, mr, closed, source, page) != IBV_WC_SUCCESS);
	check(is_all(source, 'b'));

	/* The two pages are separate mappings now, which one copy must cross. */
	protect(closed, PROT_READ | PROT_WRITE);
	check(!madvise(closed, page, MADV_DONTFORK));
	check(transfer(IBV_WR_RDMA_WRITE, mr, source, open, 2 * page) == IBV_WC_SUCCESS);
	check(is_all(open, 'b') && is_all(closed, 'b'));
}

/* As on a card, whose DMA knows nothing of the program's page tables. */
static void expect_mprotect_is_ignored(const struct ibv_mr *mr, char *open)
{
	static const int protections[] = { PROT_READ, PROT_NONE };
	char *closed = open + page, *copy = closed + page;

	for (size_t i = 0; i < 4; i++) {
		/* The library copies a small payload itself, as it is posted. */
		const size_t length = i & 2 ? page : 8;

		memset(open, (int)('c' + i), page);
		check(!mprotect(closed, page, protections[i & 1]));
		check(transfer(IBV_WR_RDMA_WRITE, mr, open, closed, length) == IBV_WC_SUCCESS);
		check(transfer(IBV_WR_RDMA_WRITE, mr, closed, copy, length) == IBV_WC_SUCCESS);
		check(!memcmp(open, copy, length));
		check(transfer(IBV_WR_ATOMIC_FETCH_AND_ADD, mr, copy, closed, 8) == IBV_WC_SUCCESS);
		check(!mprotect(closed, page, PROT_READ | PROT_WRITE));
		check(*(uint64_t *)closed == *(uint64_t *)open + 1);
	}
}

/* False on a kernel with CONFIG_PROC_MEM_FORCE_PTRACE or CONFIG_PROC_MEM_NO_FORCE. */
static bool proc_mem_ignores_protection(void)
{
	char *closed = map(page, 0), byte;
	const int fd = open("/proc/self/mem", O_RDONLY);
	bool ignores;

	check(fd >= 0 && !mprotect(closed, page, PROT_NONE));
	ignores = pread(fd, &byte, 1, (off_t)(uintptr_t)closed) == 1;
	close(fd);
	return ignores;
}

/* Where the engine cannot reach protected pages, requests fail, and no byte changes. */
static void expect_mprotect_fails_requests(const struct ibv_mr *mr, char *open)
{
	char *closed = open + page;
	const size_t lengths[] = { 8, page };

	memset(open, 'o', page);
	memset(closed, 'c', page);
	check(!mprotect(closed, page, PROT_NONE));
	for (size_t i = 0; i < 2; i++) {
		check(transfer(IBV_WR_RDMA_WRITE, mr, open, closed, lengths[i]) != IBV_WC_SUCCESS);
		check(transfer(IBV_WR_RDMA_WRITE, mr, closed, open, lengths[i]) != IBV_WC_SUCCESS);
	}
	check(!mprotect(closed, page, PROT_READ | PROT_WRITE));
	check(is_all(open, 'o') && is_all(closed, 'c'));
}

/* As under an allocator that first protects memory, and later gives it back. */
static void expect_protected_pages_are_kept(const struct ibv_mr *mr, char *open)
{
	char *closed = open + page;

	memset(closed, 'k', page);
	check(!mprotect(closed, page, PROT_NONE) && !munmap(closed, page));
	check(transfer(IBV_WR_RDMA_WRITE, mr, closed, open, page) == IBV_WC_SUCCESS);
	check(is_all(open, 'k'));
}

static char *volatile page_to_protect;
static volatile sig_atomic_t protections_made;

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): programs call mprotect in handlers. */
static void protect_on_signal(int number)
{
	const int saved = errno;

	(void)number;
	protections_made += !mprotect(page_to_protect, page, PROT_READ);
	errno = saved;
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

/* As a checkpointer's timer does. Most of the signals interrupt a command. */
static void expect_no_deadlock_in_a_handler(char *registered)
{
	struct ibv_qp *qp = make_looped_qp();
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	timer_t timer;

	page_to_protect = registered;
	signal(SIGUSR1, protect_on_signal);
	check(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	for (int made = 0; made < 50; made++) {
		check(!timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 500000 },
				     NULL));
		while (protections_made == made)
			check(!ibv_query_qp(qp, &(struct ibv_qp_attr){ 0 }, IBV_QP_STATE,
					    &(struct ibv_qp_init_attr){ 0 }));
	}
}

static bool first_thread_has_ended(void)
{
	FILE *file = fopen("/proc/self/stat", "r");
	char state;

	check(file && fscanf(file, "%*s %*s %c", &state) == 1 && !fclose(file));
	return state == 'Z';
}

static void *outlive_first_thread(void *mr)
{
	while (!first_thread_has_ended())
		usleep(1000);
	expect_protections_hold(mr, map(4 * page, 0));
	exit(0);
}

static size_t resident_bytes(char *memory)
{
	static unsigned char resident[LONG_RANGE / 4096];
	size_t bytes = 0;

	check(!mincore(memory, LONG_RANGE, resident));
	for (size_t i = 0; i < LONG_RANGE / page; i++)
		if (resident[i] & 1)
			bytes += page;
	return bytes;
}

static void make_long_calls(void)
{
	char *memory = map(LONG_RANGE, MAP_POPULATE);
	unsigned char unused;

	check(resident_bytes(memory) == LONG_RANGE);
	check(!madvise(memory, LONG_RANGE, MADV_DONTNEED) && !resident_bytes(memory));
	check(!ibv_dereg_mr(ibv_reg_mr(pd, memory, LONG_RANGE, FULL_ACCESS)));
	check(resident_bytes(memory) == LONG_RANGE);
	check(!madvise(memory, LONG_RANGE, MADV_DONTNEED));
	/* It succeeds only with CAP_IPC_LOCK, and must otherwise lock nothing. */
	check(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 4 << 20, 4 << 20 }) || errno == EPERM);
	if (mlock(memory, LONG_RANGE))
		check(errno == ENOMEM && !resident_bytes(memory));
	else
		check(resident_bytes(memory) == LONG_RANGE && !munlock(memory, LONG_RANGE));

	check(munmap(memory + 1, LONG_RANGE - page) && errno == EINVAL);
	check(!munmap(memory + LONG_RANGE / 2, page));
	memory[LONG_RANGE - 1] = 1;
	check(madvise(memory, LONG_RANGE, MADV_DONTNEED) && errno == ENOMEM);
	check(!memory[LONG_RANGE - 1]);
	check(!munmap(memory, LONG_RANGE));
	for (size_t at = 0; at < LONG_RANGE; at += page)
		check(mincore(memory + at, page, &unused) && errno == ENOMEM);

	memory = mmap(NULL, LONG_RANGE, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1,
		      0);
	check(memory != MAP_FAILED && resident_bytes(memory) == LONG_RANGE);
}

static void expect_new_descriptors_stay_open(void)
{
	enum {
		LAST_FD = 64
	};

	check(ibv_reg_mr(pd, map(page, 0), page, FULL_ACCESS));
	usleep(100000);
	for (int fd = LAST_FD; fd > STDERR_FILENO; fd--)
		check(dup2(STDERR_FILENO, fd) == fd);
	usleep(500000);
	for (int fd = LAST_FD; fd > STDERR_FILENO; fd--)
		check(fcntl(fd, F_GETFD) >= 0);
}

int main(int argc, char **argv)
{
	struct ibv_mr *mr;
	pthread_t thread;

	check(argc >= 2);
	page = getpagesize();
	if (!strcmp(argv[1], "copies")) {
		if (argv[2])
			open_device();
		run_copying_case(argv[2]);
		return 0;
	}
	if (!strcmp(argv[1], "list")) {
		run_unmapping_case(NULL);
		return 0;
	}
	open_device();
	if (!strcmp(argv[1], "ordinary")) {
		mr = ibv_reg_mr(pd, map(4 * page, 0), 4 * page, FULL_ACCESS);
		check(mr);
		expect_protections_hold(mr, mr->addr);
	} else if (!strcmp(argv[1], "mprotect")) {
		const bool engine_reaches_protected_pages = proc_mem_ignores_protection();

		mr = ibv_reg_mr(pd, map(4 * page, 0), 4 * page, FULL_ACCESS);
		check(mr);
		if (engine_reaches_protected_pages)
			expect_mprotect_is_ignored(mr, (char *)mr->addr + page);
		else
			expect_mprotect_fails_requests(mr, (char *)mr->addr + page);
		expect_protections_hold(mr, mr->addr);
		mr = ibv_reg_mr(pd, map(2 * page, 0), 2 * page, FULL_ACCESS);
		check(mr);
		if (engine_reaches_protected_pages)
			expect_protected_pages_are_kept(mr, mr->addr);
		expect_no_deadlock_in_a_handler(mr->addr);
	} else if (!strcmp(argv[1], "on_demand")) {
		on_demand = true;
		mr = ibv_reg_mr(pd, NULL, SIZE_MAX, FULL_ACCESS | IBV_ACCESS_ON_DEMAND);
		check(mr && !pthread_create(&thread, NULL, outlive_first_thread, mr));
		pthread_exit(NULL);
	} else if (!strcmp(argv[1], "replace_descriptors")) {
		expect_new_descriptors_stay_open();
	} else if (!strcmp(argv[1], "long_calls")) {
		make_long_calls();
	} else {
		run_unmapping_case(argv[1]);
	}
	return 0;
}
