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

/* The kernel pins every slot. A port takes 18 to 22 MiB up to 16 queues, then 1.25 MiB a queue. */
enum {
	MIN_RX_SLOTS = 128,
	MIN_TX_SLOTS = 32,

	SEND_BUFFER_SIZE = XSK_MAX_TX_SLOTS * XSK_SLOT_SIZE,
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

struct xsk_layout xsk_layout(uint32_t queues, uint32_t queue)
{
	/* With one worker the first queue does all the sending, so it always has a full share. */
	const uint32_t later_tx_slots = MAX(XSK_MAX_TX_SLOTS / queues, MIN_TX_SLOTS);
	struct xsk_layout layout = { .rx_slots = MAX(XSK_MAX_RX_SLOTS / queues, MIN_RX_SLOTS),
				     .tx_slots = queue ? later_tx_slots : XSK_MAX_TX_SLOTS };

	if (queue)
		layout.offset =
			(size_t)XSK_SLOT_SIZE *
			(queue * layout.rx_slots + XSK_MAX_TX_SLOTS + (queue - 1) * later_tx_slots);
	layout.size = (size_t)XSK_SLOT_SIZE * (layout.rx_slots + layout.tx_slots);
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

int xsk_create_memory(uint32_t queues)
{
	const struct xsk_layout last = xsk_layout(queues, queues - 1);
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
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, SEND_BUFFER_SIZE);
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
