// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Where the manual pages, libibverbs and the kernel agree on a result, it is xroce's too. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rig.h"

static void reregistration_checks_its_input(struct rig *rig)
{
	const int move = IBV_REREG_MR_CHANGE_TRANSLATION;
	struct ibv_mr *mr = rig->mr;

	check(ibv_rereg_mr(mr, move, NULL, rig->memory, 0, 0) == IBV_REREG_MR_ERR_INPUT);
	check(ibv_rereg_mr(mr, move, NULL, NULL, 64, 0) == IBV_REREG_MR_ERR_INPUT);
	check(ibv_rereg_mr(mr, move, NULL, rig->memory, 64, FULL_ACCESS) == IBV_REREG_MR_ERR_INPUT);
	check(ibv_rereg_mr(mr, 1 << 8, NULL, NULL, 0, 0) == IBV_REREG_MR_ERR_INPUT);
	check(ibv_rereg_mr(mr, 0, NULL, NULL, 0, 0) == IBV_REREG_MR_ERR_CMD && errno == EINVAL);
	check(mr->length == MEMORY_SIZE);
	expect_traffic(rig);
}

static void registration_has_the_kernels_rules(struct rig *rig)
{
	check_refused(ibv_reg_mr(rig->pd, rig->memory, 0, 0), EINVAL);
	check_refused(ibv_reg_mr_iova(rig->pd, rig->memory + 8, 64, 0x10000, 0), EINVAL);
	check(!ibv_dereg_mr(made(ibv_reg_mr_iova(rig->pd, rig->memory + 8, 64, 0x10008, 0))));
}

static uint64_t wallclock(void)
{
	struct timespec now;

	check(!clock_gettime(CLOCK_REALTIME, &now));
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Two completions are as far apart on the wall clock as on the device's. */
static void wallclock_times_follow_the_device_clock(struct rig *rig)
{
	uint64_t first_offset = 0;

	for (int i = 0; i < 200; i++) {
		uint64_t time, offset;

		check(!post(rig, IBV_WR_RDMA_WRITE, part(rig, 0, 8), 64, 0));
		while (ibv_start_poll(rig->cq_ex, &(struct ibv_poll_cq_attr){ 0 }))
			;
		time = ibv_wc_read_completion_wallclock_ns(rig->cq_ex);
		check(ibv_wc_read_completion_wallclock_ns(rig->cq_ex) == time);
		offset = time - ibv_wc_read_completion_ts(rig->cq_ex);
		ibv_end_poll(rig->cq_ex);
		first_offset = first_offset ?: offset;
		check(offset == first_offset);
		check(llabs((int64_t)(wallclock() - time)) < 30 * 1000000000LL);
	}
}

static void an_xrc_receive_qp_keeps_the_pd_that_it_was_given(struct rig *rig)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask =
						    IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_PD,
					    .pd = rig->pd,
					    .xrcd = made(ibv_open_xrcd(rig->context, &domain)) };
	struct ibv_qp *qp = made(ibv_create_qp_ex(rig->context, &init));

	check(qp->pd == rig->pd && !ibv_destroy_qp(qp) && !ibv_close_xrcd(init.xrcd));
	expect_traffic(rig);
}

static void newer_flags_are_taken_or_said_to_be_unsupported(struct rig *rig)
{
	const uint32_t paged_flush_and_atomic_write = 3 << 6, unprotected_memory = 1 << 2;
	struct ibv_parent_domain_init_attr attr = { .pd = rig->pd,
						    .comp_mask = unprotected_memory };
	struct ibv_device_attr_ex device;
	uint32_t paging;

	check(!ibv_dealloc_pd(made(ibv_alloc_parent_domain(rig->context, &attr))));
	attr.comp_mask = 1 << 20;
	check_refused(ibv_alloc_parent_domain(rig->context, &attr), EOPNOTSUPP);
	check(ibv_modify_qp(rig->sender, &(struct ibv_qp_attr){ 0 }, IBV_QP_RATE_LIMIT) ==
	      EOPNOTSUPP);
	check(!ibv_query_device_ex(rig->context, NULL, &device));
	paging = device.odp_caps.per_transport_caps.rc_odp_caps;
	check((paging & paged_flush_and_atomic_write) == paged_flush_and_atomic_write);
}

