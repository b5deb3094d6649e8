# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Packets through the XDP program and the AF_XDP sockets.

# shellcheck source=selftests/port/mock_engine.bash
source "$TOP/selftests/port/mock_engine.bash"

GENERIC=1 BUSY_POLL=4

# every_length MTU OPTIONS: frames of every length that fits arrive whole, in each family.
every_length() {
	local longest=$(($1 + 14)) first count

	kernel_at_least 6 6 || ((longest < 3000)) || longest=3000
	two_hosts "$1"
	serve a "$2"
	serve b "$2"
	for ((first = 74; first <= longest; first += count)); do
		count=$((longest - first < 500 ? longest - first + 1 : 500))
		tell a send 0 "${IPV4[b]}" $count $first 1
		tell a send 0 "${IPV6[b]}" $count $first 1
		expect_received b 0 $((2 * count)) $((count * (2 * first + count - 1)))
	done
	expect_answer b stats "no_room 0 too_long 0"
	expect_answer a stats "tx_dropped 0"
}
add_test native_1500 every_length 1500 0
add_test native_4200 every_length 4200 0
add_test native_longest every_length 7154 0
add_test generic_1500 every_length 1500 $GENERIC
add_test generic_4200 every_length 4200 $GENERIC
add_test busy_polling every_length 1500 $BUSY_POLL
options 'native_4200' guest
options 'generic_4200' guest

# backlog MTU LENGTH ROOM: that many packets wait unread, the next is counted, and slots come back.
backlog() {
	(($1 == 1500)) || kernel_at_least 6 6 || skip "multi-buffer needs Linux 6.6"
	two_hosts "$1"
	serve a
	serve b
	for round in 1 2 3; do
		tell a send 0 "${IPV4[b]}" $(($3 + 1)) "$2" 0
		within 5 answers b stats "no_room $round "
		expect_received b 0 "$3" $(($2 * $3))
	done
}
add_test small_backlog backlog 1500 100 2048
add_test jumbo_backlog backlog 4200 4170 1280

test_overlong_packets_are_counted_and_cost_no_slots() {
	kernel_at_least 6 6 || skip "multi-buffer needs Linux 6.6"
	two_hosts 9000
	serve b
	within 5 on a ping -c 1 -W 1 "${IPV4[b]}"
	for _ in 1 2; do
		on a bash -c "for _ in {1..600}; do dd if=/dev/zero bs=8000 count=1 status=none; done >/dev/udp/${IPV4[b]}/4791"
		expect_equal "$(ask b receive 0 0 0)" "0 0"
	done
	expect_answer b stats "no_room 0 too_long 1200"
}

test_each_queue_has_its_socket() {
	local queue

	two_hosts 1500 4
	serve a
	serve b
	for queue in 0 1 2 3; do
		tell a send $queue "${IPV4[b]}" 300 $((100 + queue)) 0
	done
	for queue in 0 1 2 3; do
		expect_received b $queue 300 $((300 * (100 + queue)))
	done
}
options each_queue_has_its_socket guest

test_memory_is_bounded() {
	local queues

	add_hosts a
	mock_engine a
	for queues in 1 3 16; do
		configure a "link add eth0 numrxqueues $queues numtxqueues $queues type veth peer name eth1"
		expect_answer a "open eth0" "$queues queue"
		expect_number "$(awk '/^RssShmem/ { print $2 }' "/proc/$(<a.pid)/status")" -lt $(((6 + 6 * queues) * 1024))
		tell a close
		configure a "link del eth0"
	done
}

test_a_peer_without_xdp_gets_the_packets() {
	local before

	two_hosts
	serve a
	before=$(on b cat /sys/class/net/eth0/statistics/rx_packets)
	tell a send 0 "${IPV4[b]}" 5000 100 0
	expect_number "$(on b cat /sys/class/net/eth0/statistics/rx_packets)" -ge $((before + 5000))
}

test_sending_survives_a_link_that_goes_down() {
	two_hosts
	serve a
	serve b
	configure b "link set eth0 down"
	tell a send 0 "${IPV4[b]}" 600 100 0
	expect_answer a stats "tx_dropped 600"
	configure a "link set eth0 down"
	expect_answer a "send 0 ${IPV4[b]} 600 100 0" ENOBUFS
	configure a "link set eth0 up"
	configure b "link set eth0 up"
	within 5 link_is_up a
	within 5 link_is_up b
	tell a send 0 "${IPV4[b]}" 1 100 0
	expect_received b 0 257 25700
}

test_the_mtu_can_grow_under_the_program() {
	kernel_at_least 6 6 || skip "multi-buffer needs Linux 6.6"
	two_hosts
	serve a
	serve b
	configure a "link set eth0 mtu 4200"
	configure b "link set eth0 mtu 4200"
	expect_answer b check healthy
	tell a send 0 "${IPV4[b]}" 10 4200 0
	expect_received b 0 10 42000
}

