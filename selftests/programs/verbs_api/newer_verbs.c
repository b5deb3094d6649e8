// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The verbs of rdma-core 65 that older headers lack, called through their versioned symbols. */
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include "rig.h"

static void *find_verb(const char *name, const char *version)
{
	return made(dlvsym(RTLD_DEFAULT, name, version));
}

/* Its arguments must have the types of the verb's parameters. */
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#define VERB(type, name, version, ...) ((type(*)())find_verb(name, "IBVERBS_" version))(__VA_ARGS__)

/* struct ibv_mr_init_attr, and the bits of its comp_mask. */
struct mr_attr {
	size_t length;
	int access;
	uint64_t mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	void *dmah;
	void *buffer;
};

enum {
	WITH_IOVA = 1 << 0,
	WITH_ADDR = 1 << 1,
	WITH_FD = 1 << 2,
	WITH_DMAH = 1 << 4,
	WITH_BUFFER = 1 << 5,
};

static struct ibv_mr *reg_mr_ex(struct ibv_pd *pd, struct mr_attr attr)
{
	return VERB(struct ibv_mr *, "ibv_reg_mr_ex", "1.15", pd, &attr);
}

static void expect_read_from(struct rig *rig, const struct ibv_mr *mr, uint64_t iova)
{
	memcpy(mr->addr, "remote", 7);
	check(post_remote(rig->sender, IBV_WR_RDMA_READ, part(rig, 0, 7), iova, mr->rkey) ==
	      IBV_WC_SUCCESS);
	check(!strcmp(rig->memory, "remote"));
}

static void extended_registration_takes_an_address_and_an_iova(struct rig *rig)
{
	struct mr_attr attr = { 64, FULL_ACCESS, WITH_ADDR, 0x5000, rig->memory + 4096, .fd = 0 };
	struct ibv_mr *mr = made(reg_mr_ex(rig->pd, attr));

	check(mr->addr == attr.addr && mr->length == 64 && mr->pd == rig->pd);
	expect_read_from(rig, mr, (uintptr_t)attr.addr);
	check(!ibv_dereg_mr(mr));
	attr.addr = rig->memory + getpagesize() / 2;
	attr.iova = getpagesize() / 2;
	attr.mask = WITH_ADDR | WITH_IOVA;
	mr = made(reg_mr_ex(rig->pd, attr));
	expect_read_from(rig, mr, attr.iova);
	check(!ibv_dereg_mr(mr));
	attr.mask = 0;
	check_refused(reg_mr_ex(rig->pd, attr), EINVAL);
	attr.mask = WITH_ADDR | WITH_FD;
	check_refused(reg_mr_ex(rig->pd, attr), EINVAL);
	attr.mask = WITH_FD;
	check_refused(reg_mr_ex(rig->pd, attr), EOPNOTSUPP);
}

static struct ibv_mr *reg_buf_mr(struct ibv_pd *pd, void *buffer, void *addr, size_t length)
{
	const int access = FULL_ACCESS;

	return VERB(struct ibv_mr *, "ibv_reg_buf_mr", "1.17", pd, buffer, addr, length, access);
}

static void a_buffer_is_registered_only_within_its_bounds_and_pd(struct rig *rig)
{
	struct ibv_pd *other = made(ibv_alloc_pd(rig->context));
	const size_t size = 5000;
	void *buffer;
	char *memory = made(VERB(char *, "ibv_alloc_buf", "1.17", rig->pd, size, &buffer));
	struct ibv_mr *mr = made(reg_buf_mr(rig->pd, buffer, memory + 8, size - 8));

	check((uintptr_t)memory % getpagesize() == 0);
	expect_read_from(rig, mr, (uintptr_t)memory + 8);
	check_refused(reg_buf_mr(rig->pd, buffer, memory + 8, size - 7), EINVAL);
	check_refused(reg_buf_mr(rig->pd, buffer, rig->memory, 8), EINVAL);
	check_refused(reg_buf_mr(other, buffer, memory, 8), EINVAL);
	check_refused(
		reg_mr_ex(rig->pd, (struct mr_attr){ 8, .mask = WITH_BUFFER, .buffer = buffer }),
		EINVAL);
	check(VERB(int, "ibv_export_buf_dmabuf_fd", "1.18", buffer) == -1 && errno == ENODATA);
	check(!ibv_dereg_mr(mr) && !ibv_dealloc_pd(other));
	VERB(void, "ibv_free_buf", "1.17", buffer);
}

