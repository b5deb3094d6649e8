/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The mock engine's packets: UDP to port 4791, with a payload that depends on the frame's length.
 */
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "netlink/ip.h"
#include "port/mock_engine.h"

enum {
	PAYLOAD_OFFSET = 64, /* Past the headers of either family. */
	BURST = 48,	     /* More than one sendto() takes, and not a divisor of a ring's size. */
	MAX_KICKS = 100000,
};

static uint8_t pattern(uint32_t length, uint32_t offset)
{
	return (length + offset) % 251;
}

/* The IP headers are valid, since a bridge may check them. */
static uint8_t *put_ipv4(uint8_t *at, uint32_t length, const struct xr_ip *destination)
{
	struct iphdr ip = {
		.version = 4, .ihl = 5, .tot_len = htons(length), .protocol = IPPROTO_UDP
	};
	uint16_t words[sizeof(ip) / 2];
	uint32_t sum = 0;

	memcpy(&ip.daddr, ip_data(destination), sizeof(ip.daddr));
	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < sizeof(ip) / 2; i++)
		sum += words[i];
	ip.check = ~(sum % UINT16_MAX);
	return mempcpy(at, &ip, sizeof(ip));
}

static uint8_t *put_ipv6(uint8_t *at, uint32_t length, const struct xr_ip *destination)
{
	struct ip6_hdr ip = { .ip6_flow = htonl(6 << 28),
			      .ip6_plen = htons(length - sizeof(ip)),
			      .ip6_nxt = IPPROTO_UDP };

	memcpy(&ip.ip6_dst, destination, sizeof(ip.ip6_dst));
	return mempcpy(at, &ip, sizeof(ip));
}

static void build(uint8_t *frame, uint32_t length, const struct xr_ip *destination)
{
	const bool ipv4 = ip_is_v4(destination);
	const struct ether_header ethernet = { .ether_dhost = { 0xff, 0xff, 0xff, 0xff, 0xff,
								0xff },
					       .ether_shost = { 2 },
					       .ether_type = htons(ipv4 ? ETH_P_IP : ETH_P_IPV6) };
	const struct udphdr udp = { .dest = htons(XR_ROCE_UDP_PORT) };
	uint8_t *at = mempcpy(frame, &ethernet, sizeof(ethernet));

	at = (ipv4 ? put_ipv4 : put_ipv6)(at, length - sizeof(ethernet), destination);
	at = mempcpy(at, &udp, sizeof(udp));
	for (uint32_t i = at - frame; i < length; i++)
		frame[i] = pattern(length, i);
}

static int flush(struct xsk *xsk)
{
	for (int i = 0; i < MAX_KICKS; i++)
		if (!xsk_kick(xsk))
			return 0;
	return -ETIMEDOUT;
}

/* send QUEUE DESTINATION COUNT LENGTH STEP: each frame is STEP bytes longer than the last. */
int do_send(struct mock_engine *self)
{
	struct xsk *xsk = self->port->sockets[next_number(self)];
	uint8_t *slots[BURST + 1], *again[BURST + 1];
	uint32_t lengths[BURST], left, length, step;
	struct xr_ip destination;
	int err = next_ip(self, &destination) ? 0 : -EINVAL;

	left = next_number(self);
	length = next_number(self);
	step = next_number(self);
	while (!err && left) {
		/* Reserving again after a kick, and more than is committed, must change nothing. */
		uint32_t count;

		xsk_kick(xsk);
		count = xsk_reserve(xsk, slots, BURST + 1);
		if (!count)
			return -ENOBUFS;
		xsk_kick(xsk);
		if (xsk_reserve(xsk, again, count) != count ||
		    memcmp(slots, again, count * sizeof(*slots)))
			return error_set(&self->error, -EPROTO, "the reserved slots changed");
		count = MIN(MIN(count, BURST), left);
		for (uint32_t i = 0; i < count; i++, length += step) {
			build(slots[i], length, &destination);
			lengths[i] = length;
		}
		xsk_commit(xsk, lengths, count);
		left -= count;
		err = flush(xsk);
	}
	return err;
}

/* frame HEX... */
int do_frame(struct mock_engine *self)
{
	struct xsk *xsk = self->port->sockets[0];
	uint32_t length = 0;
	uint8_t *slot;

	if (!xsk_reserve(xsk, &slot, 1))
		return -ENOBUFS;
	for (const char *word; *(word = next_word(self));)
		for (; word[0] && word[1]; word += 2)
			slot[length++] = strtoul((char[]){ word[0], word[1], 0 }, NULL, 16);
	xsk_commit(xsk, &length, 1);
	return flush(xsk);
}

static bool is_intact(const struct xsk_packet *packet)
{
	for (uint32_t i = PAYLOAD_OFFSET; i < packet->length; i++)
		if (packet->data[i] != pattern(packet->length, i))
			return false;
	return true;
}

/* receive QUEUE MILLISECONDS COUNT: prints the packets and bytes that came, intact. */
int do_receive(struct mock_engine *self)
{
	struct xsk *xsk = self->port->sockets[next_number(self)];
	struct pollfd readable = { .fd = xsk_fd(xsk), .events = POLLIN };
	const int timeout = (int)next_number(self);
	const unsigned int wanted = next_number(self);
	struct xsk_packet packets[2 * BURST];
	unsigned int total = 0, bytes = 0;

	while (poll(&readable, 1, total < wanted ? timeout : 0) > 0) {
		/* The first burst must outlive the second call. */
		unsigned int count = xsk_receive(xsk, packets, BURST);

		count += xsk_receive(xsk, packets + count, BURST);
		for (unsigned int i = 0; i < count; i++) {
			if (!is_intact(&packets[i]))
				return error_set(&self->error, -EBADMSG,
						 "a frame of %u bytes is damaged",
						 packets[i].length);
			bytes += packets[i].length;
		}
		total += count;
		if (count)
			xsk_release(xsk);
	}
	fprintf(self->out, "%u %u", total, bytes);
	return 0;
}

int do_stats(struct mock_engine *self)
{
	struct xsk_stats stats;
	int err = xsk_get_stats(self->port->sockets[0], &stats);

	if (!err)
		fprintf(self->out, "no_room %lu too_long %lu tx_dropped %lu", stats.rx_no_room,
			stats.rx_too_long, stats.tx_dropped);
	return err;
}
