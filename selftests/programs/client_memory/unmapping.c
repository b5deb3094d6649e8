// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A region keeps its pages when the program unmaps them, and never reaches what is mapped next. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rig.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define MIB ((size_t)1 << 20)

enum {
	PAGES = 8
};

/* The cases use the addresses of freed blocks, which the compiler must not know. */
static void (*volatile call_free)(void *) = free;
static void *(*volatile call_realloc)(void *, size_t) = realloc;

static struct ibv_qp *qp;
static struct ibv_mr *scratch; /* The local buffer of every request, of PAGES pages. */

static struct ibv_mr *register_filled(void *addr, size_t length, char value)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, memset(addr, value, length), length,
				       FULL_ACCESS | IBV_ACCESS_MW_BIND);

	check(mr);
	return mr;
}

static char *map_at(void *addr, size_t length, char value)
{
	check(mmap(addr, length, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
	      addr);
	return memset(addr, value, length);
}

/* A failure leaves a QP unusable, so it is replaced. */
static bool access_remote(enum ibv_wr_opcode opcode, uint32_t rkey, const void *addr, size_t length)
{
	struct ibv_sge sge = { (uintptr_t)scratch->addr, length, scratch->lkey };
	const struct ibv_send_wr wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = opcode,
					.wr.rdma = { (uintptr_t)addr, rkey } };

	if (run_request(qp, wr) == IBV_WC_SUCCESS)
		return true;
	qp = make_looped_qp();
	return false;
}

/* Whether a peer reads, from `addr` on, a page of each of these bytes. */
static bool reads(uint32_t rkey, const void *addr, const char *values)
{
	memset(scratch->addr, 0xff, scratch->length);
	if (!access_remote(IBV_WR_RDMA_READ, rkey, addr, strlen(values) * page))
		return false;
	for (size_t i = 0; values[i]; i++)
		if (!is_all((char *)scratch->addr + i * page, values[i]))
			return false;
	return true;
}

static void write_pages(uint32_t rkey, const void *addr, size_t pages, char value)
{
	memset(scratch->addr, value, pages * page);
	check(access_remote(IBV_WR_RDMA_WRITE, rkey, addr, pages * page));
}

/* The region had 'o' at `addr`, where the program now has another page. */
static void expect_old_page(const struct ibv_mr *mr, char *addr)
{
	memset(addr, 'n', page);
	check(reads(mr->rkey, addr, "o"));
	write_pages(mr->rkey, addr, 1, 'w');
	check(reads(mr->rkey, addr, "w") && is_all(addr, 'n'));
}

static void expect_lost_page(const struct ibv_mr *mr, char *addr)
{
	memset(addr, 'n', page);
	write_pages(mr->rkey, addr, 1, 'w');
	check(!access_remote(IBV_WR_RDMA_READ, mr->rkey, addr, page) && is_all(addr, 'n'));
}

static void expect_same_page(const struct ibv_mr *mr, const void *registered, char *now)
{
	memset(now, 's', page);
	check(reads(mr->rkey, registered, "s"));
	write_pages(mr->rkey, registered, 1, 'o');
	check(is_all(now, 'o'));
}

static void after_munmap(void)
{
	char *pages = map(page, 0);
	const struct ibv_mr *mr = register_filled(pages, page, 'o');

	check(!munmap(pages, page) && msync(pages, page, MS_ASYNC) && errno == ENOMEM);
	expect_old_page(mr, map_at(pages, page, 0));
	/* The region has nothing to do with the second mapping's end. */
	check(!munmap(pages, page) && reads(mr->rkey, pages, "w"));
}

static void after_mmap_over_it(void)
{
	char *pages = map(page, 0);
	const struct ibv_mr *mr = register_filled(pages, page, 'o');

	expect_old_page(mr, map_at(pages, page, 0));
}

