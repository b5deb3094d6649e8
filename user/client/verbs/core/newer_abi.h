/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What rdma-core added to verbs.h after version 44, the oldest that xroce builds with. Everything
 * has a name of xroce's own here, so that the library builds with newer headers too.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_NEWER_ABI_H
#define XROCE_CLIENT_VERBS_CORE_NEWER_ABI_H

#include "client/library.h"

/* Ends a function's declaration, and exports it as `symbol`. */
#define EXPORTED_AS(symbol) __asm__(symbol) XR_EXPORT

/* struct ibv_dmah and struct ibv_dmah_init_attr. */
struct dma_handle {
	struct ibv_context *context;
};

struct dma_handle_attr {
	uint32_t comp_mask;
	uint32_t cpu_id;
	uint8_t processing_hint;
	uint8_t memory_type;
};

enum {
	DMA_HANDLE_CPU_ID = 1 << 0,
	DMA_HANDLE_HINT = 1 << 1,
	DMA_HANDLE_MEMORY_TYPE = 1 << 2,
	DMA_HANDLE_MAX_HINT = 3,
	DMA_HANDLE_MAX_MEMORY_TYPE = 1,
};

/* struct ibv_mr_init_attr. An older program's is shorter: read only what comp_mask names. */
struct mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	struct dma_handle *dma_handle;
	struct buffer *buffer; /* struct ibv_buf, which is opaque. */
};

enum {
	MR_ATTR_IOVA = 1 << 0,
	MR_ATTR_ADDR = 1 << 1,
	MR_ATTR_FD = 1 << 2,
	MR_ATTR_FD_OFFSET = 1 << 3,
	MR_ATTR_DMA_HANDLE = 1 << 4,
	MR_ATTR_BUFFER = 1 << 5,
	MR_ATTR_ALL = (1 << 6) - 1,
};

/* struct ibv_comp_cntr, and the three structs that its verbs take. */
struct comp_cntr {
	struct ibv_context *context;
	uint32_t handle;
};

struct comp_cntr_caps {
	uint64_t max_value;
	uint32_t max_counters;
	uint32_t ops;
};

struct comp_cntr_attr {
	uint32_t comp_mask;
	uint32_t type;
	uint32_t flags;
};

enum {
	COMP_CNTR_REQUESTS,
	COMP_CNTR_BYTES,
};

struct comp_cntr_attach_attr {
	uint32_t comp_mask;
	uint32_t ops;
};

#endif
