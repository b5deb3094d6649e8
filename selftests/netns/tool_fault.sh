# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# xroce run --fault: each kind, against ibv_rc_pingpong on the local-only device.

options '*' udp

PINGPONG=(ibv_rc_pingpong -g "$GID_IPV4" -c)
FOREVER=(-n 1000000000)
set_roles here here

# start_faulty SPEC OPTION...: a healthy server, and a client with the faults.
start_faulty() {
	start_server "${PINGPONG[@]}" "${@:2}"
	start client here xroce run --explain --fault "$1" "${PINGPONG[@]}" "${@:2}" 127.0.0.1
}

# survives SPEC OPTION...: the server may wait for a last acknowledgement that was lost.
survives() {
	start_faulty "$@"
	finish client
	finish server any
	expect_no_match "$(output server)" 'invalid data'
}

test_drop() {
	survives drop=2%,seed=1 -n 300 -s 16384
	# Of about 10,000 packets.
	expect_counter here drop_injected -gt 40
	expect_counter here drop_injected -lt 1000
	expect_counter here retransmitted_pkts -gt 0
}

test_drop_everything() {
	start_faulty drop=100%
	finish client 1
	expect_match "$(output client)" 'transport retry counter exceeded'
	expect_counter here rdma_recvs -eq 0
}

test_reorder() {
	survives reorder=5%,seed=1 -n 100 -s 16384
	expect_counter here out_of_seq_request -gt 0
	expect_counter here drop_injected -eq 0
}

test_delay() {
	survives delay=5ms -n 20
	expect_number "$(output client | sed -n 's/.*= \([0-9]*\)\.[0-9]* usec.iter/\1/p')" -ge 5000 \
		"the round trip in microseconds"
}

test_seed_repeats_the_losses() {
	local seed outcomes=()

	for seed in 7 7 8; do
		outcomes+=("$(xroce run -q --fault "drop=50%,seed=$seed" mistakes count_on_datagrams)")
	done
	expect_match "${outcomes[0]}" '^[.x]{64}$'
	expect_equal "${outcomes[1]}" "${outcomes[0]}" "what the same seed lost"
	[[ ${outcomes[2]} != "${outcomes[0]}" ]] || fail "another seed lost the same packets"
}

test_nth_verb_fails() {
	expect_failure "Couldn't register MR" xroce run -e --fault fail=reg_mr:1 "${PINGPONG[@]}"
	expect_match "$OUTPUT" 'ibv_reg_mr: call 1 fails on purpose'
	expect_failure "Couldn't post receive \(16\)" xroce run --fault fail=post_recv:17 "${PINGPONG[@]}"
	start_faulty fail=post_send:5
	finish client 1
	expect_match "$(output client)" "Couldn't post send"
	expect_counter here rdma_recvs -eq 8
}

test_qp_error() {
	start_faulty qp-error=1s "${FOREVER[@]}"
	finish client 1
	expect_match "$(output client)" 'Work Request Flushed Error'
	expect_counter here rdma_recvs -gt 0
}

test_port_down() {
	start bystander here xroce run stdbuf -oL ibv_asyncwatch
	await_output bystander 'async event FD'
	start watcher here xroce run --fault port-down=300ms stdbuf -oL ibv_asyncwatch
	await_output watcher IBV_EVENT_PORT_ERR
	start_faulty port-down=1s "${FOREVER[@]}"
	within 10 counter_is here retry_exceeded_err -gt 0
	expect_no_match "$(output bystander)" PORT_ERR
	expect_equal "$(link_field here state)" ACTIVE
}

test_other_programs_are_untouched() {
	start victim here xroce run --fault drop=100% --fault qp-error=1ms "${PINGPONG[@]}" -p 18600
	await victim is_listening here 18600
	start server here xroce run "${PINGPONG[@]}"
	await server is_listening here 18515
	run_client "${PINGPONG[@]}" 127.0.0.1
	finish server
	expect_counter here drop_injected -eq 0
}