static void after_dontneed(void)
{
	char *pages = map(2 * page, 0);
	const struct ibv_mr *mr = register_filled(pages, 2 * page, 'o');

	check(!madvise(pages, page, MADV_DONTNEED) && is_all(pages, 0));
	expect_old_page(mr, pages);
	expect_same_page(mr, pages + page, pages + page);
}

static void in_shared_memory(void)
{
	const int file = memfd_create("shared", 0);
	char *pages, *alias;
	const struct ibv_mr *mr;

	check(!ftruncate(file, 2 * (off_t)page));
	pages = mmap(NULL, 2 * page, READ_WRITE, MAP_SHARED, file, 0);
	alias = mmap(NULL, 2 * page, READ_WRITE, MAP_SHARED, file, 0);
	mr = register_filled(pages, 2 * page, 'o');
	check(!madvise(pages, 2 * page, MADV_DONTNEED));
	expect_same_page(mr, pages, pages);
	check(!madvise(pages, page, MADV_REMOVE) && is_all(alias, 0));
	expect_old_page(mr, pages);
	check(!munmap(pages, 2 * page));
	expect_same_page(mr, pages + page, alias + page);
}

static void after_shmdt(void)
{
	const int id = shmget(IPC_PRIVATE, page, 0600);
	char *pages = shmat(id, NULL, 0);
	const struct ibv_mr *mr;

	check(id >= 0 && !shmctl(id, IPC_RMID, NULL));
	mr = register_filled(pages, page, 'o');
	check(!shmdt(pages));
	expect_old_page(mr, map_at(pages, page, 0));
}

static void after_shmat_over_it(void)
{
	const int id = shmget(IPC_PRIVATE, page, 0600);
	char *pages = map(2 * page, 0);
	const struct ibv_mr *mr = register_filled(pages, 2 * page, 'o');
	const void *attached = shmat(id, pages + 1, SHM_REMAP | SHM_RND);

	check(id >= 0 && !shmctl(id, IPC_RMID, NULL) && attached == pages);
	expect_old_page(mr, pages);
	expect_same_page(mr, pages + page, pages + page);
}

static void after_sbrk(void)
{
	char *pages;
	const struct ibv_mr *mr;

	/* With room in the heap, malloc leaves the break alone in the meantime. */
	check(mallopt(M_MMAP_THRESHOLD, 4096));
	check(!((uintptr_t)sbrk(0) % page));
	pages = sbrk((intptr_t)page);
	mr = register_filled(pages, page, 'o');
	check(sbrk(-(intptr_t)page) == pages + page && !brk(pages + page));
	expect_old_page(mr, pages);
}

