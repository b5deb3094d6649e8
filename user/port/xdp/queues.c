/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Maps into the engine the sockets and counters that the parent made. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "port/xdp/service.h"
#include "port/xdp/xsk_setup.h"

static void *map_value(int fd, size_t size)
{
	void *value = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return value == MAP_FAILED ? NULL : value;
}

static void unmap_value(const void *value, size_t size)
{
	if (value)
		munmap((void *)value, size);
}

static int map_values(struct port *port, const int *fds)
{
	port->xdp = map_value(fds[SERVICE_FD_XDP], sizeof(*port->xdp));
	if (port->xdp)
		port->counters = map_value(fds[SERVICE_FD_PORT], sizeof(*port->counters));
	if (port->counters)
		port->driver = map_value(fds[SERVICE_FD_DRIVER], sizeof(*port->driver));
	return port->driver ? 0 : -errno;
}

int port_map(struct port **mapped, const struct port_info *info, const int *fds)
{
	struct port *port = calloc(1, sizeof(*port));
	int err = port ? map_values(port, fds) : -ENOMEM;

	for (uint32_t queue = 0; queue < info->queues; queue++) {
		const struct xsk_layout layout = xsk_layout(info->queues, queue);
		const int fd = fds[SERVICE_FD_SOCKETS + queue];

		if (!err)
			err = xsk_map(fd, fds[SERVICE_FD_MEMORY], &layout, &port->sockets[queue]);
		if (err)
			close(fd);
	}
	for (int i = 0; i < SERVICE_FD_SOCKETS; i++)
		close(fds[i]);
	if (err) {
		port_unmap(port);
		return err;
	}
	port->info = *info;
	*mapped = port;
	return 0;
}

int port_start(struct port *port, const struct port_info *info, bool busy_poll)
{
	struct xr_map_owner owner = { .ifindex = info->ifindex, .layout_version = XR_MAPS_VERSION };

	port->info = *info;
	for (uint32_t queue = 0; queue < info->queues; queue++) {
		int err = xsk_start(port->sockets[queue], info->multi_buffer, busy_poll);

		if (err)
			return err;
	}
	memcpy(owner.interface, info->name, sizeof(owner.interface));
	((struct xr_xdp_value *)port->xdp)->owner = owner;
	*port->counters = (struct xr_port_value){ .owner = owner };
	*port->driver = (struct xr_driver_value){ .owner = owner };
	return 0;
}

void port_unmap(struct port *port)
{
	if (!port)
		return;
	for (int queue = 0; queue < XR_MAX_QUEUES && port->sockets[queue]; queue++)
		xsk_unmap(port->sockets[queue]);
	unmap_value(port->driver, sizeof(*port->driver));
	unmap_value(port->counters, sizeof(*port->counters));
	unmap_value(port->xdp, sizeof(*port->xdp));
	free(port);
}
