// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "port/xdp/embedded.h"

__asm__(".pushsection .rodata\n"
	".globl xdp_object, xdp_object_end\n"
	".balign 8\n"
	"xdp_object: .incbin \"xroce.bpf.o\"\n"
	"xdp_object_end:\n"
	".popsection");
