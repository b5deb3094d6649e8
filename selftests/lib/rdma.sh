# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Engines, their counters, and RDMA programs that run as a server and a client.

# The indexes that a test host's addresses have in its GID table.
# shellcheck disable=SC2034 # For the tests.
GID_LINK_LOCAL=0 GID_IPV4=1 GID_IPV6=2

# 'pair' runs its server on SERVER and its client on CLIENT.
SERVER=b
CLIENT=a

# The hosts whose device is the kernel's Soft-RoCE.
declare -gA SOFT_ROCE=()

# set_roles SERVER CLIENT
set_roles() {
	SERVER=$1 CLIENT=$2
}

# start_soft_roce HOST: on eth0, in a guest.
start_soft_roce() {
	on "$1" rdma link add "rxe-$1" type rxe netdev eth0
	SOFT_ROCE[$1]=1
}

# Whether engines are started on the UDP port.
is_udp() {
	[[ ${DATAPATH-} == udp ]]
}

engine_serves() {
	on "$1" xroce link show >/dev/null 2>&1
}

# link_field HOST FIELD: of its first device, as 'xroce link show --json' has it.
link_field() {
	on "$1" xroce link show --json | jq -r ".[0] | .$2"
}

# start_engine HOST [ARGUMENT...]: runs xroced, by default on eth0, under the name engine-HOST.
start_engine() {
	local arguments=("${@:2}")

	((${#arguments[@]})) || arguments=(eth0)
	if is_udp && [[ ${arguments[*]} != *--local* ]]; then
		arguments=(--udp "${arguments[@]}")
	else
		need_root
	fi
	start "engine-$1" "$1" "${ENGINE_USER[@]}" xroced "${arguments[@]}"
	await "engine-$1" engine_serves "$1"
}

# start_engines [HOST...]: on a and b, unless others are named.
start_engines() {
	local host

	(($#)) || set -- a b
	for host; do
		start_engine "$host"
	done
}

# engine_pid HOST: of the process that serves clients.
engine_pid() {
	pgrep --parent "${PID[engine-$1]}"
}

# stop_engine HOST: it must still be running, and must stop cleanly.
stop_engine() {
	stop "engine-$1" TERM 0
}

# start_rdma NAME HOST PROGRAM...: 'start', on the host's RDMA device.
start_rdma() {
	if [[ -v SOFT_ROCE[$2] ]]; then
		start "$@"
	else
		start "$1" "$2" xroce run -- "${@:3}"
	fi
}

# cm_is_listening HOST
cm_is_listening() {
	if [[ -v SOFT_ROCE[$1] ]]; then
		[[ $(on "$1" rdma resource show cm_id) == *"state LISTEN"* ]]
	else
		[[ $(on "$1" xroce res --json 2>/dev/null) =~ \"(listen|LISTEN) ]]
	fi
}

# nobody_listens_on HOST: a program of the user nobody does, through the connection manager.
nobody_listens_on() {
	[[ $(on "$1" as-nobody xroce res --json 2>/dev/null) == *LISTEN* ]]
}

accepts_clients() {
	is_listening "$1" || cm_is_listening "$1"
}

# start_server PROGRAM...: returns once it listens, by TCP or by the connection manager.
start_server() {
	start_rdma server "$SERVER" "$@"
	await server accepts_clients "$SERVER"
}

# run_client PROGRAM...
run_client() {
	start_rdma client "$CLIENT" "$@"
	finish client
}

# pair PROGRAM...: a server, and a client whose last argument is the server's address. Both must pass.
pair() {
	start_server "$@"
	run_client "$@" "${IPV4[$SERVER]}"
	finish server
}

# counter HOST NAME: its value, summed over the host's devices. 'from_wire' is the packets that came
# through a port.
counter() {
	if [[ $2 == from_wire ]] && is_udp; then
		on "$1" xroce stat --json | jq -e '[.devices[].port | .rcvd_pkts - .looped_pkts] | add'
		return
	fi
	set -- "$1" "${2/from_wire/redirected}"
	# shellcheck disable=SC2016 # The variable is jq's.
	on "$1" xroce stat --json |
		jq -e --arg name "$2" '[.. | objects | .[$name] | numbers] | add' ||
		fail "xroce stat on $1 shows no counter $2"
}

# expect_counter HOST NAME OPERATOR BOUND
expect_counter() {
	expect_number "$(counter "$1" "$2")" "$3" "$4" "$2 on $1"
}

# counter_is HOST NAME OPERATOR BOUND: a condition, for 'within'.
counter_is() {
	test "$(counter "$1" "$2")" "$3" "$4"
}

# has_no_objects HOST: a condition, for 'within'.
has_no_objects() {
	[[ $(on "$1" xroce res --json | jq '[.[] | arrays | length] | add') == 0 ]]
}

# run_exchange GLOBS [ADDRESS [OPTION...]]: those scenarios of programs/exchange, in both directions.
run_exchange() {
	start_server exchange ${SOFT_ROCE[$SERVER]:+-k} -s "$1" "${@:3}"
	run_client exchange ${SOFT_ROCE[$CLIENT]:+-k} -s "$1" "${@:3}" "${2:-${IPV4[$SERVER]}}"
	finish server
}

# perftest PROGRAM ITERATIONS [OPTION...]: it must pass, and the requests must have crossed the link.
perftest() {
	local observer=$SERVER counted=rcvd_pkts before

	[[ ! -v SOFT_ROCE[$SERVER] ]] || observer=$CLIENT counted=sent_pkts
	before=$(counter "$observer" "$counted")
	pair "$1" -F -n "$2" "${@:3}"
	expect_match "$(output client)" "^ *[0-9]+[[:space:]]+$2[[:space:]]"
	expect_counter "$observer" "$counted" -ge $((before + $2))
}

# pingpong PROGRAM [OPTION...]: one of ibverbs-utils', whose -c only prints what it finds wrong.
pingpong() {
	pair "$@"
	expect_match "$(output client)" "^[0-9]+ iters in "
	expect_no_match "$(output server)" "invalid data"
}
