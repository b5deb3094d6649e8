/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Defines a function that hides one of the C library's.
 *
 * A wrapper has a name of its own in C, so that the headers' fortified and 64-bit variants, and
 * their promises that an argument is never NULL, do not apply to it.
 */
#ifndef XROCE_CLIENT_INTERPOSE_WRAPPER_H
#define XROCE_CLIENT_INTERPOSE_WRAPPER_H

#include "client/library.h"

#define UNPACK(...) __VA_ARGS__

#define WRAPPER(type, name, parameters)                               \
	XR_EXPORT type wrap_##name(UNPACK parameters) __asm__(#name); \
	type wrap_##name(UNPACK parameters)

/* The function that the wrapper of this name hides. */
#define NEXT(name) LIBRARY_NEXT(wrap_##name, #name)

/* The symbol version of the C library's oldest functions. */
#ifdef __x86_64__
#define FIRST_LIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_LIBC_VERSION "GLIBC_2.17"
#endif

#endif
