// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Counts the cache lines that the packet path would pass between cores, if each worker had its own.
 *
 * It is linked in place of ThreadSanitizer's library, so the compiler calls it for every load and
 * store of the engine's own code. It prints the count when the process ends.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
	LINE_BITS = 6,
	MAX_THREADS = 16,
	HOLDERS = (1 << MAX_THREADS) - 1,
	/* A prime, so that heaps with the same alignment do not collide. */
	ENTRIES = 4194301,
};

/* Each is a line's number, and below it a bit for each thread that has a copy. */
static _Atomic uint64_t lines[ENTRIES];
static _Atomic uint64_t transfers;
static _Atomic unsigned int threads;
static _Thread_local uint64_t own_bit;
static _Thread_local bool on_packet_path;

static void touch_line(uint64_t line, bool write)
{
	_Atomic uint64_t *entry = &lines[line % ENTRIES];
	uint64_t seen = atomic_load_explicit(entry, memory_order_relaxed);
	uint64_t holders = seen >> MAX_THREADS == line ? seen & HOLDERS : 0;
	uint64_t after = write ? own_bit : holders | own_bit;

	if (after == holders)
		return;
	if (holders)
		transfers++;
	atomic_store_explicit(entry, line << MAX_THREADS | after, memory_order_relaxed);
}

static void touch(const volatile void *start, size_t size, bool write)
{
	if (!on_packet_path)
		return;
	if (!own_bit)
		own_bit = UINT64_C(1) << threads++ % MAX_THREADS;
	for (uint64_t line = (uintptr_t)start >> LINE_BITS;
	     line << LINE_BITS < (uintptr_t)start + size; line++)
		touch_line(line, write);
}

__attribute__((destructor)) static void report(void)
{
	if (threads > 1)
		fprintf(stderr, "%ju lines passed between threads\n", (uintmax_t)transfers);
}

#define HOOK(type, name, ...)                                   \
	type hook_##name(__VA_ARGS__) __asm__("__tsan_" #name); \
	type hook_##name(__VA_ARGS__)

#define IGNORED(name)          \
	HOOK(void, name, void) \
	{                      \
	}

HOOK(void, atomic_thread_fence, void)
{
	atomic_thread_fence(memory_order_seq_cst);
}

IGNORED(init)
IGNORED(func_entry)
IGNORED(func_exit)
IGNORED(atomic_signal_fence)

#define ACCESS(name, size, write)           \
	HOOK(void, name, const void *at)    \
	{                                   \
		touch(at, (size), (write)); \
	}
#define ACCESSES(size)                            \
	ACCESS(read##size, size, false)           \
	ACCESS(write##size, size, true)           \
	ACCESS(unaligned_read##size, size, false) \
	ACCESS(unaligned_write##size, size, true)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

HOOK(void, read_range, const void *at, size_t size)
{
	touch(at, size, false);
}

HOOK(void, write_range, const void *at, size_t size)
{
	touch(at, size, true);
}

#define CHANGE(bits, name)                                                                         \
	HOOK(uint##bits##_t, atomic##bits##_##name, _Atomic uint##bits##_t *at, uint##bits##_t by) \
	{                                                                                          \
		touch(at, sizeof(by), true);                                                       \
		return atomic_##name(at, by);                                                      \
	}
#define ATOMICS(bits)                                                                      \
	CHANGE(bits, exchange)                                                             \
	CHANGE(bits, fetch_add)                                                            \
	CHANGE(bits, fetch_sub)                                                            \
	HOOK(uint##bits##_t, atomic##bits##_load, const _Atomic uint##bits##_t *at)        \
	{                                                                                  \
		touch(at, sizeof(*at), false);                                             \
		return *at;                                                                \
	}                                                                                  \
	HOOK(void, atomic##bits##_store, _Atomic uint##bits##_t *at, uint##bits##_t value) \
	{                                                                                  \
		hook_atomic##bits##_exchange(at, value);                                   \
	}                                                                                  \
	HOOK(int, atomic##bits##_compare_exchange_strong, _Atomic uint##bits##_t *at,      \
	     uint##bits##_t *expected, uint##bits##_t value)                               \
	{                                                                                  \
		touch(at, sizeof(value), true);                                            \
		return atomic_compare_exchange_strong(at, expected, value);                \
	}

ATOMICS(8)
ATOMICS(32)
ATOMICS(64)

/* The linker sends the engine's calls of these two here. */
bool real_step(void *worker) __asm__("__real_shard_step");
bool wrap_step(void *worker) __asm__("__wrap_shard_step");
void *real_memcpy(void *to, const void *from, size_t size) __asm__("__real_memcpy");
void *wrap_memcpy(void *to, const void *from, size_t size) __asm__("__wrap_memcpy");

bool wrap_step(void *worker)
{
	bool busy;

	on_packet_path = true;
	busy = real_step(worker);
	on_packet_path = false;
	return busy;
}

void *wrap_memcpy(void *to, const void *from, size_t size)
{
	touch(from, size, false);
	touch(to, size, true);
	return real_memcpy(to, from, size);
}
