/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How an AF_XDP socket comes to be. The parent makes it, the engine maps it, and then the parent
 * binds it: in that order, because before Linux 6.4 a bound socket's rings cannot be mapped.
 * Functions return 0 or a descriptor, or a negative errno.
 */
#ifndef XROCE_PORT_XDP_XSK_SETUP_H
#define XROCE_PORT_XDP_XSK_SETUP_H

#include <linux/if_xdp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From Linux 6.6. */
#ifndef XDP_USE_SG
#define XDP_USE_SG (1 << 4)
#define XDP_PKT_CONTD (1 << 0)
#endif

enum {
	XSK_CHUNK_SIZE = 4096,
	/* Two chunks, so that a packet of two buffers can lie in one piece. */
	XSK_SLOT_SIZE = 2 * XSK_CHUNK_SIZE,
	XSK_MAX_RX_SLOTS = 2048, /* A port's queues share them. */
	XSK_MAX_TX_SLOTS = 256,
};

/* A queue's part of the port's frame memory, receive slots first, and the sizes of its rings. */
struct xsk_layout {
	size_t offset;
	size_t size;
	uint32_t rx_slots;
	uint32_t tx_slots;
	uint32_t rx_ring;
	uint32_t fill_ring;
	uint32_t tx_ring; /* The completion ring is as large. */
};

struct xsk_layout xsk_layout(uint32_t queues, uint32_t queue);

/* The frame memory is a sealed memfd for all the queues of a port. */
int xsk_create_memory(uint32_t queues);
int xsk_create(int memory, const struct xsk_layout *layout, bool busy_poll);
int xsk_bind(int fd, uint32_t ifindex, uint32_t queue, uint16_t flags);

#endif
