# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# The tarball and the source on glibc 2.28: conda-forge's copy of AlmaLinux 8's, with GCC 9.
# shellcheck disable=SC2016 # Single quotes hold the inner shells' scripts.

# shellcheck source=selftests/external/external.bash
source "$TOP/selftests/external/external.bash"
# shellcheck source=selftests/packaging/tarball.bash
source "$TOP/selftests/packaging/tarball.bash"

options '*' timeout=600

# Makes /tmp/old, a system with that glibc, busybox, rdma-core and the tarball, and nothing else.
old_system() {
	local place

	need_root
	need busybox
	use glibc
	SYSROOT=$(echo "$ROOT"/*-conda-linux-gnu/sysroot) OLD_CC=$ROOT/bin/$(uname -m)-conda-linux-gnu-gcc
	make_dist
	mount -n --mkdir -t tmpfs -o mode=755 old /tmp/old
	unpack /tmp/old/xroce
	mkdir -m 1777 /tmp/old/{bin,tmp,run}
	cp "$(command -v busybox)" /tmp/old/bin
	chroot /tmp/old /bin/busybox --install -s /bin
	ln -s lib64 /tmp/old/lib
	mount -n --mkdir --bind "$SYSROOT/lib64" /tmp/old/lib64
	mount -n --mkdir --bind "$ROOT" /tmp/old/conda
	for place in /proc /dev /sys; do
		mount -n --mkdir --rbind "$place" "/tmp/old$place"
	done
	OLD=(env -i PATH=/xroce/bin:/conda/bin:/bin LD_LIBRARY_PATH=/conda/lib "$(command -v chroot)")
	AS_NOBODY=("${OLD[@]}" --userspec=65534:65534 /tmp/old)
	expect_match "$("${AS_NOBODY[@]}" /lib64/libc.so.6)" 'version 2\.28'
}

# build_program NAME: one of selftests/programs, for the old system.
build_program() {
	local sources

	mapfile -t sources < <(find "$TOP/selftests/programs" -path "*/programs/$1[./]*" -name "*.c")
	"$OLD_CC" -g -D_GNU_SOURCE -I"$TOP/selftests" -I"$ROOT/include" "${sources[@]}" \
		"$TOP"/selftests/programs/common/*.c -L"$ROOT/lib" -Wl,-rpath-link,"$ROOT/lib" \
		-lrdmacm -libverbs -pthread -ldl -o "/tmp/old/bin/$1"
}

test_external_the_tarball_runs() {
	local host function

	old_system
	transfer here here 127.0.0.1 "${AS_NOBODY[@]}" xroce run --require-traffic
	build_program list_files
	for function in readdir nftw fts; do
		expect_match "$("${AS_NOBODY[@]}" xroce run list_files $function /dev/infiniband)" uverbs0
	done
	"${AS_NOBODY[@]}" xroce cluster run --nodes 2 --require-traffic -- sh -ec '
		xroce cluster exec node2 rping -s -V -C 5 &
		for try in 1 2 3 4 5 6 7 8 9 10; do rping -c -V -C 5 -a node2 && exit; sleep 0.3; done
		exit 1'
	two_hosts
	transfer b a "${IPV4[b]}" "${AS_NOBODY[@]}" xroce run --require-traffic --netdev eth0
	for host in a b; do
		on "$host" "${AS_NOBODY[@]}" xroce stop
		on "$host" "${OLD[@]}" /tmp/old xroce link add xroce0 netdev eth0 datapath xdp
	done
	transfer b a "${IPV4[b]}" "${OLD[@]}" /tmp/old xroce run --require-traffic
}

test_external_the_checker_finds_a_mistake_and_its_stack() {
	old_system
	build_program hidden_bugs
	"${AS_NOBODY[@]}" xroce run --check hidden_bugs write_of_freed right
	expect_status 66 "${AS_NOBODY[@]}" xroce run --check hidden_bugs write_of_freed wrong
	expect_match "$OUTPUT" 'ERROR: xroce: freed-memory'
	expect_match "$OUTPUT" '#2 .*hidden_bugs'
}

# xroce and xroced link to this system's libraries, which need a newer glibc. So only the rebuilt
# libxroce.so is run on glibc 2.28.
test_external_the_source_builds() {
	local libraries library

	old_system
	libraries=/usr/lib/$(cc -print-multiarch)
	mkdir /tmp/libraries
	for library in xdp bpf mnl isal cap seccomp json-c; do
		ln -s "$libraries/lib$library.so" /tmp/libraries
	done
	make -s -j2 -C "$TOP" BUILD=/tmp/build CC="$OLD_CC" CFLAGS=-O0 LTO= \
		CPPFLAGS='-idirafter /usr/include -Werror=implicit-function-declaration' \
		LDFLAGS='-L/tmp/libraries -Wl,--allow-shlib-undefined'
	cp /tmp/build/lib/*.so /tmp/old/xroce/lib
	transfer here here 127.0.0.1 "${AS_NOBODY[@]}" xroce run --require-traffic
}
