# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# The UDP port's own business: offloads, buffers, kinds of interface, and errors from the network.

# shellcheck disable=SC2034 # For the tests' library.
DATAPATH=udp
options '@(bond|macvlan|wireguard)' guest_only
options '@(against_xdp_*|tun|bridge)' guest

both_families() {
	run_exchange "$1" "${IPV4[$SERVER]}"
	run_exchange "$1" "${IPV6[$SERVER]}"
}

expect_valid_packets() {
	local host name

	for host; do
		expect_counter "$host" rcvd_pkts -gt 100
		for name in drop_bad_icrc drop_malformed drop_unsteered drop_send_failed; do
			expect_counter "$host" "$name" -eq 0
		done
	done
}

# Not for a UDP port whose peer has the XDP port: a sender's window fits its own port's buffers, and
# the XDP port's are larger than a socket's.
expect_clean_packets() {
	local host

	expect_valid_packets "$@"
	for host; do
		expect_counter "$host" drop_rx_ring_full -eq 0
	done
}

# How many messages a host has sent through UDP sockets.
udp_messages() {
	on "$1" nstat -asz UdpOutDatagrams Udp6OutDatagrams | awk '/^Udp/ { sum += $2 } END { print sum }'
}

# against_xdp ETHTOOL_SETTING...: the XDP port sees whole frames, and checks every bit of the ICRC.
against_xdp() {
	need ethtool
	two_hosts
	start_engine a
	DATAPATH=xdp start_engine b
	on a ethtool -K eth0 "$@" >/dev/null
	both_families 'rc/*|uc/*|ud/*|multicast/*'
	expect_valid_packets a
	expect_clean_packets b
}
add_test against_xdp_without_checksum_offload against_xdp tx off

test_against_xdp_with_segmentation() {
	against_xdp tx on
	expect_between "$(udp_messages a)" 1 $(($(counter a sent_pkts) / 2 - 1)) "the number of messages"
}

