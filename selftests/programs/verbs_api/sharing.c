// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Device memory, and what contexts share: imported objects and XRC domains. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static struct ibv_dm *alloc_dm(struct ibv_context *context, size_t length)
{
	return ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){ .length = length });
}

static void device_memory_has_its_stated_size(struct rig *rig)
{
	struct ibv_device_attr_ex device;
	struct ibv_dm *dm;

	check(!ibv_query_device_ex(rig->context, NULL, &device));
	check_refused(alloc_dm(rig->context, device.max_dm_size + 1), EINVAL);
	dm = made(alloc_dm(rig->context, device.max_dm_size));
	check_refused(alloc_dm(rig->context, 4), ENOMEM);
	check(!ibv_memcpy_to_dm(dm, device.max_dm_size - 4, "end", 4));
	check(!ibv_memcpy_from_dm(rig->memory, dm, device.max_dm_size - 8, 8));
	check(!memcmp(rig->memory, "\0\0\0\0end", 8));
	check(ibv_memcpy_to_dm(dm, device.max_dm_size, "end", 4) == EFAULT);
	check(ibv_memcpy_to_dm(dm, 1, "end", 4) == EINVAL &&
	      ibv_memcpy_from_dm(NULL, dm, 0, 4) == EFAULT);
	check_refused(ibv_reg_dm_mr(rig->pd, dm, 4, device.max_dm_size, IBV_ACCESS_ZERO_BASED),
		      EINVAL);
	check_refused(ibv_reg_dm_mr(rig->pd, dm, 0, 4, 0), EINVAL);
	check(!ibv_free_dm(dm) && !ibv_free_dm(made(alloc_dm(rig->context, 4))));
}

static void device_memory_sends_receives_and_is_read(struct rig *rig)
{
	struct ibv_dm *dm = made(alloc_dm(rig->context, 8192));
	struct ibv_mr *mr =
		made(ibv_reg_dm_mr(rig->pd, dm, 1000, 4000, FULL_ACCESS | IBV_ACCESS_ZERO_BASED));
	char text[8];

	check(!ibv_memcpy_to_dm(dm, 1000, "on chip", 8));
	check(!post_receive(rig->receiver, (struct ibv_sge){ 2048, 8, mr->lkey }, 0));
	check(!post(rig, IBV_WR_SEND, (struct ibv_sge){ 0, 8, mr->lkey }, 0, 0));
	expect_successes(rig->cq, 2);
	check(!ibv_memcpy_from_dm(text, dm, 3048, 8) && !strcmp(text, "on chip"));
	check(post_remote(rig->sender, IBV_WR_RDMA_READ, part(rig, 0, 4000), 0, mr->rkey) ==
	      IBV_WC_SUCCESS);
	check(!strcmp(rig->memory, "on chip") && !strcmp(rig->memory + 2048, "on chip"));
	check(post_remote(rig->sender, IBV_WR_RDMA_WRITE, part(rig, 0, 8), 3993, mr->rkey) ==
	      IBV_WC_REM_ACCESS_ERR);
	check(ibv_free_dm(dm) == EBUSY && !ibv_dereg_mr(mr) && !ibv_free_dm(dm));
}

static struct rig import_rig(int cmd_fd, uint32_t pd)
{
	struct rig rig = { .context = made(ibv_import_device(cmd_fd)) };

	check(rig.context->cmd_fd == cmd_fd);
	rig.pd = made(ibv_import_pd(rig.context, pd));
	rig_build(&rig);
	return rig;
}

/* It sends from the parent's memory to the parent's memory, with a gather list across both. */
static void use_the_parents_objects(const struct rig *parent, int cmd_fd, uint32_t dm_handle)
{
	struct rig own = import_rig(cmd_fd, parent->pd->handle);
	struct ibv_mr *mr = made(ibv_import_mr(own.pd, parent->mr->handle));
	struct ibv_dm *dm = made(ibv_import_dm(own.context, dm_handle));
	struct ibv_sge sges[] = { part(parent, 0, 7), part(&own, 0, 6) };
	struct ibv_send_wr *bad, send = { .sg_list = sges, .num_sge = 2, .opcode = IBV_WR_SEND };

	check(!mr->addr && mr->length == MEMORY_SIZE && mr->rkey == parent->mr->rkey);
	check(own.context->device == parent->context->device);
	memset(parent->memory, 0, 8);
	memcpy(own.memory, "child", 6);
	check(!post_receive(own.receiver, part(parent, 64, 64), 0));
	check(!ibv_post_send(own.sender, &send, &bad));
	expect_successes(own.cq, 1);
	check(!ibv_memcpy_to_dm(dm, 0, "set", 4));
	ibv_unimport_dm(dm);
	ibv_unimport_mr(mr);
	ibv_unimport_pd(own.pd);
	rig_dismantle(&own);
	check(!ibv_close_device(own.context) && fcntl(cmd_fd, F_GETFD) < 0);
}

