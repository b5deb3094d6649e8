/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* RoCEv2 addresses: an IPv6 address, or an IPv4 one mapped as ::ffff:a.b.c.d. */
#ifndef XROCE_WIRE_GID_H
#define XROCE_WIRE_GID_H

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	GID_IPV4_OFFSET = 12
};

struct gid {
	uint8_t raw[16];
};

static inline struct gid gid_from(const void *raw)
{
	struct gid gid;

	memcpy(gid.raw, raw, sizeof(gid.raw));
	return gid;
}

static inline struct gid gid_from_ipv4(const void *address)
{
	struct gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(gid.raw + GID_IPV4_OFFSET, address, 4);
	return gid;
}

static inline bool gid_equal(const struct gid *a, const struct gid *b)
{
	uint64_t left[2], right[2];

	/* Not memcmp, which compilers leave as a call where they take the code to be cold. */
	memcpy(left, a->raw, sizeof(left));
	memcpy(right, b->raw, sizeof(right));
	return left[0] == right[0] && left[1] == right[1];
}

static inline bool gid_is_ipv4(const struct gid *gid)
{
	static const uint8_t prefix[GID_IPV4_OFFSET] = { [10] = 0xff, [11] = 0xff };

	return !memcmp(gid->raw, prefix, sizeof(prefix));
}

static inline bool gid_is_multicast(const struct gid *gid)
{
	return gid_is_ipv4(gid) ? gid->raw[GID_IPV4_OFFSET] >> 4 == 0xe : gid->raw[0] == 0xff;
}

static inline bool gid_is_link_local(const struct gid *gid)
{
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

static inline bool gid_is_loopback(const struct gid *gid)
{
	static const struct gid ipv6 = { .raw = { [15] = 1 } };

	return gid_is_ipv4(gid) ? gid->raw[GID_IPV4_OFFSET] == 127 : gid_equal(gid, &ipv6);
}

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

/* For messages: `gid_text(gid).text` lives until the end of the full expression. */
static inline struct gid_text gid_text(const struct gid *gid)
{
	struct gid_text out = { "" };

	if (gid_is_ipv4(gid))
		inet_ntop(AF_INET, gid->raw + GID_IPV4_OFFSET, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, gid->raw, out.text, sizeof(out.text));
	return out;
}

#endif
