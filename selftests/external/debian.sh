# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Debian's Ceph and Gloo.

# shellcheck source=selftests/external/external.bash
source "$TOP/selftests/external/external.bash"

CHECKED=()
FSID=0b1e5f6c-7a0e-4c52-9a55-3c1d2e4f5a6b

# The settings that docs/applications.md gives, and those of a cluster with one OSD in memory.
# shellcheck disable=SC2016 # The backquotes are Markdown's.
write_ceph_conf() {
	sed -n '/^## Ceph$/,/^```$/p' "$TOP/docs/applications.md" | sed '1,/^```ini$/d; /^```$/d'
	cat <<-END
		fsid = $FSID
		mon_host = v2:${IPV4[b]}:3300
		public_network = ${IPV4[b]}/24
		auth_cluster_required = none
		auth_service_required = none
		auth_client_required = none
		osd_objectstore = memstore
		osd_pool_default_size = 1
		osd_pool_default_pg_num = 4
		osd_crush_chooseleaf_type = 0
		mon_data = $WORK/mon
		osd_data = $WORK/osd
		run_dir = $WORK
		log_file = $WORK/\$name.txt
		mon_cluster_log_file = $WORK/cluster.txt
		mon_data_avail_crit = 0
		plugin_dir = $1/ceph
		erasure_code_dir = $1/ceph/erasure-code
		osd_class_dir = $1/rados-classes
	END
}

# ceph_command HOST COMMAND...
ceph_command() {
	on "$1" timeout 60 xroce run "${CHECKED[@]}" "${@:2}"
}

test_external_ceph() {
	local libraries

	use ceph
	libraries=$(echo "$ROOT"/usr/lib/*-linux-*)
	export LD_LIBRARY_PATH=$libraries:$libraries/ceph:${libraries/\/usr\/lib/\/lib} CEPH_CONF=$WORK/ceph.conf
	export PYTHONPATH=$ROOT/usr/lib/python3/dist-packages
	two_hosts
	start_engines
	write_ceph_conf "$libraries" >ceph.conf
	mkdir mon osd
	ceph_command b ceph-mon --mkfs -i b
	start mon b xroce run "${CHECKED[@]}" ceph-mon -f -i b
	await mon is_listening b
	expect_equal "$(ceph_command a ceph osd create)" 0 "the number of the OSD"
	ceph_command b ceph-osd --mkfs -i 0
	start osd b xroce run "${CHECKED[@]}" ceph-osd -f -i 0
	ceph_command a ceph osd pool create objects 4
	head -c $((8 * MIB)) /dev/urandom >original
	ceph_command a rados -p objects put object original
	expect_counter b rcvd_bytes -ge $((8 * MIB))
	carrying $((8 * MIB)) a ceph_command a rados -p objects get object copy
	cmp original copy
}

test_external_ceph_under_the_checker() {
	CHECKED=(--check-json "$WORK/findings.json")
	test_external_ceph
	expect_match "$(<"/proc/${PID[osd]}/maps")" 'libxroce-check\.so'
	expect_no_match "$(<findings.json)" '"severity":"error"'
}

test_external_gloo() {
	local libraries

	use gloo
	libraries=$ROOT/usr/lib:$(echo "$ROOT"/usr/lib/*-linux-*)
	export LD_LIBRARY_PATH=$libraries
	c++ -O1 -Wall -Wextra -Werror -isystem "$ROOT/usr/include" \
		"$TOP/selftests/external/gloo_allreduce.cc" -L"$ROOT/usr/lib" -lgloo -pthread -o allreduce
	two_hosts
	start_engines
	mkdir store
	start_rdma first a ./allreduce 0 store
	start_rdma second b ./allreduce 1 store
	finish first
	finish second
	expect_counter a rcvd_bytes -ge $((10 * MIB))
	expect_counter b rcvd_bytes -ge $((10 * MIB))
}