static void after_mremap(void)
{
	char *pages = map(5 * page, 0), *target = map(page, 0), *moved;
	const struct ibv_mr *mr = register_filled(pages, 3 * page, 'o');
	const struct ibv_mr *replaced = register_filled(target, page, 'o');

	check(mremap(pages, 3 * page, 2 * page, 0) == pages);
	check(mremap(pages, 2 * page, 3 * page, MREMAP_MAYMOVE) == pages);
	expect_old_page(mr, pages + 2 * page);
	moved = mremap(pages, 3 * page, 4 * page, MREMAP_MAYMOVE);
	check(moved != MAP_FAILED && moved != pages);
	map_at(pages, 3 * page, 'n');
	expect_same_page(mr, pages, moved);
	check(mremap(moved + page, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
	expect_same_page(mr, pages + page, target);
	expect_old_page(replaced, target);
	check(!munmap(moved, page) && !munmap(target, page));
	check(reads(mr->rkey, pages, "onw") && is_all(pages, 'n') && is_all(pages + page, 'n'));
}

static void a_failed_call_changes_nothing(void)
{
	char *pages = map(2 * page, 0);
	const struct ibv_mr *mr = register_filled(pages, 2 * page, 'o');

	check(munmap(pages + 1, page) && errno == EINVAL);
	check(mmap(pages, page, READ_WRITE, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED &&
	      errno == EBADF);
	check(mremap(pages, page, SIZE_MAX / 4, MREMAP_MAYMOVE) == MAP_FAILED);
	check(mremap(pages, page, page, MREMAP_FIXED, pages + page) == MAP_FAILED &&
	      errno == EINVAL);
	check(madvise(pages, page, MADV_REMOVE) && errno == EINVAL);
	check(is_all(pages, 'o') && is_all(pages + page, 'o'));
	expect_same_page(mr, pages, pages);
	expect_same_page(mr, pages + page, pages + page);
}

static void in_locked_memory(void)
{
	char *pages = map(3 * page, 0);
	const struct ibv_mr *mr = register_filled(pages, 3 * page, 'o');

	check(!mlock(pages + page, 2 * page));
	check(madvise(pages, 3 * page, MADV_DONTNEED) && errno == EINVAL);
	check(is_all(pages, 0) && is_all(pages + page, 'o'));
	expect_old_page(mr, pages);
	expect_old_page(mr, map_at(pages + page, page, 0));
	check(msync(pages + 2 * page, page, MS_INVALIDATE) && errno == EBUSY);
}

static void for_local_access_windows_and_atomics(void)
{
	char *pages = map(page, 0);
	struct ibv_mr *mr = register_filled(pages, page, 'o');
	struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	struct ibv_sge sge = { (uintptr_t)pages, 8, mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge,
				  .num_sge = 1,
				  .opcode = IBV_WR_RDMA_WRITE,
				  .wr.rdma = { (uintptr_t)scratch->addr, scratch->rkey } };

	check(mw &&
	      !run_request(qp, (struct ibv_send_wr){ .opcode = IBV_WR_BIND_MW,
						     .bind_mw = { mw,
								  mw->rkey,
								  { mr, (uintptr_t)pages, page,
								    IBV_ACCESS_REMOTE_READ } } }));
	/* The library reads a small message itself, and remembers the region for the next. */
	check(!run_request(qp, wr));
	map_at(pages, page, 'n');
	memset(scratch->addr, 0, 8);
	check(!run_request(qp, wr) && !memcmp(scratch->addr, "oooooooo", 8));
	check(reads(mw->rkey, pages, "o"));
	wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	wr.wr.atomic =
		(typeof(wr.wr.atomic)){ (uintptr_t)pages + 8, 0x6f6f6f6f6f6f6f6f, 0, mr->rkey };
	check(!run_request(qp, wr) && access_remote(IBV_WR_RDMA_READ, mr->rkey, pages, 16));
	check(!memcmp(scratch->addr, "oooooooo\0\0\0\0\0\0\0", 16) && is_all(pages, 'n'));
}

static void until_a_new_translation(void)
{
	char *pages = map(page, 0);
	struct ibv_mr *mr = register_filled(pages, page, 'o');

	map_at(pages, page, 'n');
	check(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS));
	expect_old_page(mr, pages);
	check(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, pages, page, 0));
	expect_same_page(mr, pages, pages);
	expect_old_page(mr, map_at(pages, page, 0));
}

static void in_every_context(void)
{
	char *pages = map(page, 0);
	struct ibv_mr *first = register_filled(pages, page, 'o'), *second, *first_scratch = scratch;
	struct ibv_qp *first_qp = qp;

	open_device();
	qp = make_looped_qp();
	scratch = register_filled(map(page, 0), page, 0);
	second = register_filled(pages, page, 'o');
	expect_old_page(second, map_at(pages, page, 0));
	check(!ibv_close_device(pd->context));
	qp = first_qp;
	scratch = first_scratch;
	check(reads(first->rkey, pages, "w"));
}

static void but_not_for_a_childs_munmap(void)
{
	char *pages = map(page, 0);
	const struct ibv_mr *mr = register_filled(pages, page, 'o');

	for (int raw = 0; raw < 2; raw++) {
		const pid_t child =
			raw ? (pid_t)syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L) : fork();
		int status;

		if (!child)
			_exit(munmap(pages, page));
		check(waitpid(child, &status, 0) == child && !status);
		expect_same_page(mr, pages, pages);
	}
}

