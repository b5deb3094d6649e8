/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The bytes of xroce.bpf.o, which xroced carries in itself. */
#ifndef XROCE_PORT_XDP_EMBEDDED_H
#define XROCE_PORT_XDP_EMBEDDED_H

extern const char xdp_object[], xdp_object_end[];

#endif