static void *alloc_dmah(struct rig *rig, uint32_t cpu, uint8_t hint, uint8_t memory_type)
{
	struct {
		uint32_t mask;
		uint32_t cpu;
		uint8_t hint;
		uint8_t memory_type;
	} attr = { 7, cpu, hint, memory_type };

	return VERB(void *, "ibv_alloc_dmah", "1.15", rig->context, &attr);
}

static void a_dma_handle_is_checked_and_held_by_its_region(struct rig *rig)
{
	void *dmah = made(alloc_dmah(rig, sched_getcpu(), 3, 1));
	struct mr_attr attr = { 64, .mask = WITH_ADDR | WITH_DMAH, .addr = rig->memory,
				.dmah = dmah };
	struct ibv_mr *mr = made(reg_mr_ex(rig->pd, attr));

	check(VERB(int, "ibv_dealloc_dmah", "1.15", dmah) == EBUSY && !ibv_dereg_mr(mr));
	check(!VERB(int, "ibv_dealloc_dmah", "1.15", dmah));
	check_refused(alloc_dmah(rig, 0xffff, 0, 0), EPERM);
	check_refused(alloc_dmah(rig, sched_getcpu(), 4, 0), EINVAL);
	check_refused(alloc_dmah(rig, sched_getcpu(), 0, 2), EINVAL);
}

/* A veth reports 10 Gb/s, and the local-only device has no link whose speed could be known. */
static void the_ports_speed_is_in_hundreds_of_megabits(struct rig *rig)
{
	uint64_t speed = 0;

	check(!VERB(int, "ibv_query_port_speed", "1.16", rig->context, 1U, &speed) && speed == 100);
	check(VERB(int, "ibv_query_port_speed", "1.16", rig->context, 2U, &speed) == EINVAL);
}

static void a_null_region_gives_zeroes_and_takes_anything(struct rig *rig)
{
	struct ibv_mr *null = made(ibv_alloc_null_mr(rig->pd));
	struct ibv_sge from[] = { { 0, 1500, null->lkey }, part(rig, 0, 2000) };
	struct ibv_sge into[] = { part(rig, 4096, 1504), { 0x1234, 1996, null->lkey } };
	struct ibv_send_wr *bad_send,
		send = { .sg_list = from, .num_sge = 2, .opcode = IBV_WR_SEND };
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = into, .num_sge = 2 };
	char expected[1506] = { [1500] = 'x', 'x', 'x', 'x', 'y', 'y' };

	memset(rig->memory, 'x', 4096);
	memset(rig->memory + 4096, 'y', 4096);
	check(!ibv_post_recv(rig->receiver, &receive, &bad_receive));
	check(!ibv_post_send(rig->sender, &send, &bad_send));
	check(next_completion(rig->cq).byte_len == 3500);
	check(!memcmp(rig->memory + 4096, expected, sizeof(expected)));
	check(!post_receive(rig->receiver, into[1], 0));
	check(!post(rig, IBV_WR_SEND, (struct ibv_sge){ 8, 8, null->lkey }, 0, 0));
	expect_successes(rig->cq, 2);
	check(post_remote(rig->sender, IBV_WR_RDMA_READ, part(rig, 0, 8), 0, null->lkey) ==
	      IBV_WC_REM_ACCESS_ERR);
	check(ibv_rereg_mr(null, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0) ==
	      IBV_REREG_MR_ERR_INPUT);
	check(null->length == SIZE_MAX && !ibv_dereg_mr(null));
}

const struct test_case newer_verb_cases[] = {
	CASE(extended_registration_takes_an_address_and_an_iova),
	CASE(a_buffer_is_registered_only_within_its_bounds_and_pd),
	CASE(a_dma_handle_is_checked_and_held_by_its_region),
	CASE(the_ports_speed_is_in_hundreds_of_megabits),
	CASE(a_null_region_gives_zeroes_and_takes_anything),
	{ 0 },
};
