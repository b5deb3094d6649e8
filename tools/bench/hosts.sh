# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2034 # measures.sh and the tests' library read these variables.
# The hosts a and b that a sample runs on: the tests' namespaces, or this machine and a peer.

declare -gA IPV4 LINK=([a]=eth0 [b]=eth0)
# The options with which perftest picks each host's device and IPv4 address.
declare -gA DEVICE=() GID=()

use_real_hosts() {
	local host

	# shellcheck disable=SC2317 # This replaces the tests' function.
	host_prefix() {
		PREFIX=()
		[[ $1 != b ]] || PREFIX=("$TOP/tools/bench/on-peer")
	}
	LINK=([a]=$INTERFACE [b]=$PEER_INTERFACE)
	for host in a b; do
		IPV4[$host]=$(on "$host" ip -json -4 address show dev "${LINK[$host]}" |
			jq -er '.[0].addr_info[0].local') || fail "${LINK[$host]} has no IPv4 address"
	done
}

# make_link BYTES: a link for packets of that size, at the usual MTU for them.
make_link() {
	local mtu=$(($1 > 1500 ? 4200 : 1500))

	if [[ ! $PEER ]]; then
		two_hosts "$mtu"
		return
	fi
	use_real_hosts
	mtu=$(ip -json link show dev "$INTERFACE" | jq '.[0].mtu')
	((mtu >= $1)) || fail "the MTU of $INTERFACE is $mtu; this row needs 4200"
}

# The server and the client are both in the sample's own namespace.
use_loopback() {
	SERVER=here CLIENT=here IPV4[here]=127.0.0.1
}

start_local_xroce() {
	start_engine here "${ENGINE_OPTIONS[@]}" --local
	DEVICE[here]=xroce0 GID[here]=1
}

start_xroce() {
	local link

	start_engine "$1" "${ENGINE_OPTIONS[@]}" "${LINK[$1]}"
	link=$(on "$1" xroce link show --json)
	DEVICE[$1]=$(jq -r '.[0].name' <<<"$link")
	# shellcheck disable=SC2016 # The variable is jq's.
	GID[$1]=$(jq -e --arg ip "${IPV4[$1]}" '.[0].gids[] | select(.gid == $ip).index' <<<"$link")
	is_udp || give xdp "$(jq -r '.[0] | .xdp_mode + " XDP, " +
		if .zero_copy then "zero-copy" else "copy mode" end' <<<"$link")"
}

find_soft_roce_gid() {
	local entry

	entry=$(on "$1" grep -sl '^0000:0000:0000:0000:0000:ffff' \
		"/sys/class/infiniband/${DEVICE[$1]}/ports/1/gids/"{0..7} || true)
	GID[$1]=${entry##*/}
	[[ $entry ]]
}

add_soft_roce() {
	DEVICE[$1]=rxe_$1$RANDOM
	on "$1" rdma link add "${DEVICE[$1]}" type rxe netdev "${LINK[$1]}"
	within 5 find_soft_roce_gid "$1"
}

start_devices() {
	local host

	for host in a b; do
		if [[ -v SOFT_ROCE[$host] ]]; then
			add_soft_roce "$host"
		else
			start_xroce "$host"
		fi
	done
}

# A sample is invalid if an engine died during it.
stop_devices() {
	local host

	for host in "${!DEVICE[@]}"; do
		if [[ -v SOFT_ROCE[$host] ]]; then
			on "$host" rdma link delete "${DEVICE[$host]}"
		else
			stop_engine "$host"
		fi
	done
}

# engine_sum FILE AWK_PROGRAM: sums over /proc/PID/FILE of both of the processes of a's engine.
engine_sum() {
	local engine

	engine=$(pgrep -P "${PID[engine-a]}")
	awk "$2 END { print sum }" "/proc/${PID[engine-a]}/$1" "/proc/$engine/$1"
}