static void another_process_imports_the_pd_a_region_and_device_memory(struct rig *rig)
{
	struct ibv_dm *dm = made(alloc_dm(rig->context, 4));
	int cmd_fd = dup(rig->context->cmd_fd), status;
	pid_t child;

	memcpy(rig->memory, "parent ", 8);
	child = fork();
	if (!child) {
		use_the_parents_objects(rig, cmd_fd, dm->handle);
		_exit(0);
	}
	check(waitpid(child, &status, 0) == child && !status && !close(cmd_fd));
	check(!strcmp(rig->memory + 64, "parent child"));
	check(!ibv_memcpy_from_dm(rig->memory, dm, 0, 4) && !strcmp(rig->memory, "set"));
	check(!ibv_free_dm(dm));
	expect_traffic(rig);
}

static void imported_objects_outlive_the_context_that_made_them(struct rig *rig)
{
	struct ibv_context *first = made(ibv_open_device(rig->context->device));
	struct ibv_pd *pd = made(ibv_alloc_pd(first)), *other_pd;
	struct ibv_mr *mr = made(ibv_reg_mr(pd, rig->memory, 64, FULL_ACCESS)), *orphan;
	struct rig second = import_rig(dup(first->cmd_fd), pd->handle);
	int stale = dup(first->cmd_fd);

	other_pd = made(ibv_alloc_pd(second.context));
	check_refused(ibv_import_mr(other_pd, mr->handle), EINVAL);
	check_refused(ibv_import_pd(second.context, 999), ENOENT);
	orphan = made(ibv_import_mr(second.pd, mr->handle));
	ibv_unimport_mr(mr);
	ibv_unimport_pd(pd);
	check(!ibv_close_device(first));
	expect_traffic(&second);
	/* Nothing touches a program's memory through a context that it has closed. */
	check(post_remote(second.sender, IBV_WR_RDMA_WRITE, part(&second, 0, 8),
			  (uintptr_t)rig->memory, orphan->rkey) == IBV_WC_REM_ACCESS_ERR);
	check(!ibv_dereg_mr(orphan) && !ibv_dealloc_pd(other_pd));
	rig_close(&second);
	check_refused(ibv_import_device(stale), EINVAL);
	check(!close(stale));
	check_refused(ibv_import_device(stale), EBADF);
}

/* With several workers, one of the two contexts has to move, with a send that is waiting. */
static void contexts_with_qps_open_one_xrc_domain(struct rig *rig)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					   memfd_create("domain", 0), O_CREAT };
	struct ibv_xrcd *domains[2];
	struct rig other;
	struct rig *rigs[] = { rig, &other };

	rig_open(&other);
	for (int i = 0; i < 2; i++) {
		check(!post(rigs[i], IBV_WR_SEND, part(rigs[i], 0, 8), 0, 0));
		domains[i] = made(ibv_open_xrcd(rigs[i]->context, &attr));
		check(!post_receive(rigs[i]->receiver, part(rigs[i], 64, 8), 0));
		expect_successes(rigs[i]->cq, 2);
		expect_traffic(rigs[i]);
		attr.oflags = 0;
	}
	check(!ibv_close_xrcd(domains[0]) && !ibv_close_xrcd(domains[1]) && !close(attr.fd));
	rig_close(&other);
}

const struct test_case sharing_cases[] = {
	CASE(device_memory_has_its_stated_size),
	CASE(device_memory_sends_receives_and_is_read),
	CASE(another_process_imports_the_pd_a_region_and_device_memory),
	CASE(imported_objects_outlive_the_context_that_made_them),
	CASE(contexts_with_qps_open_one_xrc_domain),
	{ 0 },
};
