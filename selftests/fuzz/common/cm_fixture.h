/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The CM fuzzers' starting state: two machines with programs, and a scripted peer. */
#ifndef XROCE_FUZZ_CM_FIXTURE_H
#define XROCE_FUZZ_CM_FIXTURE_H

#include "fuzz/common/input.h"
#include "support/cm_program.h"

/* The first machine listens on TEST_PORT in two port spaces, and has asked the peer to connect. */
void cm_fixture_start(const uint8_t *data, size_t size);
void cm_fixture_end(void);

/* Each of these performs one step, with parameters read from the fuzzer's input. */
void play_cm_command(void);
/* A program fetches an event, and does what usually follows. */
void play_cm_event(void);
void play_cm_datagram(void);
void play_cm_time(void);
void play_cm_mishap(void);

#endif
