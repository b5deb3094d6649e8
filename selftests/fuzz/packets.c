// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Packets into live QPs, with their checksums repaired. */
#include "fuzz/common/fixture.h"

static void play_raw_frame(void)
{
	uint32_t length = ETHERNET_LENGTH + IPV4_LENGTH + take_byte();
	uint8_t frame[MAX_FRAME];

	take_bytes(frame, length);
	play_frame(fixture.peer->node, frame, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const plays[])(void) = { play_packet, play_packet,   play_packet,
					       play_send,   play_time,	   play_receive,
					       play_time,   play_raw_frame };

	fixture_start(data, size);
	while (input_left())
		take_from(plays)();
	play_time();
	check_equal(fixture.read_only->buffer->written, 0);
	fixture_end();
	return 0;
}
