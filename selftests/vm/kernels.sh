# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# One boot for each kernel, with the runner inside. The guest's results count as this run's.

# in_guest KERNEL [NAME...]
in_guest() {
	local status=0

	OUT=$WORK "$TOP/selftests/vm/boot" "$1" selftests/run --guest "${@:2}" \
		>results.tap 2>boot.log || status=$?
	((status != 69)) || lacking "a guest: $(tail -n 1 boot.log)"
	((status != 0)) || expect_match "$(tail -n 1 results.tap)" '^[0-9]+ passed, 0 failed'
	exit "$status"
}

read -ra chosen <<<"${GUEST_TESTS-}"
add_test debian_6.1 in_guest 6.1 "${chosen[@]}"
add_test debian_6.12 in_guest 6.12 "${chosen[@]}"
add_test debian_newest in_guest newest "${chosen[@]}"
add_test own in_guest "${KERNEL-}" "${chosen[@]}"
options 'debian_*' bare manual timeout=5400
options own bare manual timeout=5400

# What 'make check' has time for: all that cannot be tested without a guest. Most cases against
# Soft-RoCE run on one port here, and on both in 'make check-vm'.
add_test quick in_guest 6.12 vm/virtio \
	interop/{reliable_1024,connection_manager,odd_read_depth,smaller_mtu_at_the_peer,vlan} \
	interop/{reliable_4096,stock_programs,other_verbs,vlan}@udp living_together \
	udp_port/{bond,macvlan,wireguard} vlan_mtu_and_priority 'nics/bond_*' 'nics/dispatcher_*'
options quick bare early timeout=3600
