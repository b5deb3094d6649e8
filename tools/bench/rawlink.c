// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What a link carries through bare AF_XDP, with no protocol, checksum or second process: the
 * ceiling for xroce. It takes every frame on queue 0, so use it only on a test link.
 *
 *   rawlink IFACE sink SECONDS          prints "<Mpps> <Gb/s>" of what arrived
 *   rawlink IFACE source SECONDS BYTES  sends frames of BYTES, on the link's other end
 *   rawlink IFACE echo SECONDS
 *   rawlink IFACE ping SECONDS          prints half the mean round trip in microseconds
 */
#include <bpf/bpf.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <xdp/xsk.h>

enum {
	FRAME = 4096,
	RING = 2048,
	BATCH = 32,
	USE_SG = 1 << 4,
	CONTINUES = 1
};

static struct xsk_ring_prod fill, tx;
static struct xsk_ring_cons done, rx;
static int sock;

static void need(bool ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

static void steer_everything_to(struct xsk_socket *xsk, const char *iface)
{
	int map = bpf_map_create(BPF_MAP_TYPE_XSKMAP, "rawlink", 4, 4, 1, NULL);
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW, 1, BPF_PSEUDO_MAP_FD, 0, map },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, 2, 0, 0, 0 },
		{ BPF_ALU64 | BPF_MOV, 3, 0, 0, XDP_PASS },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_redirect_map },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .prog_flags = BPF_F_XDP_HAS_FRAGS,
		    .expected_attach_type = BPF_XDP);
	int prog = bpf_prog_load(BPF_PROG_TYPE_XDP, "rawlink", "GPL", code,
				 sizeof(code) / sizeof(*code), &opts);

	need(prog >= 0 && !xsk_socket__update_xskmap(xsk, map), "load");
	need(bpf_link_create(prog, if_nametoindex(iface), BPF_XDP, NULL) >= 0, "attach");
}

static void open_link(const char *iface)
{
	size_t size = 2 * RING * FRAME;
	char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct xsk_umem_config frames = { 2 * RING, RING, FRAME, 0, 0 };
	struct xsk_socket_config rings = {
		RING, RING, { XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD }, 0, XDP_COPY | USE_SG
	};
	struct xsk_umem *umem;
	struct xsk_socket *xsk;
	unsigned int at;

	memset(area, 0x02, size);
	need(!xsk_umem__create(&umem, area, size, &fill, &done, &frames), "umem");
	need(!xsk_socket__create(&xsk, iface, 0, umem, &rx, &tx, &rings), "socket");
	sock = xsk_socket__fd(xsk);
	need(xsk_ring_prod__reserve(&fill, RING, &at) == RING, "fill");
	for (unsigned int i = 0; i < RING; i++)
		*xsk_ring_prod__fill_addr(&fill, at + i) = (__u64)i * FRAME;
	xsk_ring_prod__submit(&fill, RING);
	steer_everything_to(xsk, iface);
}

static void transmit(unsigned int count, unsigned int bytes)
{
	unsigned int parts = bytes > FRAME ? 2 : 1, at;

	xsk_ring_cons__release(&done, xsk_ring_cons__peek(&done, RING, &at));
	if (xsk_ring_prod__reserve(&tx, count * parts, &at)) {
		for (unsigned int i = 0; i < count * parts; i++)
			*xsk_ring_prod__tx_desc(&tx, at + i) =
				(struct xdp_desc){ (__u64)(RING + (at + i) % RING) * FRAME,
						   bytes / parts,
						   parts == 2 && i % 2 == 0 ? CONTINUES : 0 };
		xsk_ring_prod__submit(&tx, count * parts);
	}
	sendto(sock, NULL, 0, MSG_DONTWAIT, NULL, 0);
}

static unsigned int receive(double *bytes)
{
	unsigned int at, back, packets = 0, n = xsk_ring_cons__peek(&rx, 2 * BATCH, &at);

	need(xsk_ring_prod__reserve(&fill, n, &back) == n, "refill");
	for (unsigned int i = 0; i < n; i++) {
		const struct xdp_desc *d = xsk_ring_cons__rx_desc(&rx, at + i);

		*bytes += d->len;
		if (!(d->options & CONTINUES))
			packets++;
		*xsk_ring_prod__fill_addr(&fill, back + i) = d->addr & ~(__u64)(FRAME - 1);
	}
	xsk_ring_prod__submit(&fill, n);
	xsk_ring_cons__release(&rx, n);
	return packets;
}

int main(int argc, char **argv)
{
	if (argc < 4 || (!strcmp(argv[2], "source") && argc < 5)) {
		fputs("usage: rawlink IFACE sink|source|echo|ping SECONDS [BYTES]\n", stderr);
		return 2;
	}
	bool source = !strcmp(argv[2], "source"), sink = !strcmp(argv[2], "sink"),
	     ping = !strcmp(argv[2], "ping");
	double packets = 0, bytes = 0, first = 0, last = 0, t, end;

	open_link(argv[1]);
	if (ping)
		transmit(1, 64);
	end = now() + strtod(argv[3], NULL);
	while ((t = now()) < end) {
		if (source) {
			transmit(BATCH, strtol(argv[4], NULL, 10));
			continue;
		}
		unsigned int n = receive(&bytes);

		if (!n)
			continue;
		packets += n;
		first = first ? first : t;
		last = t;
		if (!sink)
			transmit(1, 64);
	}
	if (sink)
		printf("%.4f %.3f\n", packets / (last - first) / 1e6,
		       bytes * 8 / (last - first) / 1e9);
	if (ping)
		printf("%.2f\n", (last - first) / packets / 2 * 1e6);
	return 0;
}
