/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Keeps the last word of a write last, on a CPU that may reorder stores. Placement makes that word
 * a local piece of its own, but one process_vm_writev copies piece after piece with no barrier. It
 * does unpin one remote range before it pins the next, and that is a full barrier.
 */
#ifndef XROCE_TRANSPORT_PAYLOAD_STORE_ORDER_H
#define XROCE_TRANSPORT_PAYLOAD_STORE_ORDER_H

#include "objects/host.h"

#ifdef __x86_64__
#define CPU_REORDERS_STORES false
#else
#define CPU_REORDERS_STORES true
#endif

/*
 * Copies the remote ranges to `split`, so that one starts with each local piece of a word or less.
 * Returns how many there are, which is at most the number of pieces and ranges together.
 */
unsigned int split_before_words(const struct transfer *transfer, struct iovec *split);

#endif
