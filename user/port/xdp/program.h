/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The XDP program on one interface: attached by xroced, or adopted from 'ip link' or xdp-loader. */
#ifndef XROCE_PORT_XDP_PROGRAM_H
#define XROCE_PORT_XDP_PROGRAM_H

#include "netlink/rtnl.h"
#include "os/log.h"

enum program_map {
	MAP_XDP,
	MAP_PORT,
	MAP_DRIVER,
	MAP_ADDRESSES,
	MAP_SOCKETS,
	PROGRAM_MAPS,
};

struct program {
	uint32_t id;
	uint32_t ifindex;
	uint32_t dispatcher; /* The id of libxdp's dispatcher, if the program is under one. */
	int link;     /* Closing it detaches the program. -1 if it is attached in another way. */
	bool adopted; /* The user attached it, so it stays. */
	bool leave_dispatcher; /* When it is closed. */
	int maps[PROGRAM_MAPS];
	bool native;
	int native_error; /* Why the driver refused the program, if it was asked. */
};

/*
 * Adopts xroce's program if the link has it, attaches it if the link has none or has libxdp's
 * dispatcher, and refuses if it has another. It changes no map. -EBUSY means that another xroced,
 * perhaps a dying one, has it.
 */
int program_open(struct program *program, const struct rtnl_link *link, bool generic,
		 struct error_text *error);
void program_close(struct program *program);
bool program_is_attached(struct program *program, const struct rtnl_link *link);

/* These change the maps, so only the holder of the interface's queues may call them. */
int program_add_socket(const struct program *program, uint32_t queue, int fd);
int program_steer(const struct program *program, const struct xr_ip *ip);
void program_unsteer(const struct program *program, const struct xr_ip *ip);
void program_unsteer_all(const struct program *program);

#endif
