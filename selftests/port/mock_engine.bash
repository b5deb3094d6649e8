# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Drives mock engines, which have xroced's port, parent and sandbox, and no RDMA.

declare -gA ASK=() HEAR=()

# mock_engine NAME [HOST [USER]]: the host is NAME unless another is given.
mock_engine() {
	local ask hear

	need_root
	rm -f "$1".{in,out}
	mkfifo "$1".{in,out}
	exec {ask}<>"$1.in" {hear}<>"$1.out"
	ASK[$1]=$ask HEAR[$1]=$hear
	start "$1" "${2:-$1}" "$BUILD/selftests/mock-engine" "$1".{in,out} "${@:3}"
	ask "$1" pid >"$1.pid"
}

# ask NAME COMMAND...: prints the answer.
ask() {
	local answer

	echo "${*:2}" >&"${ASK[$1]}"
	read -r -t $((15 * SLOWDOWN)) -u "${HEAR[$1]}" answer || fail "$1 did not answer '${*:2}'"
	echo "$answer"
}

# tell NAME COMMAND...: it succeeds, and so has nothing to say.
tell() {
	expect_equal "$(ask "$@")" "" "the answer to '${*:2:3}'"
}

# answers NAME COMMAND REGEX
answers() {
	[[ $(ask "$1" "$2") =~ $3 ]]
}

# expect_answer NAME COMMAND REGEX
expect_answer() {
	expect_match "$(ask "$1" "$2")" "$3"
}

# serve HOST [OPTIONS]: a mock engine there opens eth0, and steers the host's addresses.
serve() {
	mock_engine "$1"
	expect_answer "$1" "open eth0 ${2-}" max_packet
	tell "$1" steer "${IPV4[$1]}" "${IPV6[$1]}"
}

# expect_received NAME QUEUE PACKETS BYTES
expect_received() {
	expect_equal "$(ask "$1" receive "$2" $((2000 * SLOWDOWN)) "$3")" "$3 $4" "what $1 received"
}

# expect_delivery DESTINATION: a packet from a reaches the mock engine b.
expect_delivery() {
	tell a send 0 "$1" 1 100 0
	expect_received b 0 1 100
}

# attach HOST [MODE [SECTION]]
attach() {
	on "$1" ip link set dev eth0 "${2:-xdp}" obj "$BUILD/bpf/xroce.bpf.o" sec "${3:-xdp}"
}

# program_id HOST: prints nothing if eth0 has no program.
program_id() {
	on "$1" ip link show eth0 | sed -n 's|.*prog/xdp[a-z]* id \([0-9]*\).*|\1|p'
}

has_no_program() {
	[[ -z $(program_id "$1") ]]
}

# map_id HOST NAME: among the maps of eth0's program, since other tests have the same names.
map_id() {
	local id

	for id in $(bpftool prog show id "$(program_id "$1")" | grep -oP 'map_ids \K[0-9,]+' | tr , ' '); do
		[[ $(bpftool map show id "$id") != *" name $2 "* ]] || echo "$id"
	done
}

# verdict_count HOST COUNTER
verdict_count() {
	bpftool map dump id "$(map_id "$1" xroce_xdp)" | grep -oP "\"$2\": \K[0-9]+"
}

# has_verdicts HOST COUNTER COUNT
has_verdicts() {
	(($(verdict_count "$1" "$2") == $3))
}
