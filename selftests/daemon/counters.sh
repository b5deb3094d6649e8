# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Each counter in the table has storage, a name and help in every view, and something moves it.
# shellcheck source=selftests/daemon/engines.bash
source "$TOP/selftests/daemon/engines.bash"

# table GROUP: a line for each counter, with its name and its help.
table() {
	printf '#define LINE(name, help) @name help\nXR_%s_COUNTERS(LINE)\n' "${1^^}" |
		cc -E -P -imacros "$TOP/include/xroce/counters.h" - | tr @ '\n' |
		sed -n 's/^\([a-z0-9_]*\) "\(.*\)" *$/\1 \2/p'
}

names() {
	table "$1" | cut -d ' ' -f 1
}

test_every_view_has_every_counter() {
	local group name help stat text metrics

	two_hosts
	start_engine a
	stat=$(on a xroce stat --json | jq '.devices[0] + { driver }')
	metrics=$(on a xroce metrics)
	for group in xdp port driver; do
		expect_number "$(names $group | wc -l)" -ge 7 "the number of $group counters"
		expect_equal "$(jq -r ".$group | keys_unsorted[]" <<<"$stat")" "$(names $group)" "stat"
		expect_equal "$(map_value a xroce_$group | jq -r '.counters | keys_unsorted[]')" \
			"$(names $group)" "bpftool"
		while read -r name help; do
			for text in "# HELP xroce_${group}_${name}_total $help" "| \`$name\` | $help |"; do
				grep -qF -- "$text" - "$TOP/docs/counters.md" <<<"$metrics" || fail "no '$text'"
			done
			expect_match "$metrics" "^xroce_${group}_${name}_total(\{.*\})? [0-9]+\$"
		done < <(table $group)
	done
	expect_equal "$(on a xroce run ls -I lifespan /sys/class/infiniband/xroce0/ports/1/hw_counters)" \
		"$(names port | sort)" "sysfs"
}

# Those that the test below leaves out belong to the protocol, and the simulator's tests move them.
test_every_counter_has_a_test() {
	local name missing=()

	for name in $(names port) tx_ring_full; do
		grep -rqw -- "$name" "$TOP/selftests" || missing+=("$name")
	done
	expect_equal "${missing[*]}" "" "the list of counters that no test names"
}

# send_udp ADDRESS BYTES COUNT: from b.
send_udp() {
	on b bash -c "dd if=/dev/zero bs=$2 count=$3 status=none >/dev/udp/$1/4791"
}

overflow_the_rings() {
	kill -STOP "$(engine_pid a)"
	send_udp "${IPV4[a]}" 64 20000
	kill -CONT "$(engine_pid a)"
}

test_real_engines_move_the_rest() {
	local name

	two_hosts
	attach_xdp a
	send_udp "${IPV4[a]}" 64 1
	start_engines
	on b ping -q -c 1 "${IPV4[a]}" >/dev/null
	configure b "neighbour add 192.0.2.77 dev eth0 lladdr 02:00:00:00:00:77"
	send_udp 192.0.2.77 64 1
	send_udp "${IPV4[a]}" 3 1
	send_udp "${IPV4[a]}" 2000 1
	overflow_the_rings
	XROCE_FAULT=drop=10% stress_test unmap a b
	stress_test unmap a,uid=1
	as 1 a bad_client random_requests
	as 1 a bad_client mailbox_pauses
	start_bad_client 1 a exhaust_captures
	stop bad_client KILL
	start_stress_test unread_events unread_events a
	await_output unread_events '^ready$'
	configure b "link set eth0 down"
	await_output engine-a "the port is down"
	for name in $(names xdp) $(names driver | grep -v ring_full) link_downed drop_rx_ring_full \
		drop_unsteered drop_injected; do
		expect_counter a "$name" -gt 0
	done
}
