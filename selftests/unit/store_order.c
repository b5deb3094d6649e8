// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The remote ranges that keep a write's last word last. */
#include "transport/payload/store_order.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
	TOTAL = 200,
	ROUNDS = 2000,
};

/* Cuts TOTAL bytes into parts. Part N starts N bytes further on, so that no two touch. */
static unsigned int cut_at_random(char *memory, struct iovec *parts, unsigned int *seed)
{
	unsigned int count = 0;

	for (size_t at = 0; at < TOTAL; at += parts[count++].iov_len) {
		const size_t length = 1 + rand_r(seed) % (rand_r(seed) % 2 ? 9 : 90);

		parts[count] = (struct iovec){ memory + at + count,
					       length < TOTAL - at ? length : TOTAL - at };
	}
	return count;
}

/* Gives each byte's address, and whether a part starts with it. */
static void lay_out(const struct iovec *parts, unsigned int count, char **addresses, bool *starts)
{
	size_t at = 0;

	for (unsigned int i = 0; i < count; i++) {
		cr_assert(parts[i].iov_len && at + parts[i].iov_len <= TOTAL);
		for (size_t j = 0; j < parts[i].iov_len; j++, at++) {
			addresses[at] = (char *)parts[i].iov_base + j;
			starts[at] = !j;
		}
	}
	cr_assert(at == TOTAL);
}

Test(store_order, a_range_starts_at_each_word_and_nowhere_else_anew)
{
	static char memory[2 * TOTAL];
	unsigned int seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct iovec local[TOTAL], remote[TOTAL], split[2 * TOTAL];
		struct transfer transfer = { .local = local, .remote = remote };
		char *addresses[TOTAL], *split_addresses[TOTAL];
		bool starts[TOTAL], split_starts[TOTAL];
		size_t at = 0;

		transfer.local_count = cut_at_random(memory, local, &seed);
		transfer.remote_count = cut_at_random(memory, remote, &seed);
		lay_out(remote, transfer.remote_count, addresses, starts);
		lay_out(split, split_before_words(&transfer, split), split_addresses, split_starts);
		for (unsigned int i = 0; i < transfer.local_count; at += local[i++].iov_len)
			starts[at] |= local[i].iov_len <= sizeof(uint64_t);
		cr_assert_arr_eq(split_addresses, addresses, sizeof(addresses), "round %d", round);
		cr_assert_arr_eq(split_starts, starts, sizeof(starts), "round %d", round);
	}
}
