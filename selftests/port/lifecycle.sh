# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Attaching and adopting the program, and the lives of xroced's two processes.

# shellcheck source=selftests/port/mock_engine.bash
source "$TOP/selftests/port/mock_engine.bash"

options 'adopts_*' guest
options '*_killed' guest
options '*_keeps_*' guest

test_own_program_comes_and_goes() {
	two_hosts
	mock_engine a
	expect_answer a "open eth0" "^native XDP, copy mode \(the driver has no zero-copy\), 1 queue;"
	on a ping -c 1 -W 5 "${IPV4[b]}"
	expect_match "$(bpftool map dump id "$(map_id a xroce_driver)")" '"interface": "eth0"'
	tell a close
	has_no_program a
	expect_answer a "open eth0 1" "^generic XDP \(as asked\), copy mode"
	stop a TERM 0
	has_no_program a
	expect_equal "$(output a)" "xroced: cleaned up last"
}

test_generic_is_the_fallback() {
	add_hosts a
	configure a "link add br0 type bridge"
	mock_engine a
	expect_answer a "open br0" "^generic XDP \(the driver has no native XDP"
}

# adoption MTU MODE SECTION WORD
adoption() {
	local id

	two_hosts "$1"
	attach b "$2" "$3"
	id=$(program_id b)
	serve a
	mock_engine b
	expect_answer b "open eth0" "^$4 XDP \(adopted program $id\)"
	tell b steer "${IPV4[b]}"
	expect_delivery "${IPV4[b]}"
	stop b INT 0
	expect_equal "$(program_id b)" "$id"
	tell a send 0 "${IPV4[b]}" 1 100 0
	within 2 has_verdicts b pass_no_engine 1
}
add_test adopts_native adoption 1500 xdpdrv xdp native
add_test adopts_frags adoption 4200 xdpdrv xdp.frags native
add_test adopts_generic adoption 4200 xdpgeneric xdp generic

# patched_object OLD NEW: a copy of the program with some bytes changed.
patched_object() {
	LC_ALL=C sed "s/$1/$2/g" "$BUILD/bpf/xroce.bpf.o" >patched.o
	on a ip link set dev eth0 xdp obj patched.o sec xdp
}

# foreign_program OLD NEW REGEX
foreign_program() {
	local id

	two_hosts
	mock_engine a
	patched_object "$1" "$2"
	id=$(program_id a)
	expect_answer a "open eth0" "$3.*'ip link set dev eth0 xdp off'"
	expect_equal "$(program_id a)" "$id"
}
add_test leaves_a_stranger foreign_program xroce other "^EEXIST .*another XDP program \(other, id"
add_test leaves_another_layout foreign_program _addrs _other "^EPROTO .*another version"

test_bad_interfaces_are_refused() {
	two_hosts
	mock_engine a
	expect_answer a "open eth9" "^ENODEV eth9: no such interface"
	expect_answer a "open a-name-that-is-too-long" "^ENODEV .*no such interface"
	expect_answer a "open lo" "^EINVAL lo: loopback"
	expect_answer a "open eth0 256" "^EINVAL .*malformed"
	has_no_program a
	expect_answer a "open eth0" max_packet
	expect_answer a "open eth0" "^EEXIST .*has a device already"
}

# second_engine PREPARATION: it is refused, and the first goes on.
second_engine() {
	two_hosts
	"$1" b
	serve a
	serve b
	mock_engine second b
	has_said second "UDP port 4791 is held"
	expect_answer second "open eth0" "^EBUSY eth0: another xroced"
	stop second TERM 0
	expect_delivery "${IPV4[b]}"
}
add_test one_engine_for_an_own_program second_engine true
add_test one_engine_for_an_adopted_program second_engine attach

is_gone() {
	[[ ! -e /proc/$1 || $(<"/proc/$1/stat") == *") Z "* ]]
}

# kill_one_process VICTIM PREPARATION: the other process follows, and a new engine starts at once.
kill_one_process() {
	local engine

	two_hosts
	"$2" b
	serve a
	mock_engine b b nobody
	expect_answer b "open eth0" max_packet
	tell b steer 192.0.2.9
	engine=$(<b.pid)
	mock_engine next b
	if [[ $1 == engine ]]; then kill -KILL "$engine"; else kill -KILL "${PID[b]}"; fi
	expect_answer next "open eth0" max_packet
	finish b 137
	within 2 is_gone "$engine"
	[[ $1 == parent ]] || has_said b "cleaned up"

	tell next steer "${IPV4[b]}"
	tell a send 0 192.0.2.9 1 200 0
	tell a send 0 "${IPV4[b]}" 1 100 0
	expect_received next 0 1 100
}
add_test engine_killed kill_one_process engine true
add_test parent_killed kill_one_process parent true
add_test parent_killed_after_adoption kill_one_process parent attach

test_the_engines_status_is_the_parents() {
	two_hosts
	serve a
	echo "exit 7" >&"${ASK[a]}"
	finish a 7
	has_no_program a
}

test_changes_are_noticed() {
	two_hosts 1500 2
	on b ethtool -L eth0 tx 1
	on a ethtool -L eth0 rx 1
	attach a
	serve a
	expect_answer a check healthy
	configure a "link set eth0 xdp off"
	expect_answer a check "program was detached"
	tell a close
	expect_answer a "open eth0" "^native XDP, .*1 queue"
	on a ethtool -L eth0 rx 2
	expect_answer a check "queues went from 1 to 2"
	tell a close
	expect_answer a "open eth0" "2 queues"
	configure a "link del eth0"
	expect_answer a check "interface is gone"
	tell a close
}

test_ports_leave_no_descriptors() {
	local before

	two_hosts 1500 2
	serve a
	tell a close
	before=$(echo /proc/{"${PID[a]}","$(<a.pid)"}/fd/*)
	for _ in 1 2 3; do
		expect_answer a "open eth0" max_packet
		tell a join 0 239.0.0.1 ff0e::1
		tell a close
	done
	expect_equal "$(echo /proc/{"${PID[a]}","$(<a.pid)"}/fd/*)" "$before"
	expect_no_match "$(cat /proc/{"${PID[a]}","$(<a.pid)"}/maps)" 'xroce-frames|socket:|bpf-map'
}

# confinement UID CAPABILITIES [USER]
confinement() {
	local status field

	add_hosts a
	mock_engine a a "${@:3}"
	status=$(<"/proc/$(<a.pid)/status")
	expect_match "$status" "^Uid:(\s$1){4}$"
	for field in CapEff CapPrm CapBnd; do
		expect_match "$status" "^$field:\s0*$2$"
	done
	expect_match "$status" "^NoNewPrivs:\s1"
	expect_equal "$(ask a calls)" "unix;netlink;thread;"
	# The files of a process that is not dumpable belong to root.
	expect_equal "$(stat -c %u "/proc/$(<a.pid)/mem")" 0
}
add_test root_keeps_only_ptrace confinement 0 80000
add_test a_user_keeps_nothing confinement 65534 0 nobody

test_an_unknown_user_is_refused() {
	touch in
	expect_refusal "no-such-user: no such user" "$BUILD/selftests/mock-engine" in out no-such-user
	expect_refusal "no such user" "$BUILD/selftests/mock-engine" in out 4294967295
}
