// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Keeps the library out of programs that are linked with musl. They inherit LD_PRELOAD too, and
 * would not start with a library that needs glibc's symbols.
 *
 * musl's loader takes a library that defines both stdin and __libc_start_main for a second C
 * library, and leaves it out. Under glibc, both definitions behave as glibc's own.
 */
#include "client/interpose/wrapper.h"

/* This variable replaces glibc's stdin in the whole program, so it points to glibc's FILE. */
extern char standard_input[] __asm__("_IO_2_1_stdin_");
XR_EXPORT void *own_stdin __asm__("stdin") = standard_input;

/*
 * libxroce.map gives this wrapper its own symbol version, so a program that only preloads
 * libxroce.so still calls glibc's function.
 */
WRAPPER(int, __libc_start_main,
	(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini, void *stack))
{
	return NEXT(__libc_start_main)(main, argc, argv, init, fini, loader_fini, stack);
}
