# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2016 # Single quotes hold awk and jq programs.
# The measures of rows.txt for connections among crowds, neighbours and distance.

declare -gA IPV4 IPV6

# give_repeats HOST...: the share of what they sent that was sent again, in percent.
give_repeats() {
	local host

	give repeats "$(for host; do on "$host" xroce stat --json; done | jq -s '[.[].devices[0].port] |
		100 * (map(.retransmitted_pkts) | add) / (map(.sent_pkts) | add)')"
}

# incast HOSTS QPS: every host writes to b, through a bridge. A QP that fails ends the sample.
incast() {
	local hosts=() host number options=(-F -x 1 -m 1024 -s 65536 -q "$2" -t 4 -n 20 --noPeak)

	for ((number = 11; number < 11 + $1; number++)); do
		host=h$number
		hosts+=("$host")
		# shellcheck disable=SC2034 # For the tests' library.
		IPV4[$host]=192.0.2.$number IPV6[$host]=2001:db8::$number
	done
	bridged_hosts 1500 b "${hosts[@]}"
	start_xroce b
	start_engines "${hosts[@]}"
	for host in "${hosts[@]}"; do
		start_rdma "server-$host" b ib_write_bw "${options[@]}" -p $((PORT + ${host#h}))
		await "server-$host" is_listening b $((PORT + ${host#h}))
	done
	for host in "${hosts[@]}"; do
		start_rdma "$host" "$host" ib_write_bw "${options[@]}" -p $((PORT + ${host#h})) "${IPV4[b]}"
	done
	for host in "${hosts[@]}"; do
		finish "$host"
	done
	give_repeats "${hosts[@]}"
}

# beside_dead_peers COUNT: the longest round trip of one user while another's QPs get no answer.
beside_dead_peers() {
	rdma_link 1024
	become_other_user a
	start_rdma dead a "${AS_USER[@]}" "$(copy_for_other_user a "$BUILD/bench/bin/dead_peers")" \
		"$1" "${GID[a]}" "${IPV4[b]}"
	AS_USER=()
	await_output dead '^ready'
	rm -rf "$COPIES"
	run_perftest ib_read_lat -n 150000
	expect_counter a retry_exceeded_err -eq "$1"
	finish dead
	give pause "$(awk '{ print $4 / 1000 }' <<<"$RESULT")"
}

# ping_pong BUSY_QPS: round trips of 4 KiB a second, beside another program's QPs that write.
ping_pong() {
	local busy=(ib_write_bw -F -x 1 -m 1024 -s 65536 -q "$1" -t 4 -D 60 -p $((PORT + 1)))

	rdma_link 1024
	if (($1)); then
		start_rdma busy-server b "${busy[@]}"
		await busy-server is_listening b $((PORT + 1))
		start_rdma busy-client a "${busy[@]}" "${IPV4[b]}"
		await busy-client counter_is b rcvd_pkts -gt 10000
	fi
	start_rdma server b ibv_rc_pingpong -g "${GID[b]}" -p "$PORT" -n $((2000 * DURATION))
	await server is_listening b "$PORT"
	run_client ibv_rc_pingpong -g "${GID[a]}" -p "$PORT" -n $((2000 * DURATION)) "${IPV4[b]}"
	give rate "$(output client | awk '/iters in/ { print 1e6 / $(NF - 1) }')"
	(($1 == 0)) || stop busy-client
}

# with_fault SPEC PROGRAM...: runs perftest, with that --fault for the client.
with_fault() {
	start_perftest server b "${@:2}"
	await server is_listening b "$PORT"
	start client a xroce run --fault "$1" -- "${@:2}" -F -p "$PORT" -x "${GID[a]}" "${IPV4[b]}"
	finish client
	finish server
	RESULT=$(output client | awk '/#bytes/ { found = 1 } found && $1 ~ /^[0-9]+$/')
}

# faulty_bandwidth SPEC. The first second is left out, since the window is still growing.
faulty_bandwidth() {
	rdma_link 1024
	with_fault "$1" ib_write_bw -s 65536 -m 1024 -D $((DURATION + 2)) -f 1
	give_bandwidth
	give_repeats a
}

# far_messages DELAY: bursts of 64 KiB, each of which waits for the one before.
far_messages() {
	rdma_link 1024
	with_fault "delay=$1" ib_write_bw -s 65536 -m 1024 -t 1 -n 25
	give_repeats a
}
