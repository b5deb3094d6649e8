/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The ioctl of /proc/PID/maps that finds one mapping. Headers before Linux 6.11 lack it. */
#ifndef XROCE_OS_PROCMAP_QUERY_H
#define XROCE_OS_PROCMAP_QUERY_H

#include <stdint.h>
#include <sys/ioctl.h>

/* The kernel's struct procmap_query. */
struct vma_query {
	uint64_t size;
	uint64_t query_flags;
	uint64_t query_addr;
	uint64_t vma_start;
	uint64_t vma_end;
	uint64_t vma_flags;
	uint64_t unused[7];
};

_Static_assert(sizeof(struct vma_query) == 104, "the size is part of the ioctl's number");

enum {
	VMA_READABLE = 1 << 0,
	VMA_WRITABLE = 1 << 1,
};

#define VMA_QUERY _IOWR('f', 17, struct vma_query)

#endif
