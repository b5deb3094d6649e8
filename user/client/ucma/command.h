/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The commands that librdmacm writes to an event channel. They go to the engine instead. */
#ifndef XROCE_CLIENT_UCMA_COMMAND_H
#define XROCE_CLIENT_UCMA_COMMAND_H

#include "client/ucma/channel.h"

/* As write(2) to the kernel's device. `fd` is one of the channel's descriptors. */
ssize_t ucma_write(struct cm_channel *channel, int fd, const void *bytes, size_t length);

#endif
