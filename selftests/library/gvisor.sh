# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# The local-only device and clusters inside gVisor, whose kernel is its own.
# shellcheck disable=SC2016 # Single quotes hold the inner shells' scripts.

options '*' timeout=180

# in_gvisor SCRIPT: sets OUTPUT. The script has 'eventually COMMAND...', which tries for 60 s.
in_gvisor() {
	need_root
	need runsc
	expect_status 0 runsc --root /run/runsc --network none --ignore-cgroups 'do' \
		env "PATH=$PATH" bash -euc '
		eventually() { until "$@"; do ((SECONDS < 60)); sleep 0.1; done; }
		dmesg | grep -q gVisor
		cd /tmp
		'"$1" </dev/null
}

test_the_local_device_carries_every_byte() {
	in_gvisor '
		run=(as-nobody xroce run -q exchange -m 4096 -s "rc/mixed|rc/write|ud/send")
		"${run[@]}" >/dev/null & server=$!
		eventually grep -q " 0A " /proc/net/tcp /proc/net/tcp6
		"${run[@]}" 127.0.0.1
		wait $server
		as-nobody xroce stop
		eventually eval "! compgen -G \"/tmp/xroce-*/*.sys\""'
	expect_equal "$(grep -c '^ok' <<<"$OUTPUT")" 6 "the number of scenarios that passed"
}

# The thread that stores received bytes wakes when the engine sees the session end.
test_descriptors_that_replace_the_librarys_stay_open() {
	in_gvisor 'xroce run -q client_memory replace_descriptors'
}

test_doctor_finds_no_problem() {
	in_gvisor 'xroce doctor'
	expect_match "$OUTPUT" 'too old for XDP'
}

# gVisor's SO_PEERCRED would make every client the engine's own user.
test_the_engine_knows_who_its_clients_are() {
	in_gvisor '
		xroce link add xroce0 netdev lo datapath udp
		as-nobody xroce run -q rdma_server & server=$!
		eventually eval "xroce res | grep LISTEN"
		xroce res | grep "pid $server comm rdma_server uid 65534 "
		as-nobody xroce stop && exit 1
		xroce run -q rdma_client -s 127.0.0.1
		wait $server'
	expect_match "$OUTPUT" 'rdma_client: end 0'
}

test_a_cluster_connects_its_nodes_and_ends_their_processes() {
	in_gvisor '
		cluster=(as-nobody xroce cluster)
		"${cluster[@]}" up -q --nodes 2
		"${cluster[@]}" exec node2 rdma_server & server=$!
		eventually eval "${cluster[*]} res | grep LISTEN"
		"${cluster[@]}" exec node1 rdma_client -s node2
		wait $server
		"${cluster[@]}" exec node2 env -i /usr/bin/setsid -f /bin/sleep 987
		eventually pgrep -fx "/bin/sleep 987"
		"${cluster[@]}" down
		eventually eval "! pgrep -r R,S -fx \"/bin/sleep 987\""'
	expect_match "$OUTPUT" 'rdma_client: end 0'
}
