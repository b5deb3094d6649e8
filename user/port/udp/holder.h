/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds out from /proc who has UDP port 4791, for the message that says that it is taken. */
#ifndef XROCE_PORT_UDP_HOLDER_H
#define XROCE_PORT_UDP_HOLDER_H

#include "wire/gid.h"

struct udp_holder_text {
	char text[160];
};

/* "by ...; ...": whose it is, as far as that can be known, and what to do. */
struct udp_holder_text udp_holder_describe(const struct gid *address);

#endif