# against_generic_xdp IFACE FLAG...: nothing segments a's messages before b's program sees them.
against_generic_xdp() {
	local wanted="xdp generic"

	add_hosts a b
	configure a "link add eth0 type veth peer name eth0 netns b"
	[[ $1 == eth0 ]] || configure b "link add $1 type bridge" "link set eth0 master $1 up"
	bring_up a
	bring_up b "$1"
	within 5 link_is_up b "$1"
	start_engine a
	DATAPATH=xdp start_engine b "${@:2}" "$1"
	if ! kernel_at_least 6 6; then
		(($# == 1)) || skip "multi-buffer AF_XDP needs Linux 6.6"
		wanted="udp null"
	fi
	expect_equal "$(link_field b 'datapath, .xdp_mode' | xargs)" "$wanted"
	run_exchange rc/mixed
	perftest ib_write_bw 100 -x "$GID_IPV4"
	perftest ib_send_bw 2000 -x "$GID_IPV6" -s 8
	expect_between "$(udp_messages a)" 1 $(($(counter a sent_pkts) / 2 - 1)) "the number of messages"
	expect_valid_packets a
	expect_clean_packets b
}
add_test against_a_served_bridge against_generic_xdp br0
add_test against_generic_xdp against_generic_xdp eth0 --generic
options against_a_served_bridge guest

# While ping holds its exclusive label, the kernel refuses every label that a socket has not leased.
test_an_exclusive_flow_label_stops_nothing() {
	two_hosts
	start_engines
	start ping a ping -F 1 "${IPV6[b]}"
	await ping on a grep -q ^00001 /proc/net/ip6_flowlabel
	start_server rping -s -V -C 3 -S 5000 -a "${IPV6[b]}"
	run_client rping -c -V -C 3 -S 5000 -a "${IPV6[b]}"
	finish server
	expect_match "$(output engine-a)" 'refuses IPv6 flow labels'
	expect_no_match "$(output engine-a)" 'does not segment'
	expect_counter a drop_send_failed -eq 0
}

# Segments that arrive one by one have ids that the receiver has to solve for.
test_with_and_without_receive_offload() {
	two_hosts
	start_engines
	both_families rc/mixed
	segment_before_the_wire a b
	both_families rc/mixed
	on b ethtool -K eth0 gro on
	on a ethtool -K eth0 tso off >/dev/null
	both_families rc/mixed
	expect_clean_packets a b
}

test_segmentation_that_the_kernel_refuses() {
	two_hosts
	LD_PRELOAD=$BUILD/selftests/no_segmentation.so start_engines
	both_families rc/mixed
	expect_match "$(output engine-a)" 'does not segment UDP here'
	expect_clean_packets a b
}

# usual_buffers LINK_MTU
usual_buffers() {
	local operation

	two_hosts "$1"
	LD_PRELOAD=$BUILD/selftests/usual_buffers.so start_engines
	expect_match "$(output engine-b)" 'buffers of 416 KiB'
	for _ in joined apart; do
		for operation in write read send; do
			perftest "ib_${operation}_bw" 500 -x "$GID_IPV4"
		done
		perftest ib_write_bw 20000 -x "$GID_IPV4" -s 8
		segment_before_the_wire a b
	done
	expect_clean_packets a b
	expect_match "$(LD_PRELOAD=$BUILD/selftests/usual_buffers.so xroce doctor)" \
		'^advice +buffers .* 416 KiB'
}
add_test usual_buffers_1500 usual_buffers 1500
add_test usual_buffers_4200 usual_buffers 4200

# When an engine lacks a core, its peer's probe timeouts take one QP's packets out of flight and let
# the next QP send. So with many QPs a socket can overflow, but it drops under 0.2% of packets.
usual_buffers_and_many_qps() {
	local host

	two_hosts "$1"
	LD_PRELOAD=$BUILD/selftests/usual_buffers.so start_engines
	for _ in joined apart; do
		pair ib_write_bw -F -n 50 -x "$GID_IPV4" -q 32 -b -t 8 --noPeak
		segment_before_the_wire a b
	done
	for host in a b; do
		expect_counter "$host" rcvd_pkts -gt 50000
		expect_counter "$host" drop_rx_ring_full -lt $(($(counter "$host" rcvd_pkts) / 500))
	done
}
add_test usual_buffers_and_many_qps_1500 usual_buffers_and_many_qps 1500
add_test usual_buffers_and_many_qps_4200 usual_buffers_and_many_qps 4200

test_what_a_socket_drops_is_counted() {
	local engine

	two_hosts
	LD_PRELOAD=$BUILD/selftests/usual_buffers.so start_engine b
	engine=$(link_field b engine_pid)
	on a ping -q -c 1 "${IPV4[b]}"
	kill -STOP "$engine"
	on a bash -c "for _ in {1..2000}; do echo twenty bytes or so >/dev/udp/${IPV4[b]}/4791; done"
	kill -CONT "$engine"
	within 5 counter_is b drop_malformed -gt 100
	within 5 has_accounted_for 2000
	expect_counter b drop_rx_ring_full -gt 1000
	expect_match "$(on b xroce doctor)" '^advice +packets +[0-9]+ found a socket full'
}

has_accounted_for() {
	(($(counter b drop_malformed) + $(counter b drop_rx_ring_full) == $1))
}

test_congestion_marks_draw_notifications() {
	need nft
	routed_hosts
	start_engines
	# Debian 12's nft cannot set IPv6's ECN field by name, so the header's first word is written.
	on router nft -f - <<-END
		table inet router {
			chain forward {
				type filter hook forward priority 0;
				udp dport 4791 ip ecn ect0 ip ecn set ce
				udp dport 4791 ip6 ecn ect0 @nh,0,32 set 0x60300000
			}
		}
	END
	perftest ib_write_bw 10 -x "$GID_IPV4"
	set -- "$(counter a rp_cnp_handled)"
	expect_number "$1" -gt 0 "the number of notifications over IPv4"
	perftest ib_write_bw 10 -x "$GID_IPV6"
	expect_counter a rp_cnp_handled -gt "$1"
	expect_clean_packets b
}

# admit_only DSCP: b drops every RoCE packet that lacks that DSCP, ECT(0) or perftest's hop limit.
admit_only() {
	on b nft -f - <<-END
		flush ruleset
		table inet host {
			chain input {
				type filter hook input priority 0;
				ip dscp $1 ip ecn ect0 ip ttl 255 accept
				ip6 dscp $1 ip6 ecn ect0 ip6 hoplimit 255 accept
				udp dport 4791 drop
			}
		}
	END
}

# watches_its_sockets HOST: each of the engine's UDP sockets is in an epoll set.
watches_its_sockets() {
	local inode inodes

	inodes=$(on "$1" ss -Hulne sport = 4791 | grep -oP 'ino:\K[0-9]+') || return
	for inode in $inodes; do
		grep -qs "^tfd:.* ino:$(printf %x "$inode") " "/proc/$(engine_pid "$1")"/fdinfo/* || return
	done
}

# A stream sets its socket's options, and takes the socket out of epoll.
test_a_stream_leaves_nothing_on_its_socket() {
	local gid

	need nft
	two_hosts
	start_engines
	for gid in "$GID_IPV4" "$GID_IPV6"; do
		admit_only 26
		perftest ib_write_bw 2000 -x "$gid" -s 4096 --tclass $((26 << 2))
		admit_only 10
		perftest ib_write_bw 5 -x "$gid" -s 8 -t 1 --tclass $((10 << 2))
		within 5 watches_its_sockets b
	done
}

# Contexts go to each worker in turn, and every peer's packets to one socket.
test_several_workers() {
	# shellcheck source=selftests/daemon/engines.bash
	source "$TOP/selftests/daemon/engines.bash"
	need_root
	under_sanitizer thread
	two_hosts
	start_engine a --workers 3 eth0
	start_engine b --workers 3 eth0
	start_stream stream a b
	stress_test everything a b
	configure a "address add 203.0.113.1/24 dev eth0" "neighbour flush all"
	run_exchange 'rc/mixed|multicast/*' "${IPV6[b]}"
	stop_stream stream
	stop_engine a
	stop_engine b
}

# serve_as IFACE: gives it the host's addresses, on a and on b, and runs traffic over it.
serve_as() {
	local host

	for host in a b; do
		bring_up "$host" "$1"
		start_engine "$host" "$1"
	done
	within 10 on a ping -q -c 1 -W 1 "${IPV4[b]}"
	both_families 'rc/mixed|uc/write|ud/send'
	start_server rping -s -V -C 3 -S 5000
	run_client rping -c -V -C 3 -S 5000 -a "${IPV4[b]}"
	finish server
	expect_clean_packets a b
}

# upper_interface COMMAND...: these lines of ip(8) make upper0 on top of eth0.
upper_interface() {
	local host

	add_hosts a b
	configure a "link add eth0 type veth peer name eth0 netns b"
	for host in a b; do
		configure "$host" "$@" "link set eth0 up"
	done
	serve_as upper0
}
add_test bridge upper_interface "link add upper0 type bridge" "link set eth0 master upper0"
add_test bond upper_interface "link add upper0 type bond" "link set eth0 master upper0"
add_test macvlan upper_interface "link add upper0 link eth0 type macvlan"

test_tun() {
	need_root
	add_hosts a b
	start wire here tun_wire tun0 tun1
	await_output wire ready
	configure here "link set tun0 netns a name upper0" "link set tun1 netns b name upper0"
	serve_as upper0
	[[ $(link_field a guid) != "$(link_field b guid)" ]] || fail "both tunnels have one GUID"
}

test_wireguard() {
	local -A peer=([a]=b [b]=a) outer=([a]=203.0.113.1 [b]=203.0.113.2)
	local host

	need wg
	add_hosts a b
	configure a "link add eth0 type veth peer name eth0 netns b"
	(umask 077 && wg genkey >a.key && wg genkey >b.key)
	for host in a b; do
		configure "$host" "address add ${outer[$host]}/24 dev eth0" "link set eth0 up" \
			"link add upper0 type wireguard"
		on "$host" wg set upper0 listen-port 51820 private-key "$host.key" \
			peer "$(wg pubkey <"${peer[$host]}.key")" endpoint "${outer[${peer[$host]}]}:51820" \
			allowed-ips 0.0.0.0/0,::/0
	done
	serve_as upper0
}

# A routed host often has its address on loopback, and its packets on other interfaces.
test_loopback() {
	local -A address=([a]=203.0.113.1 [b]=203.0.113.2)

	two_hosts
	configure a "address add ${address[a]} dev lo" \
		"route add ${address[b]} via ${IPV4[b]} src ${address[a]}"
	configure b "address add ${address[b]} dev lo" \
		"route add ${address[a]} via ${IPV4[a]} src ${address[b]}"
	start_engine a lo
	start_engine b lo
	start_server rping -s -V -C 20 -S 5000
	run_client rping -c -V -C 20 -S 5000 -a "${address[b]}"
	finish server
	expect_clean_packets a b
	set_roles a a
	run_exchange rc/mixed 127.0.0.1
}

# expect_cause REGEX OPTION...: a ping-pong with those options fails, and a's explanation says so.
expect_cause() {
	start server b xroce run --explain ibv_rc_pingpong "${@:2}"
	await server is_listening b
	expect_failure "$1" on a xroce run --explain ibv_rc_pingpong "${@:2}" "${IPV4[b]}"
	stop server
}

# filter HOST TABLE HOOK RULE: in place of the last.
filter() {
	need nft
	on "$1" nft "flush ruleset; add table ip t; add chain ip t c { type $2 hook $3 priority 0; }; \
		add rule ip t c $4"
}

test_icmp_says_that_nobody_listens() {
	two_hosts
	start_engine a
	start client a xroce run --explain rping -c -a "${IPV4[b]}"
	finish client 255
	expect_match "$(output client)" "REJECTED, status 8: .*nobody listens on UDP port 4791"
	start_engine b
	filter b filter input "udp dport 4791 reject"
	expect_cause "no answer from ${IPV4[b]}.*nobody listens on UDP port 4791" -g "$GID_IPV4"
	expect_counter a returned_pkts -gt 0
	on b nft flush ruleset
	pingpong ibv_rc_pingpong -g "$GID_IPV4" -c -n 10
}

test_icmp_says_that_a_packet_is_too_big() {
	local gid

	routed_hosts
	configure router "link set to-b mtu 1280"
	configure a "link set eth0 mtu 2200"
	configure b "link set eth0 mtu 2200"
	configure router "link set to-a mtu 2200"
	start_engines
	for gid in "$GID_IPV4" "$GID_IPV6"; do
		expect_cause "too big for an MTU of 1280 .* lower path_mtu to 1024" -g "$gid" -m 2048
	done
	# The kernel has learnt the MTU, and the connection manager takes it from there.
	start_server rping -s -V -C 3 -S 5000
	run_client rping -c -V -C 3 -S 5000 -a "${IPV4[b]}"
	finish server
}

test_the_firewall_applies() {
	two_hosts
	start_engines
	filter a filter output "udp dport 4791 drop"
	expect_cause "this host's firewall refuses" -g "$GID_IPV4"
	expect_counter a drop_send_failed -gt 0
	expect_counter b rcvd_pkts -eq 0
}

test_a_nat_is_named() {
	routed_hosts
	start_engines
	filter router nat postrouting "oifname to-b masquerade"
	expect_cause "no answer from ${IPV4[b]}" -g "$GID_IPV4"
	expect_match "$(output server)" "from ${IPV4[b]%.*}.254 .* wrong ICRC.* NAT"
	expect_match "$(output engine-b)" "every packet from ${IPV4[b]%.*}.254 .* NAT"
	expect_match "$(on b xroce doctor)" '^advice +packets .* NAT'
}

test_a_made_up_gid_is_named() {
	two_hosts
	configure a "address delete fe80::1/64 dev eth0"
	start_engines
	expect_cause "source GID: it is not an address of the interface" -g "$GID_LINK_LOCAL"
}
