# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# xroce doctor: what it finds, and that its fixes work.

# apply_fix TOPIC: runs on host a the command that follows that finding.
apply_fix() {
	local fix

	fix=$({ on a xroce doctor eth0 || true; } |
		sed -En "/^(PROBLEM|advice) +$1 /{n; s/.*((ip link|ethtool) [^,]*).*/\\1/p}")
	[[ $fix ]] || fail "no fix for $1"
	on a sh -c "$fix"
}

test_with_no_engine_and_no_privilege() {
	local findings

	findings=$(as-nobody xroce doctor)
	expect_match "$findings" "^ok +engine +none is running"
	expect_match "$findings" " kernel +Linux $(uname -r)"
	expect_match "$findings" '^advice +privileges .*local-only'
	not engine_serves here
	expect_refusal 'nosuch0: no such interface' xroce doctor nosuch0
	expect_match "$(xroce doctor lo)" '^ok +udp +it is not Ethernet'
}

test_a_plain_user_is_checked_for_the_udp_port() {
	two_hosts
	OUTPUT=$(on a as-nobody xroce doctor eth0)
	expect_match "$OUTPUT" '^advice +privileges .*not for XDP'
	expect_match "$OUTPUT" '^ok +udp +any user'
	expect_no_match "$OUTPUT" '^[a-z]+ +(driver|memlock)'
}

test_xdp_needs_locked_memory() {
	need_root
	expect_match "$(prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock xroce doctor)" \
		'^advice +memlock +64 KiB'
}

test_its_fixes_work() {
	need_root
	need ethtool
	two_hosts
	on a ip link set dev eth0 down xdpgeneric obj "$BUILD/selftests/foreign_xdp.bpf.o" sec xdp
	expect_failure '^PROBLEM +link +eth0 is down' on a xroce doctor eth0
	expect_match "$OUTPUT" '^PROBLEM +xdp +another program \(foreign_xdp, id [0-9]+\)'
	apply_fix link
	within 5 link_is_up a
	apply_fix xdp
	apply_fix offloads
	! kernel_at_least 6 6 || apply_fix mtu
	expect_no_match "$(on a xroce doctor eth0)" '^(PROBLEM|advice) +(link|xdp|offloads|mtu)'
}

test_agrees_with_the_engine() {
	two_hosts 2200 3
	attach_xdp a
	expect_match "$(on a xroce doctor eth0)" '^ok +xdp .*adopt'
	start_engine a
	on a xroce doctor >findings
	expect_match "$(<findings)" '^ok +xdp +served as xroce0'
	expect_match "$(<findings)" "^ok +driver +veth has $(link_field a xdp_mode) XDP"
	expect_match "$(<findings)" "^ok +queues +$(link_field a queues) "
	expect_match "$(<findings)" " mtu +2200 allows path MTU $(link_field a active_mtu)"
}

test_a_bridge_is_slow_and_a_tiny_mtu_useless() {
	need_root
	ip link add br0 mtu 300 type bridge
	expect_failure '^advice +driver +bridge offers generic XDP' xroce doctor br0
	expect_match "$OUTPUT" '^PROBLEM +mtu +300 is too small'
}

test_unusable_runtime_directory() {
	expect_failure '^PROBLEM +engine' env XROCE_RUNTIME_DIR=relative xroce doctor
	expect_match "$OUTPUT" "fix: +XROCE_RUNTIME_DIR must be an absolute path"
}
