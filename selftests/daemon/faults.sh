# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Every allocation and system call of xroced fails in turn: see faults.c.
# shellcheck source=selftests/daemon/engines.bash
source "$TOP/selftests/daemon/engines.bash"

FAULTS=/tmp/faults

arm() {
	printf A 1<>"$FAULTS"
}

# Succeeds if a call has failed since it was armed, and names that call in $FAILED.
disarm() {
	read -r -d '' FAILED <"$FAULTS"
	printf - 1<>"$FAULTS"
	[[ $FAILED == F* ]] && FAILED=${FAILED#F} COUNT=$((${COUNT:-0} + 1))
}

serves_or_has_ended() {
	! is_running "engine-$1" || engine_serves "$1"
}

# start_up HOST MIN_CALLS ARGUMENT...: it ends with one line and leaves nothing, or else it works.
start_up() {
	need_root
	[[ $1 == here ]] || two_hosts 1500 2
	touch "$FAULTS"
	while arm; do
		start_counted "$FAULTS" "$1" "${@:3}"
		local deadline=$((SECONDS + 20 * SLOWDOWN))
		until serves_or_has_ended "$1"; do
			((SECONDS < deadline)) || fail "it runs but does not serve: $(output "engine-$1")"
		done
		disarm || break
		echo "$COUNT: $FAILED: $(output "engine-$1")"
		if within 5 serves_or_has_ended "$1" && engine_serves "$1"; then
			stress_test datagram_too_long "$1"
			stop_engine "$1"
		else
			finish "engine-$1" 1
			expect_match "$(output "engine-$1" | tail -n 1)" '^xroced: .*[a-z]'
		fi
		expect_equal "$(find /run/xroce /tmp/xroce-0 -mindepth 1 ! -name '*.lock' 2>/dev/null || true)" \
			"" "what is left behind"
		[[ $1 == here ]] || has_no_xdp "$1"
	done
	stress_test everything "$1"
	expect_number "$COUNT" -ge "$2" "the number of calls that were failed"
}
add_test start_up start_up here 100 --local --workers 2
add_test start_up_on_the_udp_port start_up a 150 --udp --workers 2 eth0
add_test start_up_on_an_interface start_up a 300 --user nobody --group 1 --workers 2 eth0

footprint() {
	echo "$(blocks "$FAULTS"); $(engine_holdings "$1")"
}

has_footprint() {
	[[ $(footprint "$1") == "$2" ]]
}

# in_turn HOST MIN_CALLS COMMAND...: it works or says why not, leaks nothing, and then works.
in_turn() {
	local idle

	"${@:3}"
	remember_idle "$1"
	idle=$(footprint "$1")
	while arm; do
		local status=0

		OUTPUT=$("${@:3}" 2>&1) || status=$?
		disarm || break
		echo "$COUNT: $FAILED: status $status: $OUTPUT"
		((status == 0)) || { ((status == 1)) && [[ $OUTPUT ]]; } || fail "that is no clean error"
		(within 5 has_footprint "$1" "$idle") || expect_equal "$(footprint "$1")" "$idle"
	done
	expect_equal "$status" 0 "the status of the attempt in which nothing failed"
	expect_number "$COUNT" -ge "$2" "the number of calls that were failed"
	stop_engine "$1"
}

# on_a_local_engine MIN_CALLS COMMAND...
on_a_local_engine() {
	start_counted "$FAULTS" here --local
	await engine-here engine_serves here
	in_turn here "$@"
}

add_test sessions on_a_local_engine 30 bad_client create_one_of_each
add_test soak_verbs on_a_local_engine 50 stress_test everything here

add_and_delete() {
	on a xroce link add spare netdev eth1 datapath xdp >/dev/null || return
	on a xroce link del spare
}

# links PREPARATION MIN_CALLS
links() {
	need_root
	two_hosts
	configure a "link add eth1 up numrxqueues 2 numtxqueues 2 type veth peer name eth2"
	"$1" a eth1
	start_counted "$FAULTS" a eth0
	await engine-a engine_serves a
	in_turn a "$2" add_and_delete
}
add_test links_with_their_own_program links true 200
add_test adopted_links links attach_xdp 80
options '*' timeout=180
options '*start_up*' early timeout=600
options '*links*' early timeout=600
options 'soak_*' manual timeout=900

# definedness.c checks shared memory; valgrind itself checks replies and copies to clients.
test_no_unset_byte_leaves_the_engine() {
	need valgrind
	two_hosts
	attach_xdp a
	start_engine b
	start engine-a a env LD_PRELOAD="$BUILD/selftests/definedness.so" \
		valgrind --quiet --error-exitcode=9 --exit-on-first-error=yes \
		--suppressions="$TOP/selftests/daemon/valgrind.supp" xroced eth0
	await engine-a engine_serves a
	start capture a xroce capture -B 1 -w /dev/null
	start_stream stream a,uid=1 b
	on a xroce res >/dev/null
	on a xroce stat >/dev/null
	configure a "address add 203.0.113.1/24 dev eth0"
	stop_stream stream
	stress_test everything a b
	stress_test everything a
	XROCE_EXPLAIN=1 stress_test unmap a b
	as 1 a bad_client malformed
	run_exchange 'error/*_key|rc/rnr_send|rc/inline' "${IPV6[b]}"
	stop capture INT 0
	stop_engine a
	expect_match "$(output engine-a)" "checked [0-9]{7,} shared bytes"
}
