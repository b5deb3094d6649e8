// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/payload/store_order.h"

unsigned int split_before_words(const struct transfer *transfer, struct iovec *split)
{
	const struct iovec *piece = transfer->local, *end = piece + transfer->local_count;
	size_t piece_start = 0, range_start = 0;
	unsigned int count = 0;

	for (unsigned int i = 0; i < transfer->remote_count; i++) {
		struct iovec rest = transfer->remote[i];
		const size_t range_end = range_start + rest.iov_len;

		for (; piece < end && piece_start < range_end; piece_start += piece++->iov_len) {
			const size_t before = piece_start - range_start;

			if (!before || piece->iov_len > sizeof(uint64_t))
				continue;
			split[count++] = (struct iovec){ rest.iov_base, before };
			rest = (struct iovec){ (char *)rest.iov_base + before,
					       rest.iov_len - before };
			range_start = piece_start;
		}
		split[count++] = rest;
		range_start = range_end;
	}
	return count;
}
