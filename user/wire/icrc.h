/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The invariant CRC that ends each packet. The functions take the IP header and the length up to
 * the ICRC's end. They borrow the 8 bytes before the header, and change only what they say.
 */
#ifndef XROCE_WIRE_ICRC_H
#define XROCE_WIRE_ICRC_H

#include "wire/packet.h"

/* Over IPv6 this sets the UDP checksum too, which may not be 0 there. */
void icrc_seal(uint8_t *ip, uint32_t length);
/* Sets the ICRC alone, for a packet that will leave with this IPv4 id in place of its own. */
void icrc_seal_for_id(uint8_t *ip, uint32_t length, uint16_t id);
bool icrc_valid(uint8_t *ip, uint32_t length);

/* What icrc_check_payload() has worked out before. All zero to begin with. */
struct icrc_solver {
	struct udp_datagram latest;
	struct header_template headers;	     /* Of that one. */
	uint32_t factors[MAX_FRAME / 4 + 1]; /* For each length, in words. */
};

/*
 * Sets udp->bad_icrc for a payload that came from a socket, without its headers. It borrows the
 * MAX_ENVELOPE bytes before the payload.
 *
 * A socket shows neither the IPv4 id nor the DF flag, which the ICRC covers. The envelope has a
 * guess at them. If that is wrong, they are solved for and put there, which leaves 15 bits of
 * check.
 */
void icrc_check_payload(struct udp_datagram *udp, uint8_t *payload, struct icrc_solver *solver);

#endif
