// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The XDP program, run by the kernel, against the engine's parser. The program must take every
 * packet that the parser does, and take none that the parser refuses for a field that both read.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_ether.h>
#include <stdlib.h>

#include <xroce/maps.h>

#include "fuzz/common/input.h"
#include "support/frames.h"
#include "support/world.h"
#include "wire/bytes.h"

enum {
	LONGEST = 256
};

static struct bpf_object *object;

static void load(void)
{
	const char *path = getenv("XROCE_BPF_OBJECT");

	check_that(path, "set XROCE_BPF_OBJECT to the path of xroce.bpf.o");
	object = bpf_object__open(path);
	check_that(object && !bpf_object__load(object), "%s cannot be loaded; that needs root",
		   path);
}

static struct xr_xdp_counters read_counters(void)
{
	struct xr_xdp_value value;
	const uint32_t first = 0;

	check(!bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, "xroce_xdp"), &first,
				   &value));
	return value.counters;
}

#define ADD_CHANGE(name, help) verdicts += after.name - before.name;

/* No socket is bound here, so a packet that the program accepts counts as pass_no_engine. */
static bool takes_for_roce(const char *name, const uint8_t *frame, uint32_t length)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(object, name);
	struct xr_xdp_counters before = read_counters(), after;
	uint8_t out[LONGEST];
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .data_in = frame,
					 .data_size_in = length,
					 .data_out = out,
					 .data_size_out = sizeof(out) };
	uint64_t verdicts = 0;

	check(!bpf_prog_test_run_opts(bpf_program__fd(program), &run));
	check(run.retval == XDP_PASS && run.data_size_out == length && !memcmp(out, frame, length));
	after = read_counters();
	XR_XDP_COUNTERS(ADD_CHANGE)
	check_equal(verdicts, 1);
	return after.pass_no_engine != before.pass_no_engine;
}

/* Repairs the fields that only the parser reads: lengths, the checksum, mapped addresses and the
 * BTH.
 */
static uint32_t repair(uint8_t *frame)
{
	const uint16_t udp_length = UDP_LENGTH + BTH_LENGTH + ICRC_LENGTH;
	bool tagged = get16(frame + ETHERNET_LENGTH - 2) == ETH_P_8021Q;
	uint8_t *ip = frame + ETHERNET_LENGTH + (tagged ? VLAN_LENGTH : 0);
	uint8_t *udp = ip + (header_is_ipv4(ip) ? IPV4_LENGTH : IPV6_LENGTH);

	if (header_is_ipv4(ip)) {
		put16(ip + 2, IPV4_LENGTH + udp_length);
		put16(ip + 10, 0);
		put16(ip + 10, ~ipv4_sum(ip));
	} else {
		put16(ip + 4, udp_length);
		ip[8] = ip[24] = 0xfd;
	}
	put16(udp + 4, udp_length);
	put16(udp + UDP_LENGTH, OP_SEND_ONLY << 8);
	return (uint32_t)(udp - frame) + udp_length;
}

static void compare(uint8_t *frame, uint32_t length)
{
	bool taken = takes_for_roce("xroce", frame, length);
	struct packet packet;

	check(takes_for_roce("xroce_frags", frame, length) == taken);
	check_that(taken || !frame_parse(&packet, frame, length), "the program passes RoCE by");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint32_t length = max(ETHERNET_LENGTH, min(size, LONGEST)), repaired_length;
	uint8_t frame[LONGEST] = { 0 }, repaired[LONGEST];
	struct packet packet;

	if (!object)
		load();
	input_start(data, size);
	take_bytes(frame, length);
	memcpy(repaired, frame, sizeof(repaired));
	repaired_length = repair(repaired);
	compare(frame, length);
	compare(repaired, repaired_length);
	if (takes_for_roce("xroce", frame, length))
		check_that(frame_parse(&packet, repaired, repaired_length),
			   "the program takes what is not RoCE");
	return 0;
}