# expect_verdict COUNTER HEX...: the frame, after its MAC addresses, moves that counter.
expect_verdict() {
	local before

	before=$(verdict_count b "$1")
	tell a frame ffffffffffff 020000000001 "${@:2}"
	within 2 has_verdicts b "$1" $((before + 1))
}

test_each_verdict_is_counted() {
	local from=c0000201 to=c0000202 udp=c00012b700140000 bth=0400ffff0000000100000000
	local ip=450000280000400040110000 ipv6=6000000000141140 net=20010db80000000000000000000000

	# With no addresses, the kernels send nothing of their own.
	add_hosts a b
	configure a "link add eth0 type veth peer name eth0 netns b" "link set eth0 addrgenmode none" \
		"link set eth0 up"
	configure b "link set eth0 addrgenmode none" "link set eth0 up"
	serve a
	attach b
	expect_verdict pass_no_engine 0800 $ip $from $to $udp $bth
	serve b
	expect_verdict redirected 0800 $ip $from $to $udp $bth
	expect_verdict redirected 8100 0005 0800 $ip $from $to $udp $bth
	expect_verdict redirected 86dd $ipv6 ${net}01 ${net}02 $udp $bth
	expect_verdict pass_other_address 0800 $ip $from c0000209 $udp $bth
	expect_verdict pass_other_address 86dd $ipv6 ${net}01 ${net}09 $udp $bth
	expect_verdict pass_not_ip 88b5 $ip $from $to $udp $bth
	expect_verdict pass_not_ip 8100 0005 8100 0006 0800 $ip $from $to $udp $bth
	expect_verdict pass_not_roce 0800 ${ip/4011/4006} $from $to $udp $bth
	expect_verdict pass_not_roce 0800 $ip $from $to ${udp/12b7/12b8} $bth
	expect_verdict pass_not_roce 86dd ${ipv6/1140/2c40} ${net}01 ${net}02 $udp $bth
	expect_verdict pass_fragment 0800 ${ip/40004011/20004011} $from $to $udp $bth
	expect_verdict pass_fragment 0800 ${ip/40004011/00014011} $from $to $udp $bth
	expect_verdict pass_malformed 0800 ${ip/45/46} $from $to 01010101 $udp $bth
	expect_verdict pass_malformed 0800 $ip $from $to $udp ${bth%00}
	expect_verdict pass_malformed 0800 $ip $from
	expect_verdict pass_malformed 86dd $ipv6 ${net}01
}

test_addresses_are_replaced() {
	two_hosts
	serve a
	serve b
	tell b steer 192.0.2.9 "${IPV6[b]}"
	tell a send 0 "${IPV4[b]}" 1 200 0
	expect_delivery 192.0.2.9
	expect_delivery "${IPV6[b]}"
	expect_answer b "steer $(echo 192.0.2.{1..33})" "^E2BIG .*at most 32"
	expect_answer b "steer 239.0.0.1" "^EINVAL .*is a group"
	expect_delivery 192.0.2.9
}

# joined_groups: how many of the test's groups the kernel of b is in.
joined_groups() {
	on b ip maddress show dev eth0 | grep -cE ' (239\.|ff0e:)' || true
}

test_groups_are_joined_past_the_limit_of_a_socket() {
	two_hosts
	serve a
	serve b
	tell b join 0 239.0.{0..15}.{1..250} ff0e::{1..96}
	expect_equal "$(joined_groups)" 4096
	expect_answer b "join 0 239.1.0.1" "^ENOSPC .*at most 4096"
	expect_delivery 239.0.3.250
	expect_delivery ff0e::24

	tell b join 0 ff0e::24
	tell b leave 0 ff0e::24 239.0.3.250
	tell a send 0 239.0.3.250 1 200 0
	expect_delivery ff0e::24
	expect_equal "$(joined_groups)" 4095
	expect_answer b "leave 0 239.0.3.250" "^ENOENT .*not joined"
	expect_answer b "join 0 192.0.2.9" "^EINVAL .*not a multicast group"
	expect_answer b "join 1 239.0.0.1" "^ENODEV .*neither it nor above"
	tell b close
	expect_equal "$(joined_groups)" 0
}

test_unsteered_packets_reach_the_udp_sockets() {
	local index

	two_hosts
	serve b
	tell b steer
	index=$(on b cat /sys/class/net/eth0/ifindex)
	on a bash -c "echo longer than a BTH >/dev/udp/${IPV4[b]}/4791"
	within 5 answers b sunk "^$index;$"
	on a bash -c "echo longer than a BTH >/dev/udp/${IPV6[b]}/4791"
	within 5 answers b sunk "^$index;$"
}
