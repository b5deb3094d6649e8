/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sizes, makes and binds AF_XDP sockets: the part of their life that needs privilege. */
#include "port/xdp/xsk_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

/* From Linux 6.17. */
#ifndef XDP_MAX_TX_SKB_BUDGET
#define XDP_MAX_TX_SKB_BUDGET 9
#endif

/* The kernel pins every slot. docs/nic.md says what that comes to. */
enum {
	/*
	 * One QP's packets all land on one queue, so each holds a peer's window more than twice:
	 * busy CPUs make the path seem longer, and the window then grows. If the MTU is raised
	 * later, so that a packet takes two slots, one window still fits.
	 */
	RX_PACKETS = 5 * XSK_PEER_ROOM / 2,
	SINGLE_QUEUE_RX_SLOTS = 4 * XSK_PEER_ROOM,
	MAX_DRIVER_RING = 8192,
	MIN_TX_SLOTS = 256,
	IDLE_TX_SLOTS = 8,
	/* In slots, so that each queue's memory starts on a page, of up to 64 KiB. */
	SLOT_ALIGNMENT = 16,

	BUSY_POLL_MICROSECONDS = 20,
	BUSY_POLL_BUDGET = 64,
};

static uint32_t ring_for(uint32_t entries)
{
	uint32_t size = 1;

	while (size < entries)
		size *= 2;
	return size;
}

struct xsk_sizes xsk_choose_sizes(const struct xsk_demand *demand)
{
	const uint32_t rx_slots = MAX(RX_PACKETS * demand->slots_per_packet,
				      demand->queues == 1 ? SINGLE_QUEUE_RX_SLOTS : 0) +
				  MIN(demand->rx_ring, MAX_DRIVER_RING);
	const uint32_t tx_slots = MIN(MAX(demand->tx_ring, MIN_TX_SLOTS), XSK_MAX_TX_SLOTS);

	return (struct xsk_sizes){ .rx_slots = roundup(rx_slots, SLOT_ALIGNMENT),
				   .tx_slots = roundup(tx_slots, SLOT_ALIGNMENT),
				   .senders = demand->workers };
}

static size_t queue_size(uint32_t rx_slots, uint32_t tx_slots)
{
	return (size_t)rx_slots * XSK_CHUNK_SIZE + (size_t)tx_slots * XSK_TX_SLOT_SIZE;
}

struct xsk_layout xsk_layout(const struct xsk_sizes *sizes, uint32_t queue)
{
	const uint32_t senders_before = MIN(queue, sizes->senders);
	struct xsk_layout layout = {
		.offset = senders_before * queue_size(sizes->rx_slots, sizes->tx_slots) +
			  (queue - senders_before) * queue_size(sizes->rx_slots, IDLE_TX_SLOTS),
		.rx_slots = sizes->rx_slots,
		.tx_slots = queue < sizes->senders ? sizes->tx_slots : IDLE_TX_SLOTS,
	};

	layout.size = queue_size(layout.rx_slots, layout.tx_slots);
	layout.rx_ring = ring_for(layout.rx_slots);
	/* The kernel gives the fill ring's entries back late. */
	layout.fill_ring = 2 * layout.rx_ring;
	layout.tx_ring = ring_for(2 * layout.tx_slots);
	return layout;
}

static int close_on_error(int fd, int err)
{
	if (!err)
		return fd;
	close(fd);
	return err;
}

int xsk_create_memory(const struct xsk_sizes *sizes, uint32_t queues)
{
	const struct xsk_layout last = xsk_layout(sizes, queues - 1);
	int fd = memfd_create("xroce-frames", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)(last.offset + last.size)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return close_on_error(fd, -errno);
	return fd;
}

static int set_option(int fd, int level, int option, uint32_t value)
{
	return setsockopt(fd, level, option, &value, sizeof(value));
}

/* The kernel pins the pages, so the mapping is needed only for the call. */
static int register_memory(int fd, int memory, const struct xsk_layout *layout)
{
	void *area = mmap(NULL, layout->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory,
			  (off_t)layout->offset);
	/* Newer kernels read what older headers leave as padding. */
	union {
		char zeros[sizeof(struct xdp_umem_reg)];
		struct xdp_umem_reg fields;
	} region = {};
	int err = 0;

	if (area == MAP_FAILED)
		return -errno;
	region.fields.addr = (uintptr_t)area;
	region.fields.len = layout->size;
	region.fields.chunk_size = XSK_CHUNK_SIZE;
	if (setsockopt(fd, SOL_XDP, XDP_UMEM_REG, &region, sizeof(region)))
		err = -errno;
	munmap(area, layout->size);
	return err;
}

static int make_rings(int fd, const struct xsk_layout *layout)
{
	if (set_option(fd, SOL_XDP, XDP_UMEM_FILL_RING, layout->fill_ring) ||
	    set_option(fd, SOL_XDP, XDP_UMEM_COMPLETION_RING, layout->tx_ring) ||
	    set_option(fd, SOL_XDP, XDP_RX_RING, layout->rx_ring) ||
	    set_option(fd, SOL_XDP, XDP_TX_RING, layout->tx_ring))
		return -errno;
	return 0;
}

static int prefer_busy_polling(int fd)
{
	if (set_option(fd, SOL_SOCKET, SO_PREFER_BUSY_POLL, 1) ||
	    set_option(fd, SOL_SOCKET, SO_BUSY_POLL, BUSY_POLL_MICROSECONDS) ||
	    set_option(fd, SOL_SOCKET, SO_BUSY_POLL_BUDGET, BUSY_POLL_BUDGET))
		return -errno;
	return 0;
}

int xsk_create(int memory, const struct xsk_layout *layout, bool busy_poll)
{
	int fd = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	err = register_memory(fd, memory, layout);
	if (!err)
		err = make_rings(fd, layout);
	if (!err && busy_poll)
		err = prefer_busy_polling(fd);
	/* Where these two are refused, copy mode just needs more kicks. */
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, layout->tx_slots * XSK_TX_SLOT_SIZE);
	set_option(fd, SOL_XDP, XDP_MAX_TX_SKB_BUDGET, layout->tx_ring);
	return close_on_error(fd, err);
}

int xsk_bind(int fd, uint32_t ifindex, uint32_t queue, uint16_t flags)
{
	const struct sockaddr_xdp address = { .sxdp_family = AF_XDP,
					      .sxdp_flags = flags,
					      .sxdp_ifindex = ifindex,
					      .sxdp_queue_id = queue };

	return bind(fd, (const struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
}
