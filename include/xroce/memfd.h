/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The sealed files behind the memory that a client and the engine share. RLIMIT_FSIZE applies to
 * them too. Raw system calls only, so that this is safe inside a wrapper of the C library.
 */
#ifndef XROCE_MEMFD_H
#define XROCE_MEMFD_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline uint64_t xr_file_size_limit(void)
{
	struct rlimit64 limit = { RLIM64_INFINITY, RLIM64_INFINITY };

	syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	return limit.rlim_cur;
}

/* Returns the descriptor, or -1 with errno set: EFBIG where ftruncate would raise SIGXFSZ. */
static inline int xr_memfd_create(const char *name, size_t size)
{
	int fd, saved;

	if (size > xr_file_size_limit()) {
		errno = EFBIG;
		return -1;
	}
	fd = (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 ||
	    (!syscall(SYS_ftruncate, fd, size) &&
	     !syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)))
		return fd;
	saved = errno;
	syscall(SYS_close, fd);
	errno = saved;
	return -1;
}

#endif
