// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/check/sanitizers.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <xroce/findings.h>

#include "client/check/runtime.h"
#include "client/memory.h"
#include "client/valgrind.h"

/* The sanitizers' public functions, which are NULL in a program without them. */
int install_hooks(void (*allocated)(void *block, size_t size), void (*freeing)(void *block))
	OPTIONAL("__sanitizer_install_malloc_and_free_hooks");
size_t allocated_size(const void *block) OPTIONAL("__sanitizer_get_allocated_size");
int owns_block(const void *block) OPTIONAL("__sanitizer_get_ownership");
void set_death_callback(void (*callback)(void)) OPTIONAL("__sanitizer_set_death_callback");
void *asan_first_poisoned(void *start, size_t size) OPTIONAL("__asan_region_is_poisoned");
const char *asan_locate(void *addr, char *name, size_t name_size, void **start, size_t *size)
	OPTIONAL("__asan_locate_address");
void asan_report(void *pc, void *frame, void *stack, void *addr, int is_write, size_t size)
	OPTIONAL("__asan_report_error");
void lsan_ignore(const void *block) OPTIONAL("__lsan_ignore_object");
void msan_unpoison(const void *start, size_t size) OPTIONAL("__msan_unpoison");
void msan_check(const void *start, size_t size) OPTIONAL("__msan_check_mem_is_initialized");
void msan_ignore_calls(void) OPTIONAL("__msan_scoped_disable_interceptor_checks");
void msan_judge_calls(void) OPTIONAL("__msan_scoped_enable_interceptor_checks");

static void (*report_freeing)(void *block, size_t size);

bool sanitizer_is_valgrind(void)
{
	return RUNNING_ON_VALGRIND;
}

static void see_free(void *block)
{
	if (owns_block(block))
		report_freeing(block, allocated_size(block));
}

bool sanitizer_watch_heap(void (*allocated)(void *block, size_t size),
			  void (*freeing)(void *block, size_t size))
{
	report_freeing = freeing;
	return install_hooks && install_hooks(allocated, see_free);
}

uint64_t sanitizer_first_poisoned(uint64_t addr, uint64_t length)
{
	return asan_first_poisoned ? (uintptr_t)asan_first_poisoned((void *)addr, length) : 0;
}

bool sanitizer_is_on_heap(uint64_t addr)
{
	return !strcmp(asan_locate((void *)addr, NULL, 0, NULL, NULL), "heap");
}

bool sanitizer_can_describe(uint64_t addr, bool is_write)
{
	void *block = NULL;
	size_t size;

	if (!sanitizer_first_poisoned(addr, 1))
		return false;
	/*
	 * ASan keeps a freed block's history in its first word, which a write may have destroyed.
	 */
	asan_locate((void *)addr, NULL, 0, &block, &size);
	return !is_write || addr - (uintptr_t)block >= sizeof(uint64_t);
}

void sanitizer_keep(const void *block)
{
	if (lsan_ignore)
		lsan_ignore(block);
}

static void end_with_findings(void)
{
	syscall(SYS_exit_group, XR_FINDINGS_STATUS);
}

void sanitizer_report(uint64_t addr, bool is_write)
{
	set_death_callback(end_with_findings);
	asan_report(__builtin_return_address(0), __builtin_frame_address(0), &addr, (void *)addr,
		    is_write, 1);
}

void sanitizer_check_target(uint64_t addr, uint64_t length)
{
	(void)VALGRIND_CHECK_MEM_IS_ADDRESSABLE(addr, length);
}

void sanitizer_check_source(uint64_t addr, uint64_t length)
{
	(void)VALGRIND_CHECK_MEM_IS_DEFINED(addr, length);
	if (msan_check)
		msan_check((void *)addr, length);
}

void sanitizer_mark_written(uint64_t addr, uint64_t length)
{
	memory_mark_written(addr, length);
	if (msan_unpoison)
		msan_unpoison((void *)addr, length);
}

void check_output(const void *result, size_t size)
{
	if (msan_unpoison)
		msan_unpoison(result, size);
}

void sanitizer_ignore_calls(bool ignoring)
{
	if (ignoring) {
		VALGRIND_DISABLE_ERROR_REPORTING;
		if (msan_ignore_calls)
			msan_ignore_calls();
	} else {
		VALGRIND_ENABLE_ERROR_REPORTING;
		if (msan_judge_calls)
			msan_judge_calls();
	}
}