static bool is_mapped(const void *addr)
{
	return !msync((char *)addr - (uintptr_t)addr % page, page, MS_ASYNC);
}

static char *page_within(const void *block, size_t offset)
{
	return (char *)block + offset - ((uintptr_t)block + offset) % page;
}

static void after_free_of_a_mapped_block(void)
{
	const struct ibv_mr *mr = register_filled(malloc(MIB), MIB, 'o');
	char *inside = page_within(mr->addr, MIB / 2);

	call_free(mr->addr);
	check(!is_mapped(inside));
	expect_old_page(mr, map_at(inside, page, 0));
	check(access_remote(IBV_WR_RDMA_READ, mr->rkey, mr->addr, page) &&
	      is_all(scratch->addr, 'o'));
}

static void after_realloc_of_a_mapped_block(void)
{
	const struct ibv_mr *mr = register_filled(malloc(MIB), MIB, 'o');
	char *head = page_within(mr->addr, 2 * page), *tail = page_within(mr->addr, MIB - page);
	char *block = call_realloc(mr->addr, MIB / 2);

	check(block == mr->addr && !is_mapped(tail));
	expect_old_page(mr, map_at(tail, page, 0));
	expect_same_page(mr, head, head);
	block = call_realloc(block, 2 * MIB);
	check(block && is_all(block, 'o') && is_all(block + MIB / 2 - page, 'o') &&
	      !is_mapped(head));
	expect_old_page(mr, map_at(head, page, 0));
	call_free(block);
}

/* The region is made first, since registering allocates, and then given the top of the heap. */
static struct ibv_mr *register_top_of_heap(size_t length)
{
	struct ibv_mr *mr = register_filled(map(page, 0), page, 0);

	check(mallopt(M_MMAP_THRESHOLD, 16 * MIB));
	check(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, malloc(length), length, 0));
	memset(mr->addr, 'o', length);
	return mr;
}

static void *trim_heap(void *unused)
{
	const struct ibv_mr *mr = register_top_of_heap(4 * MIB);
	char *low = page_within(mr->addr, 2 * page), *high = page_within(mr->addr, 3 * MIB);
	char *again;

	call_free(mr->addr);
	again = malloc(4 * MIB);
	check(again == mr->addr && is_all(high, 0));
	expect_old_page(mr, high);
	/* glibc leaves some of the heap's top in place. */
	expect_same_page(mr, low, low);
	call_free(again);
	return unused;
}

static void after_free_trims_the_heap(void)
{
	trim_heap(NULL);
}

static void after_free_trims_a_threads_heap(void)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, trim_heap, NULL) && !pthread_join(thread, NULL));
}

static void or_loses_them_to_an_unforeseen_trim(void)
{
	const struct ibv_mr *mr = register_top_of_heap(4 * MIB);
	char *high = page_within(mr->addr, 3 * MIB);
	char *block = call_realloc(mr->addr, page);

	check(!is_mapped(high));
	block = call_realloc(block, 4 * MIB);
	check(block == mr->addr);
	expect_lost_page(mr, high);
	call_free(block);
}

/* The block above keeps the freed one from the heap's top, so that its pages stay mapped. */
static void *call_malloc_trim(void *unused)
{
	const struct ibv_mr *live = register_top_of_heap(4 * MIB);
	char *reclaimed = page_within(live->addr, 2 * MIB);
	const struct ibv_mr *mr = register_top_of_heap(4 * MIB);
	char *above = malloc(4 * MIB), *again;

	/* The raw call stands in for Linux, which may reclaim a page after MADV_FREE. */
	check(!syscall(SYS_madvise, reclaimed, page, MADV_DONTNEED));
	call_free(mr->addr);
	check(malloc_trim(0));
	again = malloc(4 * MIB);
	check(again == mr->addr);
	expect_lost_page(mr, page_within(again, 2 * page));
	expect_lost_page(mr, page_within(again, 3 * MIB));
	expect_same_page(live, page_within(live->addr, MIB), page_within(live->addr, MIB));
	expect_same_page(live, reclaimed, reclaimed);
	call_free(again);
	call_free(above);
	return unused;
}

