// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The parser and the ICRC, against frames with the field values that ConnectX cards use and xroce
 * does not. They are laid out and sealed here, from the specification, with no code of user/wire.
 */
#include "support/frames.h"
#include "support/suite.h"
#include "wire/icrc.h"

enum {
	IP = 14,
	UDP = IP + 20,
	BTH = UDP + 8,
	MIN_ETHERNET_FRAME = 60,
	MIG_REQ = 0x40, /* In byte 1 of the BTH. */
	BECN = 0x40,	/* In byte 4 of the BTH, whose low six bits are reserved. */
	QPN = 0x118,
};

struct habits {
	uint16_t source_port;
	uint16_t ip_id;
	uint8_t tos;
	uint8_t bth_byte_1;
	uint8_t bth_byte_4;
	uint8_t trailer; /* Bytes of Ethernet padding after the IP packet. */
};

static const struct habits habits[] = {
	{ .source_port = 0xcd04, .ip_id = 0x0f70, .tos = ECN_CAPABLE, .bth_byte_1 = MIG_REQ },
	{ .source_port = 0, .ip_id = 0xffff, .tos = 48 << 2 | ECN_CAPABLE, .bth_byte_4 = BECN },
	{ .source_port = 69, .ip_id = 0, .tos = ECN_CONGESTED, .bth_byte_4 = 0x3f, .trailer = 6 },
};

static void store(uint8_t *to, size_t size, uint64_t value)
{
	for (; size--; value >>= 8)
		to[size] = (uint8_t)value;
}

/* CRC-32 of eight bytes of ones, and then the packet with its variant fields set to ones. */
static uint32_t reference_icrc(const uint8_t *frame, size_t end)
{
	static const size_t variant[] = { IP + 1,  IP + 8,  IP + 10, IP + 11,
					  UDP + 6, UDP + 7, BTH + 4 };
	uint8_t masked[MAX_FRAME];
	uint32_t crc = UINT32_MAX;

	memcpy(masked, frame, end);
	memset(masked + IP - 8, 0xff, 8);
	for (size_t i = 0; i < ARRAY_SIZE(variant); i++)
		masked[variant[i]] = 0xff;
	for (size_t at = IP - 8; at < end; at++) {
		crc ^= masked[at];
		for (int bit = 0; bit < 8; bit++)
			crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
	}
	return ~crc;
}

static void store_ipv4(uint8_t *ip, const struct habits *card, size_t length)
{
	uint32_t sum = 0;

	ip[0] = 0x45;
	ip[1] = card->tos;
	store(ip + 2, 2, length);
	store(ip + 4, 2, card->ip_id);
	store(ip + 6, 4, 0x40004011);	       /* Don't fragment, TTL 64, UDP. */
	store(ip + 12, 8, 0xc0000201c0000202); /* From 192.0.2.1 to 192.0.2.2. */
	for (size_t at = 0; at < 20; at += 2)
		sum += ip[at] << 8 | ip[at + 1];
	store(ip + 10, 2, ~(sum % 0xffff));
}

/* Builds a frame in which `body` follows the BTH, and returns what the parser makes of it. */
static struct packet parse(const struct habits *card, uint8_t opcode, uint32_t ack_and_psn,
			   const uint8_t *body, size_t size)
{
	const size_t icrc_at = BTH + 12 + size, end = icrc_at + 4;
	const size_t padded = end + card->trailer;
	const size_t length = padded < MIN_ETHERNET_FRAME ? MIN_ETHERNET_FRAME : padded;
	uint8_t *frame = world_alloc(length);
	struct packet packet;
	uint32_t icrc;

	store(frame + 12, 2, 0x0800);
	store_ipv4(frame + IP, card, end - IP);
	store(frame + UDP, 2, card->source_port);
	store(frame + UDP + 2, 2, 4791);
	store(frame + UDP + 4, 2, end - UDP); /* The UDP checksum stays 0. */
	frame[BTH] = opcode;
	frame[BTH + 1] = card->bth_byte_1;
	store(frame + BTH + 2, 2, 0xffff);
	frame[BTH + 4] = card->bth_byte_4;
	store(frame + BTH + 5, 3, QPN);
	store(frame + BTH + 8, 4, ack_and_psn);
	memcpy(frame + BTH + 12, body, size);
	icrc = reference_icrc(frame, icrc_at);
	store(frame + icrc_at, 4, __builtin_bswap32(icrc));

	check(frame_parse(&packet, frame, length));
	check(icrc_valid(packet_ip(&packet), packet_ip_length(&packet)));
	check_equal(packet.envelope.source_port, card->source_port);
	check_equal(packet.envelope.traffic_class, card->tos);
	check_equal(packet.headers.opcode, opcode);
	check_equal(packet.headers.dest_qpn, QPN);

	/* The ICRC covers the IP id. */
	frame[IP + 5] ^= 1;
	check(!icrc_valid(packet_ip(&packet), packet_ip_length(&packet)));
	return packet;
}

WorldTest(card_frames, a_write_is_understood)
{
	uint8_t body[16 + 64];

	store(body, 8, 0x615eb7c6b000);
	store(body + 8, 4, 0x214);
	store(body + 12, 4, 64);
	pattern_fill(body + 16, 64, 0);
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++) {
		const struct packet write =
			parse(&habits[i], 0x0a, 1U << 31 | FIRST_PSN, body, sizeof(body));

		check(write.headers.ack_request && write.headers.psn == FIRST_PSN);
		check(write.headers.va == 0x615eb7c6b000 && write.headers.rkey == 0x214);
		check(write.headers.dma_length == 64 && write.length == 64);
		check(pattern_holds(write.payload, 64, 0));
	}
}

WorldTest(card_frames, an_ack_with_any_credit_code_is_understood)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++) {
		for (uint8_t credits = 0; credits < 32; credits++) {
			const uint8_t aeth[] = { credits, 0, 0, 3 };
			const struct packet ack =
				parse(&habits[i], 0x11, FIRST_PSN, aeth, sizeof(aeth));

			check(ack.headers.syndrome == credits && ack.headers.msn == 3);
			check_equal(ack.length, 0);
		}
	}
}

WorldTest(card_frames, a_congestion_notification_is_understood)
{
	static const uint8_t reserved[16];

	for (size_t i = 0; i < ARRAY_SIZE(habits); i++) {
		const struct packet cnp = parse(&habits[i], 0x81, 0, reserved, sizeof(reserved));

		check(cnp.traits & IS_CNP && cnp.length == sizeof(reserved));
	}
}

/* At 58 bytes it is the one RoCE frame that Ethernet has to pad. */
WorldTest(card_frames, an_empty_send_has_no_payload_despite_its_padding)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		check_equal(parse(&habits[i], 0x04, FIRST_PSN, (const uint8_t *)"", 0).length, 0);
}
