// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "fuzz/common/input.h"

#include <string.h>

#include "base/numbers.h"

static struct {
	const uint8_t *at;
	size_t left;
	uint64_t known[64];
	unsigned int count;
} input;

void input_start(const uint8_t *data, size_t size)
{
	memset(&input, 0, sizeof(input));
	input.at = data;
	input.left = size;
	input_learn(UINT64_MAX);
}

bool input_left(void)
{
	return input.left;
}

void take_bytes(void *into, size_t size)
{
	size_t some = min(size, input.left);

	memset(into, 0, size);
	if (!some)
		return;
	memcpy(into, input.at, some);
	input.at += some;
	input.left -= some;
}

uint8_t take_byte(void)
{
	uint8_t byte;

	take_bytes(&byte, sizeof(byte));
	return byte;
}

uint16_t take_short(void)
{
	uint16_t low = take_byte();

	return low | take_byte() << 8;
}

void input_learn(uint64_t value)
{
	input.known[input.count++ % ARRAY_SIZE(input.known)] = value;
}

uint64_t take_value(void)
{
	uint8_t tag = take_byte(), low = tag % 64;
	uint64_t value = input.known[low % min(input.count, ARRAY_SIZE(input.known))];

	if (tag < 64)
		return low;
	if (tag < 128)
		return value;
	if (tag < 192)
		return value + (int16_t)take_short();
	if (low < 32)
		return low < 16 ? take_short() : UINT64_C(1) << take_byte() % 64;
	take_bytes(&value, sizeof(value));
	return value;
}
