// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Wraps the C library's functions that take a path, in all the forms that programs are linked to.
 *
 * The wrappers have names of their own in C, so that the headers' fortified and 64-bit variants,
 * and their promises that a path is never NULL, do not apply to them.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

#include "client/sysfs/redirect.h"
#include "client/library.h"
#include "client/ucma/device.h"

#define UNPACK(...) __VA_ARGS__

/* The body of a wrapper, one of whose arguments is `path`. */
#define PASS_ON(name, directory, reading, arguments)                             \
	struct detour detour;                                                    \
	path = detour_begin(&detour, directory, path, reading);                  \
	__auto_type result = LIBRARY_NEXT(wrap_##name, #name)(UNPACK arguments); \
	detour_end(&detour);                                                     \
	return result;

#define WRAPPER(type, name, parameters)                               \
	XR_EXPORT type wrap_##name(UNPACK parameters) __asm__(#name); \
	type wrap_##name(UNPACK parameters)

#define WRAP(type, name, parameters, arguments)           \
	WRAPPER(type, name, parameters)                   \
	{                                                 \
		PASS_ON(name, AT_FDCWD, false, arguments) \
	}

#define WRAP_READER(type, name, parameters, directory, reading, arguments) \
	WRAPPER(type, name, parameters)                                    \
	{                                                                  \
		PASS_ON(name, directory, reading, arguments)               \
	}

#define WRAP_OPEN(name, parameters, directory, arguments)                   \
	WRAPPER(int, name, parameters)                                      \
	{                                                                   \
		if (ucma_is_device(path))                                   \
			return ucma_open(flags);                            \
		va_list rest;                                               \
		va_start(rest, flags);                                      \
		mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
		va_end(rest);                                               \
		PASS_ON(name, directory, only_reads(flags), arguments)      \
	}

/* What _FORTIFY_SOURCE makes of an open whose flags are not constant. */
#define WRAP_CHECKED_OPEN(name, parameters, directory, arguments)      \
	WRAPPER(int, name, parameters)                                 \
	{                                                              \
		if (ucma_is_device(path))                              \
			return ucma_open(flags);                       \
		PASS_ON(name, directory, only_reads(flags), arguments) \
	}

/* A counter's file is reached through a link in /proc, which has to be followed. */
#define FLAGS (detour.counter_fd < 0 ? flags : flags & ~O_NOFOLLOW)

static bool takes_mode(int flags)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

static bool only_reads(int flags)
{
	return (flags & (O_ACCMODE | O_PATH | O_DIRECTORY | O_CREAT)) == O_RDONLY;
}

/* clang-format off */
WRAP_OPEN(open, (const char *path, int flags, ...), AT_FDCWD, (path, FLAGS, mode))
WRAP_OPEN(open64, (const char *path, int flags, ...), AT_FDCWD, (path, FLAGS, mode))
WRAP_OPEN(openat, (int at, const char *path, int flags, ...), at, (at, path, FLAGS, mode))
WRAP_OPEN(openat64, (int at, const char *path, int flags, ...), at, (at, path, FLAGS, mode))

WRAP_CHECKED_OPEN(__open_2, (const char *path, int flags), AT_FDCWD, (path, FLAGS))
WRAP_CHECKED_OPEN(__open64_2, (const char *path, int flags), AT_FDCWD, (path, FLAGS))
WRAP_CHECKED_OPEN(__openat_2, (int at, const char *path, int flags), at, (at, path, FLAGS))
WRAP_CHECKED_OPEN(__openat64_2, (int at, const char *path, int flags), at, (at, path, FLAGS))
WRAP_READER(FILE *, fopen, (const char *path, const char *how), AT_FDCWD, *how == 'r', (path, how))
WRAP_READER(FILE *, fopen64, (const char *path, const char *how), AT_FDCWD, *how == 'r', (path, how))

WRAP(int, stat, (const char *path, void *status), (path, status))
WRAP(int, stat64, (const char *path, void *status), (path, status))
WRAP(int, lstat, (const char *path, void *status), (path, status))
WRAP(int, lstat64, (const char *path, void *status), (path, status))
WRAP(int, fstatat, (int at, const char *path, void *status, int flags), (at, path, status, flags))
WRAP(int, fstatat64, (int at, const char *path, void *status, int flags), (at, path, status, flags))
WRAP(int, statx, (int at, const char *path, int flags, unsigned int mask, void *status),
     (at, path, flags, mask, status))
WRAP(int, access, (const char *path, int mode), (path, mode))
WRAP(int, eaccess, (const char *path, int mode), (path, mode))
WRAP(int, euidaccess, (const char *path, int mode), (path, mode))
WRAP(int, faccessat, (int at, const char *path, int mode, int flags), (at, path, mode, flags))
WRAP(int, chdir, (const char *path), (path))
WRAP(DIR *, opendir, (const char *path), (path))
WRAP(int, scandir, (const char *path, void *list, void *keep, void *order), (path, list, keep, order))
WRAP(int, scandir64, (const char *path, void *list, void *keep, void *order), (path, list, keep, order))
WRAP(ssize_t, readlink, (const char *path, char *to, size_t size), (path, to, size))
WRAP(ssize_t, __readlink_chk, (const char *path, char *to, size_t size, size_t room), (path, to, size, room))
WRAP(ssize_t, readlinkat, (int at, const char *path, char *to, size_t size), (at, path, to, size))
WRAP(char *, canonicalize_file_name, (const char *path), (path))
WRAP(char *, __realpath_chk, (const char *path, char *to, size_t room), (path, to, room))
WRAP(ssize_t, getxattr, (const char *path, const char *key, void *to, size_t size), (path, key, to, size))
WRAP(ssize_t, lgetxattr, (const char *path, const char *key, void *to, size_t size), (path, key, to, size))
WRAP(ssize_t, listxattr, (const char *path, char *to, size_t size), (path, to, size))
WRAP(ssize_t, llistxattr, (const char *path, char *to, size_t size), (path, to, size))
/* clang-format on */

/* Before glibc 2.36, RTLD_NEXT finds the oldest realpath, which cannot allocate its result. */
WRAPPER(char *, realpath, (const char *path, char *to))
{
	if (!to)
		return wrap_canonicalize_file_name(path);
	PASS_ON(realpath, AT_FDCWD, false, (path, to))
}

/* Programs built before glibc 2.33 call these, which dlsym no longer finds. */
#define WRAP_OLD_STAT(name, modern, parameters, arguments)       \
	WRAPPER(int, name, (int version, UNPACK_OLD parameters)) \
	{                                                        \
		(void)version;                                   \
		return wrap_##modern(UNPACK arguments);          \
	}
#define UNPACK_OLD(...) __VA_ARGS__

/* clang-format off */
WRAP_OLD_STAT(__xstat, stat, (const char *path, void *status), (path, status))
WRAP_OLD_STAT(__xstat64, stat64, (const char *path, void *status), (path, status))
WRAP_OLD_STAT(__lxstat, lstat, (const char *path, void *status), (path, status))
WRAP_OLD_STAT(__lxstat64, lstat64, (const char *path, void *status), (path, status))
WRAP_OLD_STAT(__fxstatat, fstatat, (int at, const char *path, void *status, int flags), (at, path, status, flags))
WRAP_OLD_STAT(__fxstatat64, fstatat64, (int at, const char *path, void *status, int flags), (at, path, status, flags))
/* clang-format on */
