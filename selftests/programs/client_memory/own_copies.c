// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Long transfers, whose bytes the library copies: in the program's polls, or in a thread. */
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rig.h"

enum {
	SIZE = 1 << 20,
	WORDS = SIZE / sizeof(uint64_t),
	DEPTH = 16,
};

/* One process's region, of twice SIZE bytes, and its QP. */
struct end {
	uint64_t *words;
	uint32_t key;
	uint32_t qpn;
};

static struct end own, peer;
static struct ibv_qp *qp;

static struct end register_end(void *memory)
{
	const struct ibv_mr *mr = ibv_reg_mr(pd, memory, (size_t)2 * SIZE, FULL_ACCESS);

	check(mr);
	return (struct end){ memory, mr->lkey, 0 };
}

static void post(enum ibv_wr_opcode opcode, const uint64_t *local, const uint64_t *remote)
{
	struct ibv_sge sge = { (uintptr_t)local, SIZE, own.key };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode }, *bad;

	wr.wr.rdma.remote_addr = (uintptr_t)remote;
	wr.wr.rdma.rkey = peer.key;
	check(!ibv_post_send(qp, &wr, &bad));
}

static enum ibv_wc_status next_status(void)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		;
	return wc.status;
}

static enum ibv_wc_status transfer(enum ibv_wr_opcode opcode, uint64_t *local, uint64_t *remote)
{
	post(opcode, local, remote);
	return next_status();
}

static void fill(uint64_t *words, uint64_t value)
{
	for (size_t i = 0; i < WORDS; i++)
		words[i] = value;
}

static bool holds(const uint64_t *words, uint64_t value)
{
	return words[0] == value && !memcmp(words, words + 1, SIZE - sizeof(*words));
}

/* On a loaded machine the engine makes many copies itself, so one transfer would prove little. */
static void loop_transfers(void *memory)
{
	struct ibv_qp *responder;

	own = peer = register_end(memory);
	qp = make_qp(DEPTH);
	responder = make_qp(1);
	connect_qp(qp, responder->qp_num, IBV_MTU_4096);
	connect_qp(responder, qp->qp_num, IBV_MTU_4096);
	for (uint64_t round = 1; round <= 8; round++) {
		fill(own.words, round);
		check(!transfer(IBV_WR_RDMA_WRITE, own.words, own.words + WORDS));
		check(holds(own.words + WORDS, round));
	}
}