static void the_deepest_queue_fills_with_the_longest_inline_sends(struct rig *rig)
{
	enum {
		REQUESTS = 32768,
		BYTES = 1024
	};
	struct ibv_qp_init_attr attr = { .send_cq = made(ibv_create_cq(rig->context, REQUESTS, NULL,
								       NULL, 0)),
					 .recv_cq = rig->cq,
					 .cap = { REQUESTS, 1, 1, 1, BYTES },
					 .qp_type = IBV_QPT_RC };

	check(!ibv_destroy_qp(rig->sender));
	rig->sender = made(ibv_create_qp(rig->pd, &attr));
	set_state(rig->receiver, IBV_QPS_RESET);
	connect_qp(rig->sender, rig->receiver->qp_num);
	connect_qp(rig->receiver, rig->sender->qp_num);
	/* The send waits for a receive, and holds the writes back. */
	check(!post(rig, IBV_WR_SEND, part(rig, 0, 8), 0, 0));
	for (int i = 1; i < REQUESTS; i++) {
		memset(rig->memory, i % 251, BYTES);
		check(!post(rig, IBV_WR_RDMA_WRITE, part(rig, 0, BYTES), BYTES, IBV_SEND_INLINE));
	}
	check(post(rig, IBV_WR_SEND, part(rig, 0, 8), 0, 0) == ENOMEM);
	check(!post_receive(rig->receiver, part(rig, 4096, 8), 0));
	expect_successes(attr.send_cq, REQUESTS);
	check(!memcmp(rig->memory, rig->memory + BYTES, BYTES));
	check(!ibv_destroy_qp(rig->sender) && !ibv_destroy_cq(attr.send_cq));
	rig->sender = make_qp(rig, IBV_QPT_RC, NULL);
}

enum {
	ADDITIONS = 20000
};

static void add_to(struct rig *rig, uint64_t *word)
{
	struct ibv_mr *mr = made(ibv_reg_mr(rig->pd, word, sizeof(*word), FULL_ACCESS));
	struct ibv_sge result = part(rig, 0, sizeof(*word));
	struct ibv_send_wr *bad, add = { .sg_list = &result,
					 .num_sge = 1,
					 .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
					 .send_flags = IBV_SEND_SIGNALED,
					 .wr.atomic = { (uintptr_t)word, 1, 0, mr->rkey } };

	for (int done = 0; done < ADDITIONS; done += DEPTH) {
		for (int i = 0; i < DEPTH; i++)
			check(!ibv_post_send(rig->sender, &add, &bad));
		expect_successes(rig->cq, DEPTH);
	}
	check(!ibv_dereg_mr(mr));
}

/* The child maps the word at another address, and gets another worker if there is one. */
static void two_programs_add_to_one_word(struct rig *rig)
{
	uint64_t *word = mmap(NULL, sizeof(*word), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;
	int status;

	check(word != MAP_FAILED);
	child = fork();
	if (!child) {
		struct rig own;

		rig_open(&own);
		add_to(&own, mremap(word, 0, sizeof(*word), MREMAP_MAYMOVE));
		_exit(0);
	}
	add_to(rig, word);
	check(waitpid(child, &status, 0) == child && !status);
	check(*word == 2ULL * ADDITIONS);
}

/* Valgrind knows that nothing in this process has written to the buffer. */
static void fresh_memory_holds_what_arrives(struct rig *rig)
{
	char *fresh = made(malloc(1000));
	struct ibv_mr *mr = made(ibv_reg_mr(rig->pd, fresh, 1000, IBV_ACCESS_LOCAL_WRITE));

	memset(rig->memory, 'x', 1000);
	check(!post_receive(rig->receiver, (struct ibv_sge){ (uintptr_t)fresh, 1000, mr->lkey },
			    0));
	check(!post(rig, IBV_WR_SEND, part(rig, 0, 1000), 0, 0));
	expect_successes(rig->cq, 2);
	check(!memcmp(fresh, rig->memory, 1000) && !ibv_dereg_mr(mr));
	free(fresh);
}

/* Returns whether opening the device sets PR_SET_PTRACER, which a seccomp filter makes fatal. */
static bool open_sets_ptracer(struct rig *rig, unsigned long own_choice)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_PTRACER, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };
	pid_t child = fork();
	int status;

	if (!child) {
		prctl(PR_SET_PTRACER, own_choice, 0, 0, 0);
		check(!setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
		check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
		check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
		_exit(!ibv_open_device(rig->context->device));
	}
	check(waitpid(child, &status, 0) == child && (!status || WTERMSIG(status) == SIGSYS));
	return status;
}

static void the_programs_own_ptracer_stays(struct rig *rig)
{
	check(open_sets_ptracer(rig, 0));
	check(!open_sets_ptracer(rig, PR_SET_PTRACER_ANY));
	check(!open_sets_ptracer(rig, getpid()));
}

static void a_moderated_event_comes_short_of_its_count(struct rig *rig)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 100, 20000 } };

	check(!ibv_modify_cq(rig->cq, &attr) && !ibv_req_notify_cq(rig->cq, 0));
	expect_traffic(rig);
	check(is_readable(rig->channel->fd, -1));
	attr.attr_mask = 0;
	check(ibv_modify_cq(rig->cq, &attr) == EINVAL);
}

const struct test_case conformance_cases[] = {
	CASE(a_moderated_event_comes_short_of_its_count),
	CASE(fresh_memory_holds_what_arrives),
	CASE(the_programs_own_ptracer_stays),
	CASE(reregistration_checks_its_input),
	CASE(registration_has_the_kernels_rules),
	CASE(wallclock_times_follow_the_device_clock),
	CASE(an_xrc_receive_qp_keeps_the_pd_that_it_was_given),
	CASE(newer_flags_are_taken_or_said_to_be_unsupported),
	CASE(the_deepest_queue_fills_with_the_longest_inline_sends),
	CASE(two_programs_add_to_one_word),
	{ 0 },
};
