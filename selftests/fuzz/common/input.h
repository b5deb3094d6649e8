/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A fuzzer's input, read as a program. Past its end it reads as zeroes. */
#ifndef XROCE_FUZZ_INPUT_H
#define XROCE_FUZZ_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void input_start(const uint8_t *data, size_t size);
bool input_left(void);
void take_bytes(void *into, size_t size);
uint8_t take_byte(void);
uint16_t take_short(void);

/* Keys, addresses and queue numbers cannot be guessed, so the input names them from a list. */
void input_learn(uint64_t value);
/* Returns a small number, a value given to input_learn(), one near such, or any value. */
uint64_t take_value(void);

#define take_from(array) ((array)[take_byte() % (sizeof(array) / sizeof((array)[0]))])

#endif
