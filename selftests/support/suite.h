/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Criterion suites whose every test has a world of its own, which must end with nothing left. */
#ifndef XROCE_SUPPORT_SUITE_H
#define XROCE_SUPPORT_SUITE_H

#include <errno.h>

#include "support/peer.h"

#ifdef MEMORY_SANITIZER
/* Criterion is not built with MemorySanitizer, so these tests run without it, before main(). */
#define Test(suite, name) __attribute__((constructor)) static void suite##_##name(void)
#else
#include <criterion/criterion.h>
#endif

/* The world ends within the test, since Criterion only warns of a crash in a fixture. */
#define WorldTest(suite, name)                   \
	static void suite##_##name##_body(void); \
	Test(suite, name)                        \
	{                                        \
		world_start(1);                  \
		suite##_##name##_body();         \
		world_end();                     \
	}                                        \
	static void suite##_##name##_body(void)

#endif
