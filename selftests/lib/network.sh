# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Test hosts, which are network namespaces, and the wire between them.
#
#   two_hosts        a:eth0 ------------------------------ b:eth0
#   bridged_hosts    a:eth0 ---- to-a  wire:br0  to-b ---- b:eth0
#   routed_hosts     a:eth0 ---- to-a   router   to-b ---- b:eth0
#
# The host 'here' is the namespace that the test itself runs in. It starts with loopback only.

declare -gA IPV4=([a]=192.0.2.1 [b]=192.0.2.2 [c]=192.0.2.3 [here]=192.0.2.9)
declare -gA IPV6=([a]=2001:db8::1 [b]=2001:db8::2 [c]=2001:db8::3 [here]=2001:db8::9)

# Sets PREFIX to the words that make a program run on a host, in the same process.
host_prefix() {
	PREFIX=()
	[[ $1 == here ]] || PREFIX=(ip netns exec "$1")
}

# on HOST PROGRAM...
on() {
	host_prefix "$1"
	"${PREFIX[@]}" "${@:2}"
}

# configure HOST COMMAND...: each argument is a command line of ip(8).
configure() {
	printf '%s\n' "${@:2}" | on "$1" ip -batch -
}

# add_hosts HOST...
add_hosts() {
	configure here "${@/#/netns add }"
}

# move_away HOST: changes its addresses to ones in other networks, before 'bring_up'.
move_away() {
	IPV4[$1]=198.51.100.${IPV4[$1]##*.} IPV6[$1]=2001:db8:1::${IPV6[$1]##*:}
}

# bring_up HOST [IFACE]: gives it the host's addresses. None waits for duplicate detection.
bring_up() {
	local link=${2:-eth0}

	configure "$1" "link set lo up" "link set $link addrgenmode none" \
		"address add fe80::${IPV6[$1]##*:}/64 dev $link nodad" \
		"address add ${IPV4[$1]}/24 dev $link" "address add ${IPV6[$1]}/64 dev $link nodad" \
		"link set $link up"
}

# link_is_up HOST [IFACE]
link_is_up() {
	[[ $(on "$1" ip -brief link show "${2:-eth0}") == *" UP "* ]]
}

# two_hosts [MTU [QUEUES]]
two_hosts() {
	local link="mtu ${1:-1500} numrxqueues ${2:-1} numtxqueues ${2:-1}"

	configure here "netns add a" "netns add b" \
		"link add eth0 netns a $link type veth peer name eth0 netns b $link"
	bring_up a
	bring_up b
	within 5 link_is_up a
	within 5 link_is_up b
}

# bridged_hosts [MTU [HOST...]]: a and b, unless others are named.
bridged_hosts() {
	local link="mtu ${1:-1500} numrxqueues 1 numtxqueues 1" hosts=("${@:2}") host

	((${#hosts[@]})) || hosts=(a b)
	add_hosts wire
	configure wire "link add br0 up type bridge mcast_snooping 0"
	for host in "${hosts[@]}"; do
		[[ $host == here ]] || add_hosts "$host"
		configure "$host" "link add eth0 $link type veth peer name to-$host netns wire $link"
		configure wire "link set to-$host master br0 up"
		bring_up "$host"
	done
	! is_udp || segment_before_the_wire "${hosts[@]}"
	for host in "${hosts[@]}"; do
		within 5 link_is_up "$host"
		within 5 link_is_up wire "to-$host"
	done
}

# Host b is then on networks of its own.
routed_hosts() {
	local link="numrxqueues 1 numtxqueues 1" host

	move_away b
	add_hosts a b router
	on router sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
		net.ipv6.conf.default.accept_dad=0
	for host in a b; do
		configure "$host" "link add eth0 $link type veth peer name to-$host netns router $link"
		configure router "address add ${IPV4[$host]%.*}.254/24 dev to-$host" \
			"address add ${IPV6[$host]%:*}:fe/64 dev to-$host nodad" "link set to-$host up"
		bring_up "$host"
		configure "$host" "route add default via ${IPV4[$host]%.*}.254" \
			"route add ::/0 via ${IPV6[$host]%:*}:fe"
		within 5 link_is_up "$host"
	done
}

# segment_before_the_wire HOST...: veth would pass UDP segments on joined, to be lost as one.
segment_before_the_wire() {
	local host

	need ethtool
	for host; do
		on "$host" ethtool -K eth0 tx-udp-segmentation off
	done
}

# filter_wire RULE: an nftables rule for the RoCE packets that cross the bridge, in place of the last.
filter_wire() {
	need nft
	on wire nft -f - <<-END
		flush ruleset
		table bridge wire {
			chain forward {
				type filter hook forward priority 0;
				${1:+udp dport 4791 $1}
			}
		}
	END
}

# lose PERCENT: drops that share of the RoCE packets, each way.
lose() {
	if (($1 >= 100)); then
		filter_wire "counter drop"
	else
		filter_wire "numgen random mod 100 < $1 counter drop"
	fi
}

heal() {
	filter_wire ""
}

# How many packets the rule in force has counted.
lost_packets() {
	on wire nft list ruleset | sed -n 's/.*counter packets \([0-9]*\).*/\1/p'
}

# Records the RoCE packets that cross the bridge in wire.pcap.
start_capture() {
	need dumpcap tshark
	start capture wire dumpcap -q -i br0 -B 64 -f "udp port 4791" -P -w "$WORK/wire.pcap"
	await_output capture "^File: "
}

stop_capture() {
	# The kernel hands over a block that is not full only after 250 ms.
	sleep 0.6
	stop capture TERM 0
}

# decode TSHARK_OPTION...: reads wire.pcap.
decode() {
	tshark -n -r "$WORK/wire.pcap" "$@" 2>>"$WORK/tshark.log"
}

# is_listening HOST [TCP_PORT]
is_listening() {
	[[ $(on "$1" ss -Hltn ${2:+sport = "$2"}) ]]
}
