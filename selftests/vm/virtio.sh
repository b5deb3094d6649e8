# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# The whole way of a new user, on QEMU's NICs: attach, serve, run, read the counters, detach.
#
# Each NIC is as it booted, unless a test says otherwise. Host b has nic1, which gets zero-copy
# where the kernel's driver has it.

# shellcheck source=selftests/vm/nics.bash
source "$TOP/selftests/vm/nics.bash"

options '*' guest_only first_netns alone timeout=120

# dumped MAP COUNTER: nic1's, from the command that the manual gives.
dumped() {
	bpftool map dump name "$1" |
		jq -e ".. | objects | select(.owner.interface? == \"nic1\") | .counters.$2"
}

# The driver counts packets by queue only for native XDP.
redirects_by_queue() {
	on b ethtool -S nic1 | awk '$1 ~ /^rx(_queue_)?[0-9]+_xdp_redirects:/ { print $2 }'
}

# expect_mode XDP_MODE: of b's port, which has a socket on each of the queues in use.
expect_mode() {
	local zero_copy=false

	[[ $1 != native ]] || ! has_zero_copy || zero_copy=true
	expect_equal "$(link_field b 'state, .xdp_mode, .zero_copy, .queues' | xargs)" \
		"ACTIVE $1 $zero_copy $(queues_in_use b nic1)"
}

expect_steady_ports() {
	expect_no_match "$(output engine-a; output engine-b)" 'the port is down|again:'
}

hosts_reach_each_other() {
	on a ping -q -c 1 -w 20 "${IPV4[b]}"
}

# attach_and_serve ATTACH_MODE XDP_MODE
attach_and_serve() {
	virtio_hosts
	attach_xdp b nic1 "$1"
	hosts_reach_each_other
	start_engine a nic0
	start_engine b nic1
	expect_equal "$(link_field b adopted)" true
	expect_mode "$2"

	pingpong ibv_rc_pingpong -g "$GID_IPV4" -c -n 50
	expect_equal "$(dumped xroce_port rdma_recvs)" 50
	perftest ib_write_bw 100 -x "$GID_IPV4" -u 18
	expect_number "$(dumped xroce_xdp redirected)" -gt 6400
	expect_equal "$(dumped xroce_xdp pass_no_engine)" 0
	expect_number "$(dumped xroce_driver objects_created)" -gt 0
	expect_steady_ports

	stop_engine b
	not has_no_xdp b nic1
	configure b "link set nic1 $1 off"
	has_no_xdp b nic1
	hosts_reach_each_other
	stop_engine a
}
add_test native attach_and_serve xdp native
add_test generic attach_and_serve xdpgeneric generic

# With no flag, and xroced's own program.
serve_both() {
	start_engine a nic0
	start_engine b nic1
	expect_mode native
}

# Each connection's packets go to a queue by their UDP source port, and so they spread.
every_scenario() {
	local before

	serve_both
	before=$(redirects_by_queue)
	# In Linux 6.12 virtio_net sets its multicast filter from a workqueue, after the join returns.
	run_exchange 'rc/*|error/*|uc/*|ud/*|multicast/*|srq/*' "${IPV4[b]}" -j
	run_exchange 'rc/mixed|ud/send' "${IPV6[b]}"
	# With 64 more connections, fewer than one run in a million leaves a queue idle by chance.
	pair ib_write_bw -F -x "$GID_IPV4" -q 64 -n 5 -s 8192 --noPeak
	expect_equal "$(paste <(echo "$before") <(redirects_by_queue) | awk '$2 > $1 + 20' | wc -l)" \
		"$(queues_in_use b nic1)" "the number of busy receive queues"
	expect_counter b pass_no_engine -eq 0
	expect_counter b drop_bad_icrc -eq 0
	expect_steady_ports
}

test_every_scenario() {
	virtio_hosts
	every_scenario
}

test_every_scenario_with_all_queues_in_use() {
	virtio_hosts
	on b ethtool -L nic1 combined 4
	every_scenario
}

# No filter can be put on the guest's wire, so a's engine loses packets both ways.
test_loss() {
	virtio_hosts
	serve_both
	start_server exchange -s 'rc/*' -l
	on a xroce run --fault drop=2% exchange -s 'rc/*' -l "${IPV4[b]}"
	finish server
	expect_counter a drop_injected -gt 20
	expect_counter b retransmitted_pkts -gt 0
	expect_steady_ports
}

