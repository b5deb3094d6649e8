/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Protection domains and XRC domains, which say what objects may be used together. */
#ifndef XROCE_OBJECTS_MEMORY_DOMAIN_H
#define XROCE_OBJECTS_MEMORY_DOMAIN_H

#include "objects/context.h"

struct pd {
	struct object object;
};

/* The file through which processes share an XRC domain. */
struct file_identity {
	uint64_t device;
	uint64_t inode;
};

struct xrc_domain {
	struct file_identity file;
	unsigned int references;
	struct list link; /* In the device's list, where a file names it. */
};

struct xrcd {
	struct object object;
	struct xrc_domain *domain;
};

int pd_create(struct context *context, struct pd **pd);

/* Without a file, the domain is private to this handle. */
int xrcd_open(struct context *context, const struct file_identity *file, uint32_t oflags,
	      struct xrcd **xrcd);
void xrcd_close(struct xrcd *xrcd);

#endif
