# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# The whole way of a new user, on QEMU's NICs: attach, serve, run, read the counters, detach.

options '*' guest_only first_netns alone

# take_nic HOST NIC: a NIC comes back to the first namespace a moment after the last test's end.
take_nic() {
	within 10 test -e "/sys/class/net/$2"
	add_hosts "$1"
	configure here "link set $2 netns $1"
	[[ $2 == nic2 ]] || on "$1" ethtool -L "$2" combined 4
	bring_up "$1" "$2"
}

# dumped MAP COUNTER: nic1's, from the command that the manual gives.
dumped() {
	bpftool map dump name "$1" |
		jq -e ".. | objects | select(.owner.interface? == \"nic1\") | .counters.$2"
}

# The driver counts packets by queue only for native XDP.
busy_queues() {
	on b ethtool -S nic1 |
		awk '$1 ~ /^rx(_queue_)?[0-9]+_xdp_packets:/ && $2 > 20 { busy++ } END { print busy + 0 }'
}

# attach_and_serve ATTACH_MODE XDP_MODE
attach_and_serve() {
	[[ -d /sys/bus/virtio/drivers/virtio_net ]] || lacking "a kernel with CONFIG_VIRTIO_NET"
	take_nic a nic0
	take_nic b nic1
	attach_xdp b nic1 "$1"
	on a ping -q -c 1 -w 20 "${IPV4[b]}"
	start_engine a nic0
	start_engine b nic1
	expect_equal "$(link_field b 'adopted, .xdp_mode, .queues' | xargs)" "true $2 4"

	pingpong ibv_rc_pingpong -g "$GID_IPV4" -c -n 50
	expect_equal "$(dumped xroce_port rdma_recvs)" 50
	# Each connection's first packets go to a queue by their UDP source port, and so they spread.
	run_exchange 'rc/*|ud/*'
	expect_number "$(dumped xroce_xdp redirected)" -gt 1000
	expect_equal "$(dumped xroce_xdp pass_no_engine)" 0
	expect_number "$(dumped xroce_driver objects_created)" -gt 0
	[[ $2 != native ]] || expect_number "$(busy_queues)" -gt 1 "the number of busy receive queues"

	stop_engine b
	not has_no_xdp b nic1
	configure b "link set nic1 $1 off"
	has_no_xdp b nic1
	on a ping -q -c 1 -w 20 "${IPV4[b]}"
	stop_engine a
}
add_test native attach_and_serve xdp native
add_test generic attach_and_serve xdpgeneric generic

# With no flag, on a driver that has no native XDP, against four workers on virtio's four queues.
test_e1000e() {
	[[ -d /sys/bus/pci/drivers/e1000e ]] || lacking "a kernel with CONFIG_E1000E"
	take_nic a nic0
	take_nic b nic2
	within 20 link_is_up b nic2
	start_engine a --workers 4 nic0
	start_engine b nic2
	expect_match "$(output engine-b)" 'generic XDP \(the driver has no native XDP'
	perftest ib_write_bw 100 -x "$GID_IPV4" -u 18
	perftest ib_read_bw 100 -x "$GID_IPV4" -u 18
	expect_counter b redirected -gt 6400
	stop_engine a
	stop_engine b
}