static void or_loses_them_to_malloc_trim(void)
{
	call_malloc_trim(NULL);
}

static void or_loses_them_to_malloc_trim_in_a_threads_heap(void)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, call_malloc_trim, NULL) &&
	      !pthread_join(thread, NULL));
}

/* Any library that nothing else has loaded will do. */
static void or_loses_them_to_dlclose(void)
{
	void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
	char *other = map(page, 0), *code;
	const struct ibv_mr *live = register_filled(other, page, 'o'), *mr;

	check(library);
	code = page_within(dlsym(library, "__ctype_get_mb_cur_max"), 0);
	mr = ibv_reg_mr(pd, code, page, IBV_ACCESS_REMOTE_READ);
	check(mr && access_remote(IBV_WR_RDMA_READ, mr->rkey, code, page));
	check(!dlclose(library) && !is_mapped(code));
	check(mmap(code, page, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
		   0) == code);
	check(!access_remote(IBV_WR_RDMA_READ, mr->rkey, code, page));
	expect_same_page(live, other, other);
}

static size_t count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t lines = 0;

	check(maps);
	for (int next; (next = getc(maps)) != EOF;)
		lines += next == '\n';
	check(!fclose(maps));
	return lines;
}

/* The model gives each page of the program's, and of each region's, the number of a page frame. */
static void in_random_parts_of_overlapping_regions(void)
{
	enum {
		REGIONS = 4,
		STEPS = 400
	};
	struct {
		struct ibv_mr *mr;
		size_t first, count, frames[PAGES];
	} regions[REGIONS] = { 0 };
	static char contents[PAGES * (STEPS + 1)];
	char *pages = map_at(map(PAGES * page, 0), PAGES * page, 'o');
	size_t frames[PAGES], next_frame = 0, mappings = count_mappings();
	unsigned int seed = 1;

	for (size_t i = 0; i < PAGES; i++)
		contents[frames[i] = next_frame++] = 'o';
	for (int step = 0; step < STEPS; step++) {
		const size_t first = rand_r(&seed) % PAGES,
			     count = 1 + rand_r(&seed) % (PAGES - first);
		const int action = rand_r(&seed) % 5;
		const char value = (char)('A' + step % 50);
		typeof(&regions[0]) region = &regions[rand_r(&seed) % REGIONS];
		char *start = pages + first * page;

		if (action == 0) {
			check(!region->mr || !ibv_dereg_mr(region->mr));
			*region =
				(typeof(*region)){ ibv_reg_mr(pd, start, count * page, FULL_ACCESS),
						   first,
						   count,
						   { 0 } };
			memcpy(region->frames, frames + first, count * sizeof(*frames));
		} else if (action == 1) {
			/* This splits the mapping, or joins its parts again. */
			check(!madvise(start, count * page, step % 2 ? MADV_RANDOM : MADV_NORMAL));
		} else if (action == 2 && region->mr) {
			write_pages(region->mr->rkey, region->mr->addr, region->count, value);
			for (size_t i = 0; i < region->count; i++)
				contents[region->frames[i]] = value;
		} else {
			check(action == 3 ? !madvise(start, count * page, MADV_DONTNEED)
					  : !!map_at(start, count * page, 0));
			memset(start, value, count * page);
			for (size_t i = first; i < first + count; i++)
				contents[frames[i] = next_frame++] = value;
		}
		for (size_t i = 0; i < PAGES; i++)
			check(is_all(pages + i * page, contents[frames[i]]));
		for (region = regions; region < regions + REGIONS; region++) {
			char expected[PAGES + 1] = "";

			for (size_t i = 0; i < region->count; i++)
				expected[i] = contents[region->frames[i]];
			check(!region->mr || reads(region->mr->rkey, region->mr->addr, expected));
		}
	}
	for (size_t i = 0; i < REGIONS; i++)
		check(!ibv_dereg_mr(regions[i].mr));
	/* The old pages have been freed. The library's mailbox and records may be new. */
	check(!munmap(pages, PAGES * page) && count_mappings() <= mappings + 2);
}