/* The library sees none of these ways to lose a page. */
static void meet_bad_addresses(void)
{
	for (int i = 0; i < 12; i++) {
		const int file = memfd_create("region", 0), way = i / 4;
		const bool read = i & 1, remote_is_bad = i & 2;
		char *memory, *last_page;

		check(!ftruncate(file, (off_t)2 * SIZE));
		memory = mmap(NULL, (size_t)2 * SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
		last_page = memory + (size_t)2 * SIZE - page;
		loop_transfers(memory);
		if (way == 0)
			check(!syscall(SYS_mprotect, last_page, page, PROT_NONE));
		else if (way == 1)
			check(!syscall(SYS_munmap, last_page, page));
		else
			check(!ftruncate(file, last_page - memory));
		/* An old kernel lets the engine trust what it knows of a mapping for 10 ms. */
		usleep(20000);
		check(transfer(read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
			       own.words + (remote_is_bad ? 0 : WORDS),
			       own.words + (remote_is_bad ? WORDS : 0)) ==
		      (remote_is_bad ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR));
	}
}

static void a_bad_address_fails_the_request(void)
{
	sigset_t all, after;

	sigfillset(&all);
	check(!pthread_sigmask(SIG_SETMASK, &all, NULL));
	meet_bad_addresses();
	check(!pthread_sigmask(SIG_SETMASK, NULL, &after) && sigismember(&after, SIGSEGV));
}

static sigjmp_buf recovery;
static void *volatile expected_fault;

static void recover(int number, siginfo_t *info, void *state)
{
	(void)state;
	check(number == SIGSEGV && expected_fault && info->si_addr == expected_fault);
	siglongjmp(recovery, 1);
}

/* The handler is there before the library's in the first round, and replaces it in the second. */
static void a_handler_gets_the_programs_faults_and_no_others(void)
{
	const struct sigaction action = { .sa_sigaction = recover, .sa_flags = SA_SIGINFO };

	for (volatile int round = 0; round < 2; round++) {
		check(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL));
		meet_bad_addresses();
		expected_fault = mmap(NULL, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (!sigsetjmp(recovery, 1))
			errx(1, "read %d from a protected page", *(volatile char *)expected_fault);
		expected_fault = NULL;
	}
}

static int status_of(pid_t child)
{
	int status;

	check(waitpid(child, &status, 0) == child);
	return status;
}

static void a_programs_own_fault_still_kills_it(void)
{
	loop_transfers(map((size_t)2 * SIZE, 0));
	for (int sent = 0; sent < 2; sent++) {
		const pid_t child = fork();

		if (child) {
			const int status = status_of(child);

			check(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
			continue;
		}
		prctl(PR_SET_DUMPABLE, 0);
		if (sent)
			raise(SIGSEGV);
		else if (!mprotect(own.words, page, PROT_NONE))
			*(volatile uint64_t *)own.words = 0;
		_exit(0);
	}
}

/* Forks, and connects the two processes. Returns as fork does. */
static pid_t fork_peer(void)
{
	int sockets[2], mine;
	pid_t child;

	check(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
	child = fork();
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	mine = sockets[!child];
	own = register_end(map((size_t)2 * SIZE, 0));
	qp = make_qp(DEPTH);
	own.qpn = qp->qp_num;
	check(write(mine, &own, sizeof(own)) > 0 && read(mine, &peer, sizeof(peer)) > 0);
	connect_qp(qp, peer.qpn, IBV_MTU_4096);
	check(write(mine, &own, 1) > 0 && read(mine, &sockets, 1) > 0);
	return child;
}

static void stop_peer_under_traffic(bool peer_polls)
{
	const pid_t child = fork_peer();

	/* The child has no request to complete, and gets no signal but its parent's death. */
	if (!child)
		errx(1, "the wait ended with %d", peer_polls ? (int)next_status() : pause());
	for (uint64_t round = 1; round <= 40; round++) {
		fill(own.words, 0);
		for (int i = 0; i < DEPTH; i++)
			post(round % 4 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, own.words,
			     peer.words);
		for (int i = 0; i < DEPTH; i++) {
			check(!next_status());
			if (i == DEPTH / 4)
				check(!kill(child, SIGSTOP));
		}
		check(waitpid(child, NULL, WUNTRACED) == child);
		fill(own.words, round);
		check(!transfer(IBV_WR_RDMA_WRITE, own.words, peer.words));
		check(!kill(child, SIGCONT));
		usleep(10000);
		check(!transfer(IBV_WR_RDMA_READ, own.words + WORDS, peer.words));
		check(holds(own.words + WORDS, round));
	}
}

static void a_stopped_thread_serves_its_peer_and_stores_nothing_late(void)
{
	stop_peer_under_traffic(false);
}

static void a_stopped_poll_serves_its_peer_and_stores_nothing_late(void)
{
	stop_peer_under_traffic(true);
}

/* Each end waits for a write's last word, checks the rest, clears the word, and answers. */
static void the_last_word_lands_last_and_once(void)
{
	const pid_t child = fork_peer();
	_Atomic uint64_t *last = (_Atomic uint64_t *)own.words + WORDS - 1;

	for (uint64_t round = 1; round <= 300; round++) {
		if (round % 2 == !child) {
			fill(own.words + WORDS, round);
			check(!transfer(IBV_WR_RDMA_WRITE, own.words + WORDS, peer.words));
			continue;
		}
		while (!*last)
			sched_yield();
		check(holds(own.words, round));
		*last = 0;
	}
	check(!child || !status_of(child));
}

static int count_shared_staging(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	check(maps);
	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "xroce-staging");
	fclose(maps);
	return count;
}

/* Each peer gets new staging, of two mappings, in place of the staging of an earlier peer. */
static void peers_die_under_traffic_and_leave_little_behind(void)
{
	for (uint64_t round = 1; round <= 8; round++) {
		const pid_t child = fork_peer();

		if (!child)
			errx(1, "the wait ended with %d", pause());
		fill(own.words, round);
		check(!transfer(IBV_WR_RDMA_WRITE, own.words, peer.words));
		check(!transfer(IBV_WR_RDMA_READ, own.words + WORDS, peer.words));
		check(holds(own.words + WORDS, round));
		for (int i = 0; i < DEPTH; i++)
			post(round % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, own.words,
			     peer.words);
		check(!next_status() && !kill(child, SIGKILL) && WIFSIGNALED(status_of(child)));
	}
	check(count_shared_staging() <= 8);
}

static void the_thread_lets_namespaces_change(void)
{
	const int mounts = open("/proc/self/ns/mnt", O_RDONLY);
	int ends[2];
	char byte;

	loop_transfers(map((size_t)2 * SIZE, 0));
	/* A thread that kept the old table of descriptors would hold the pipe open. */
	check(!pipe2(ends, O_NONBLOCK) && !unshare(CLONE_FILES) && !close(ends[1]));
	check(!read(ends[0], &byte, 1));
	check(!setns(mounts, 0) && !setns(mounts, CLONE_NEWNS));
	check(!transfer(IBV_WR_RDMA_WRITE, own.words, own.words + WORDS));
	check(!unshare(CLONE_NEWUSER));
	check(!transfer(IBV_WR_RDMA_WRITE, own.words, own.words + WORDS));
}

static void the_thread_takes_no_signal_and_sleeps(void)
{
	struct rusage before, after;
	sigset_t wanted;
	int number;

	loop_transfers(map((size_t)2 * SIZE, 0));
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGTERM);
	check(!pthread_sigmask(SIG_BLOCK, &wanted, NULL) && !kill(getpid(), SIGTERM));
	usleep(50000);
	check(!getrusage(RUSAGE_SELF, &before) && !usleep(100000) &&
	      !getrusage(RUSAGE_SELF, &after));
	check(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw < 8);
	check(!sigwait(&wanted, &number));
}

/* The test hangs if either process outlives its last own thread. */
static void the_thread_survives_fork_and_ends_with_the_program(void)
{
	pid_t child;

	loop_transfers(map((size_t)2 * SIZE, 0));
	child = fork();
	loop_transfers(map((size_t)2 * SIZE, 0));
	check(!child || !status_of(child));
	pthread_exit(NULL);
}

/* The regions are too small for a thread, so a copy that is left to the library would stall. */
static void a_poll_of_an_armed_cq_draws_no_copies(void)
{
	const size_t length = 32 << 10;
	char *from = map(length, 0), *to = map(length, 0);
	struct ibv_cq *cq =
		ibv_create_cq(pd->context, 1, NULL, ibv_create_comp_channel(pd->context), 0);
	const struct ibv_mr *source = ibv_reg_mr(pd, from, length, 0);
	const struct ibv_mr *target = ibv_reg_mr(pd, to, length, FULL_ACCESS);
	struct ibv_sge sge = { (uintptr_t)from, length, source->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.wr.rdma = { (uintptr_t)to, target->rkey } };
	struct ibv_wc wc;

	qp = make_looped_qp();
	memset(from, 1, length);
	check(!ibv_poll_cq(cq, 1, &wc) && !ibv_req_notify_cq(cq, 0) && !ibv_poll_cq(cq, 1, &wc));
	check(!ibv_post_send(qp, &wr, &bad));
	while (!((volatile char *)to)[length - 1])
		usleep(100);
	check(!memcmp(from, to, length));
}

/* The link count of /proc/self/task is the number of threads plus two. */
static nlink_t count_threads(void)
{
	struct stat status;

	check(!stat("/proc/self/task", &status));
	return status.st_nlink - 2;
}

/* A region with remote access shows whether the library starts copy threads on this machine. */
static void a_channel_and_a_large_region_start_the_thread(void)
{
	const nlink_t before = count_threads();
	nlink_t each;

	register_end(map((size_t)2 * SIZE, 0));
	each = count_threads() - before;
	for (nlink_t round = 1; round <= 2; round++) {
		open_device();
		for (nlink_t step = 0; step < 2; step++) {
			check(count_threads() == before + round * each);
			if ((round + step) % 2)
				check(ibv_create_comp_channel(pd->context));
			else
				check(ibv_reg_mr(pd, map(SIZE, 0), SIZE, IBV_ACCESS_LOCAL_WRITE));
		}
	}
	check(count_threads() == before + 3 * each);
}

void run_copying_case(const char *name)
{
	static const struct test_case cases[] = {
		CASE(a_bad_address_fails_the_request),
		CASE(a_handler_gets_the_programs_faults_and_no_others),
		CASE(a_programs_own_fault_still_kills_it),
		CASE(a_stopped_thread_serves_its_peer_and_stores_nothing_late),
		CASE(a_stopped_poll_serves_its_peer_and_stores_nothing_late),
		CASE(the_last_word_lands_last_and_once),
		CASE(peers_die_under_traffic_and_leave_little_behind),
		CASE(the_thread_lets_namespaces_change),
		CASE(the_thread_takes_no_signal_and_sleeps),
		CASE(the_thread_survives_fork_and_ends_with_the_program),
		CASE(a_poll_of_an_armed_cq_draws_no_copies),
		CASE(a_channel_and_a_large_region_start_the_thread),
	};
	const struct test_case *found = find_case(cases, sizeof(cases) / sizeof(*cases), name);

	if (found)
		found->run();
}