start_stream() {
	local stream=(ib_write_bw -x "$GID_IPV4" -F -s 4096 -t 8 --run_infinitely -u 18)

	start_server "${stream[@]}"
	start_rdma client a "${stream[@]}" "${IPV4[b]}"
	stream_flows
}

stream_flows() {
	within 30 counter_is b rcvd_pkts -gt $(($(counter b rcvd_pkts) + 500))
	is_running client
}

# With zero-copy, the host's own packets arrive in the socket's memory too.
test_the_hosts_own_traffic() {
	virtio_hosts
	serve_both
	start_stream
	start echo b socket_echo
	await echo is_listening b 7471
	on a socket_echo "${IPV4[b]}"
	finish echo
	on b ping -q -c 2 -i 0.2 -s 20000 -w 20 "${IPV6[a]}"
	expect_counter b pass_not_roce -gt 500
	stream_flows
	expect_mode native
	expect_steady_ports
}

has_state() {
	[[ $(link_field b state) == "$1" ]]
}

test_restarts() {
	local signal

	virtio_hosts
	serve_both
	for signal in TERM KILL; do
		start_stream
		stop engine-b "$signal"
		kill "${PID[server]}" "${PID[client]}" 2>/dev/null || true
		finish server any
		finish client any
		within 10 has_no_xdp b nic1
		hosts_reach_each_other
		start_engine b nic1
		expect_mode native
	done
	pingpong ibv_rc_pingpong -g "$GID_IPV4" -c -n 20
	expect_steady_ports
}

# Detaching takes the driver's spare queues away from under their sockets.
test_the_link_and_the_program_come_and_go() {
	virtio_hosts
	attach_xdp b nic1
	serve_both
	configure b "link set nic1 down"
	within 10 has_state DOWN
	configure b "link set nic1 up"
	within 10 has_state ACTIVE
	pingpong ibv_rc_pingpong -g "$GID_IPV4" -c -n 20
	configure b "link set nic1 xdp off"
	within 10 has_state DOWN
	hosts_reach_each_other
	attach_xdp b nic1
	within 20 has_state ACTIVE
	expect_mode native
	pingpong ibv_rc_pingpong -g "$GID_IPV4" -c -n 20
	expect_equal "$(output engine-b | grep -c again:)" 1 "the number of restarts"
}

has_active_mtu() {
	[[ $(link_field "$1" 'state, .active_mtu' | xargs) == "ACTIVE $2" ]]
}

# virtio_net's zero-copy has no multi-buffer, so b's port is opened once more, in copy mode.
test_the_mtu_grows() {
	local restarts=0

	kernel_at_least 6 6 || skip "multi-buffer AF_XDP needs Linux 6.6"
	virtio_hosts
	serve_both
	[[ $(link_field b multi_buffer) == true ]] || restarts=1
	configure a "link set nic0 mtu 4200"
	configure b "link set nic1 mtu 4200"
	within 20 has_active_mtu a 4096
	within 20 has_active_mtu b 4096
	run_exchange rc/mixed "${IPV4[b]}" -m 4096
	expect_equal "$(output engine-b | sed -n /again:/p | wc -l)" "$restarts" "the number of restarts"
}

# Nothing can be sent on a spare queue, so it is of no use to a worker.
test_workers_do_not_count_on_spare_queues() {
	virtio_hosts
	attach_xdp b nic1
	expect_refusal "workers need as many queues, and it has $BOOT_QUEUES;" \
		on b xroced --xdp --workers $((BOOT_QUEUES + 1)) nic1
}

# With no flag, on a driver that has no native XDP, against four workers on virtio's four queues.
test_e1000e() {
	[[ -d /sys/bus/pci/drivers/e1000e ]] || lacking "a kernel with CONFIG_E1000E"
	take_nic a nic0
	take_nic b nic2
	on a ethtool -L nic0 combined 4
	within 20 link_is_up b nic2
	start_engine a --workers 4 nic0
	start_engine b nic2
	expect_equal "$(link_field a datapath)" xdp
	expect_match "$(output engine-b)" 'generic XDP \(the driver has no native XDP'
	perftest ib_write_bw 100 -x "$GID_IPV4" -u 18
	perftest ib_read_bw 100 -x "$GID_IPV4" -u 18
	expect_counter b redirected -gt 6400
	stop_engine a
	stop_engine b
}
