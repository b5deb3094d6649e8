/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checks that need no test framework, so that the fuzzers and the soak can share the simulator. */
#ifndef XROCE_SUPPORT_CHECK_H
#define XROCE_SUPPORT_CHECK_H

#include <stddef.h>
#include <stdint.h>

/* Options are designated initialisers, which follow and override the defaults. */
#pragma GCC diagnostic ignored "-Woverride-init"

/* The line of the test that a helper is checking for. */
struct site {
	const char *file;
	int line;
};

#define HERE ((struct site){ __FILE__, __LINE__ })

/* Prints the message with the seed and the virtual time, and aborts. */
_Noreturn void fail_at(struct site site, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void check_equal_at(struct site site, const char *what, uint64_t actual, uint64_t expected);

#define check_at(site, condition, ...) ((condition) ? (void)0 : fail_at(site, __VA_ARGS__))
#define check_that(condition, ...) check_at(HERE, condition, __VA_ARGS__)
#define check(condition) check_that(condition, "%s", #condition)
#define check_equal(actual, expected) check_equal_at(HERE, #actual, actual, expected)

/* Fills memory with the world's poison, which MemorySanitizer then takes for unset. */
void poison(void *memory, size_t size);
/* Checks that bytes which leave the engine are initialised, and adds them to world.digest. */
void witness(const void *memory, size_t size);

#endif
