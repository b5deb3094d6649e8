/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An Ethernet speed as InfiniBand lanes, which is how ibv_query_port and sysfs both report it. */
#ifndef XROCE_LINK_RATE_H
#define XROCE_LINK_RATE_H

#include <stdint.h>

#define XR_UNKNOWN_SPEED_MBPS 10000

struct xr_link_rate {
	uint32_t up_to_mbps;
	uint8_t width; /* As ibv_port_attr's active_width and active_speed. */
	uint8_t speed;
	const char *text; /* As the port's file `rate`. */
};

/* The slowest rate that reaches `mbps`. 0 stands for an unknown speed. */
static inline const struct xr_link_rate *xr_link_rate(uint32_t mbps)
{
	static const struct xr_link_rate rates[] = {
		{ 2500, 1, 1, "2.5 Gb/sec (1X SDR)" },
		{ 5000, 1, 2, "5 Gb/sec (1X DDR)" },
		{ 10000, 1, 4, "10 Gb/sec (1X QDR)" },
		{ 20000, 2, 2, "20 Gb/sec (4X DDR)" },
		{ 25000, 1, 32, "25 Gb/sec (1X EDR)" },
		{ 40000, 2, 4, "40 Gb/sec (4X QDR)" },
		{ 50000, 1, 64, "50 Gb/sec (1X HDR)" },
		{ 100000, 2, 32, "100 Gb/sec (4X EDR)" },
		{ 200000, 2, 64, "200 Gb/sec (4X HDR)" },
		{ UINT32_MAX, 2, 128, "400 Gb/sec (4X NDR)" },
	};
	const struct xr_link_rate *rate = rates;

	while (rate->up_to_mbps < (mbps ?: XR_UNKNOWN_SPEED_MBPS))
		rate++;
	return rate;
}

#endif
