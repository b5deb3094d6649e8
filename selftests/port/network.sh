# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Links, addresses, routes and neighbours, as rtnetlink gives them to a confined engine.

# shellcheck source=selftests/port/mock_engine.bash
source "$TOP/selftests/port/mock_engine.bash"

test_links() {
	two_hosts 4200 3
	configure a "link set eth0 address 02:00:00:00:00:0a"
	mock_engine a a nobody
	expect_answer a "link eth0" "^eth0 02:00:00:00:00:0a mtu 4200 carrier 1 queues 3 speed 10000 "
	configure b "link set eth0 down"
	expect_answer a "link eth0" " carrier 0"
	expect_answer a "link lo" " carrier 1 queues 1 speed 0 "
	expect_answer a "link eth9" ^ENODEV
}

test_only_usable_addresses_are_listed() {
	two_hosts
	mock_engine a
	configure a "address add ${IPV6[b]}/64 dev eth0" "address add 198.51.100.1 peer 198.51.100.2 dev eth0"
	expect_equal "$(ask a list eth0)" "192.0.2.1;198.51.100.1;2001:db8::1;fe80::1 link;"
	expect_answer a list "^127.0.0.1;192.0.2.1;.*;::1;"
	printf 'address add 10.0.%s/32 dev eth0\n' {0..7}.{1..250} | on a ip -batch -
	expect_equal "$(ask a list eth0 | tr ';' '\n' | grep -c '^10\.')" 2000
}

test_vlans_on_top_belong_to_the_port() {
	local index

	two_hosts
	configure a "link add link eth0 name tagged up type vlan id 5" \
		"address add 198.51.100.1/24 dev tagged"
	serve a
	index=$(on a cat /sys/class/net/tagged/ifindex)
	expect_answer a "link tagged" "vlan 5$"
	expect_answer a "list eth0" "^192.0.2.1;198.51.100.1 vlan 5;"
	tell a join "$index" 239.0.0.1
	expect_match "$(on a ip maddress show dev tagged)" 239.0.0.1
	tell a prompt "$index" 198.51.100.2
}
options vlans_on_top_belong_to_the_port guest_only

test_routes() {
	two_hosts
	mock_engine a
	configure a "route add 198.51.100.0/24 via ${IPV4[b]}" "route add 2001:db8:1::/48 via ${IPV6[b]}" \
		"route add 203.0.113.0/24 via inet6 fe80::2 dev eth0" "address add 192.0.2.9/24 dev eth0"
	expect_answer a "route 192.0.2.2" "^eth0 from 192.0.2.1 to 192.0.2.2$"
	expect_answer a "route 192.0.2.2 192.0.2.9 eth0" "^eth0 from 192.0.2.9 to 192.0.2.2$"
	expect_answer a "route 198.51.100.7" "^eth0 from 192.0.2.1 via 192.0.2.2$"
	expect_answer a "route 203.0.113.7" "^eth0 from 192.0.2.1 via fe80::2$"
	expect_answer a "route 2001:db8:1::7" "^eth0 from 2001:db8::1 via 2001:db8::2$"
	expect_answer a "route fe80::2 fe80::1 eth0" "^eth0 from fe80::1 to fe80::2$"
	expect_answer a "route 192.0.2.9 192.0.2.1 eth0" ^local
	expect_answer a "route 2001:db8::1 2001:db8::1 eth0" ^local
	expect_answer a "route 127.0.0.1" ^local
	expect_answer a "route 10.0.0.1" ^ENETUNREACH
	expect_answer a "route 192.0.2.2 2001:db8::1" ^EAFNOSUPPORT
}

test_neighbours_are_resolved_and_refreshed() {
	local mac address

	two_hosts
	serve a
	mac=$(on b cat /sys/class/net/eth0/address)
	for address in "${IPV4[b]}" "${IPV6[b]}"; do
		expect_answer a "neighbour eth0 $address" "^$address$"
		tell a prompt 0 "$address"
		within 5 answers a events "neighbour $address $mac;"
		configure a "neighbour change $address dev eth0 lladdr $mac nud stale"
		expect_answer a "neighbour eth0 $address" "$mac stale$"
		tell a prompt 0 "$address"
		expect_answer a "neighbour eth0 $address" "$mac$"
	done
	tell a prompt 0 192.0.2.9
	within 10 answers a events "neighbour 192.0.2.9 failed;"
	expect_answer a "prompt 1 127.0.0.2" ^ENODEV
}
options neighbours_are_resolved_and_refreshed guest

test_a_permanent_neighbour_stays_so() {
	two_hosts
	serve a
	configure a "neighbour add 192.0.2.9 dev eth0 lladdr 02:00:00:00:00:09"
	tell a prompt 0 192.0.2.9
	expect_answer a "neighbour eth0 192.0.2.9" "02:00:00:00:00:09 fixed$"
}

test_changes_are_reported() {
	two_hosts
	mock_engine a a nobody
	configure a "address add 198.51.100.1/24 dev eth0"
	expect_answer a events "address;.*route;"
	configure a "address del 198.51.100.1/24 dev eth0" "link set eth0 mtu 1400"
	expect_answer a events "address removed;.*link;"
	configure a "link add br0 type bridge" "link set eth0 master br0" "link set eth0 nomaster"
	expect_no_match "$(ask a events)" "link removed"
	printf 'route add 10.0.%s dev eth0\n' {0..39}.{1..250} | on a ip -batch -
	expect_answer a events "^everything;$"
	configure a "link del eth0"
	within 5 answers a events "link removed;"
}
