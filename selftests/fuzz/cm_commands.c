// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Any rdma_cm commands, while devices change and allocations fail. */
#include "fuzz/common/cm_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const plays[])(void) = { play_cm_command, play_cm_command, play_cm_command,
					       play_cm_command, play_cm_event,	 play_cm_time,
					       play_cm_mishap,	play_cm_datagram };

	cm_fixture_start(data, size);
	while (input_left())
		take_from(plays)();
	cm_fixture_end();
	return 0;
}
