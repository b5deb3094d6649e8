// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Management datagrams from a stranger, to ids in every state. */
#include "fuzz/common/cm_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const plays[])(void) = { play_cm_datagram, play_cm_datagram, play_cm_datagram,
					       play_cm_datagram, play_cm_event,	   play_cm_event,
					       play_cm_time,	 play_cm_command };

	cm_fixture_start(data, size);
	while (input_left())
		take_from(plays)();
	cm_fixture_end();
	return 0;
}