static atomic_bool stop;

/* Every word that is read back must be the one that was just written. */
static void *write_and_read_back(void *region)
{
	const struct ibv_mr *mr = region;
	static char value;

	while (!stop) {
		char expected[PAGES + 1] = "";

		value = (char)(value % 100 + 1);
		write_pages(mr->rkey, mr->addr, PAGES, value);
		check(reads(mr->rkey, mr->addr, memset(expected, value, PAGES)));
	}
	return NULL;
}

static void while_a_peer_uses_them(void)
{
	for (int round = 0; round < 50; round++) {
		char *pages = map(PAGES * page, 0);
		struct ibv_mr *mr = register_filled(pages, PAGES * page, 'o');
		pthread_t thread;

		stop = false;
		check(!pthread_create(&thread, NULL, write_and_read_back, mr));
		for (size_t i = 0; i < PAGES; i++)
			check(!madvise(pages + i * page, page, MADV_DONTNEED));
		stop = true;
		check(!pthread_join(thread, NULL));
		for (size_t i = 0; i < PAGES; i++)
			check(is_all(pages + i * page, 0));
		check(!ibv_dereg_mr(mr) && !munmap(pages, PAGES * page));
	}
}

static void but_an_on_demand_region_follows(void)
{
	char *pages = map(page, 0);
	const struct ibv_mr *mr = ibv_reg_mr(pd, pages, page, FULL_ACCESS | IBV_ACCESS_ON_DEMAND);

	check(mr);
	expect_same_page(mr, pages, pages);
	expect_same_page(mr, pages, map_at(pages, page, 0));
}

/* For a kernel that cannot move pages aside: the test makes mremap fail. */
static void as_far_as_possible_without_mremap(void)
{
	char *shared = mmap(NULL, page, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct ibv_mr *mr = register_filled(shared, page, 'o');

	expect_lost_page(mr, map_at(shared, page, 0));
	after_munmap();
	after_dontneed();
	after_free_of_a_mapped_block();
}

void run_unmapping_case(const char *name)
{
	static const struct test_case cases[] = {
		CASE(after_munmap),
		CASE(after_mmap_over_it),
		CASE(after_dontneed),
		CASE(in_shared_memory),
		CASE(after_shmdt),
		CASE(after_shmat_over_it),
		CASE(after_sbrk),
		CASE(after_mremap),
		CASE(a_failed_call_changes_nothing),
		CASE(in_locked_memory),
		CASE(for_local_access_windows_and_atomics),
		CASE(until_a_new_translation),
		CASE(in_every_context),
		CASE(but_not_for_a_childs_munmap),
		CASE(after_free_of_a_mapped_block),
		CASE(after_realloc_of_a_mapped_block),
		CASE(after_free_trims_the_heap),
		CASE(after_free_trims_a_threads_heap),
		CASE(or_loses_them_to_an_unforeseen_trim),
		CASE(or_loses_them_to_malloc_trim),
		CASE(or_loses_them_to_malloc_trim_in_a_threads_heap),
		CASE(or_loses_them_to_dlclose),
		CASE(in_random_parts_of_overlapping_regions),
		CASE(while_a_peer_uses_them),
		CASE(but_an_on_demand_region_follows),
		CASE(as_far_as_possible_without_mremap),
	};
	const struct test_case *found = find_case(cases, sizeof(cases) / sizeof(*cases), name);

	if (!found)
		return;
	qp = make_looped_qp();
	scratch = register_filled(map(PAGES * page, 0), PAGES * page, 0);
	found->run();
}
