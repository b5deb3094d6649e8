# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# make dist, and what installs and publishes its tarball: the Action and the workflow.
# shellcheck disable=SC2016 # Single quotes hold the inner shells' scripts.

# shellcheck source=selftests/packaging/tarball.bash
source "$TOP/selftests/packaging/tarball.bash"

options '*' timeout=180

test_needs_only_glibc_and_has_the_licences() {
	local root=/tmp/root library package

	make_dist
	unpack "$root"
	expect_equal "$(ldd "$root"/{bin/*,lib/*.so} | awk '$2 == "=>" { print $3 }' |
		grep -v "^$root/" | sed -E '/\/lib(c|m|dl|rt|pthread)\.so\.[0-9]$/d')" "" "what it takes from the system"
	expect_equal "$(find "$root" ! -perm -o+r)" "" "the list of files that others cannot read"
	[[ -s $root/LICENSE && -s $root/licenses/common-licenses/LGPL-2.1 ]]
	expect_no_match "$(ls "$root/lib/carried")" 'systemd|dbus|gcrypt'
	for library in "$root"/lib/carried/* lib{xdp,bpf,elf,cap,json-c}.a; do
		package=$(awk -v name="${library##*/}" '$1 == name { print $2 }' "$root/licenses/README")
		[[ -s $root/licenses/$package.copyright ]] || fail "$library has no licence"
	done
}

# If this reports a symbol, call a function that glibc 2.28 has, or define the symbol in
# tools/package/old_glibc.
test_needs_no_symbol_newer_than_glibc_2_28() {
	local file

	make_dist
	unpack /tmp/root
	cd /tmp/root || return
	for file in bin/* lib/*.so lib/carried/*; do
		objdump -T "$file" | awk -v file="$file" '/\*UND\*.*GLIBC_/ { print file, $NF, $(NF - 1) }'
	done >"$WORK/imports"
	expect_match "$(<"$WORK/imports")" '^bin/xroced pthread_create .?GLIBC_2'
	expect_no_match "$(<"$WORK/imports")" 'GLIBC_(2\.(29|[3-9][0-9])|[A-Z])'
}

test_has_the_header_for_tests() {
	local flags

	need cc pkg-config
	make_dist
	unpack /tmp/root
	read -ra flags < <(PKG_CONFIG_PATH=/tmp/root/share/pkgconfig pkg-config --cflags --libs xroce)
	cc -std=c99 -Wall -Wextra -Wpedantic -Werror "${flags[@]}" -xc - -o adds <<-END
		#include <xroce/faults.h>
		int main(void) { return xroce_fault_add("port-down=now") != 1; }
	END
	/tmp/root/bin/xroce run -q ./adds
	not ./adds
}

test_runs_from_anywhere_with_every_port() {
	local root="/tmp/some where" host

	make_dist
	unpack "$root"
	transfer here here 127.0.0.1 as-nobody "$root/bin/xroce" run --require-traffic
	expect_match "$(as-nobody "$root/bin/xroce" run --check ibv_devices)" xroce0
	expect_match "$(as-nobody "$root/bin/xroce" cluster run --nodes 2 -- ibv_devices)" xroce0
	two_hosts
	transfer b a "${IPV4[b]}" as-nobody "$root/bin/xroce" run --require-traffic --netdev eth0
	need_root
	for host in a b; do
		on "$host" as-nobody "$root/bin/xroce" stop
		on "$host" "$root/bin/xroce" link add xroce0 netdev eth0 datapath xdp
	done
	transfer b a "${IPV4[b]}" "$root/bin/xroce" run --require-traffic
	expect_counter a from_wire -gt 0
}

be_a_runner() {
	export RUNNER_TEMP=/tmp/runner GITHUB_ACTION_PATH=$TOP/tools/action
	export GITHUB_ENV=$WORK/exported GITHUB_PATH=$WORK/path GITHUB_OUTPUT=$WORK/outputs
	mkdir "$RUNNER_TEMP"
	touch "$GITHUB_ENV" "$GITHUB_PATH" "$GITHUB_OUTPUT"
}

test_action_installs_a_tarball() {
	local variables sum

	need curl
	make_dist
	be_a_runner
	INPUT_TARBALL=$TARBALL "$GITHUB_ACTION_PATH/install"
	expect_match "$("$(<path)/xroce" run ibv_devices)" xroce0
	expect_equal "$(<outputs)/bin" "prefix=$(<path)"
	expect_equal "$(<exported)" "" "what later steps get"

	sum=$(sha256sum "$TARBALL")
	INPUT_TARBALL=file://$TARBALL INPUT_SHA256=${sum%% *} INPUT_ENABLE=true "$GITHUB_ACTION_PATH/install"
	mapfile -t variables <exported
	xroce stop
	transfer here here 127.0.0.1 env "${variables[@]}"
}

test_action_refuses_bad_input() {
	local install=$TOP/tools/action/install

	need curl
	be_a_runner
	echo text >/tmp/bad.tar.gz
	expect_refusal 'no file /tmp/none' env INPUT_TARBALL=/tmp/none "$install"
	expect_failure 'cannot download' env INPUT_TARBALL=file:///tmp/none "$install"
	expect_refusal 'SHA-256 is .*, and not 00' env INPUT_TARBALL=/tmp/bad.tar.gz INPUT_SHA256=00 "$install"
	expect_failure 'cannot unpack' env INPUT_TARBALL=/tmp/bad.tar.gz "$install"
	expect_refusal 'true or false' env INPUT_ENABLE=yes "$install"
	expect_equal "$(cat exported path outputs)" "" "what later steps get"
}

test_cache_key_follows_the_source_and_glibc() {
	be_a_runner
	mkdir /tmp/copy
	cp -r "$TOP"/{Makefile,LICENSE,README.md,bpf,docs,include,tools,user} /tmp/copy
	"$GITHUB_ACTION_PATH/cache-key"
	/tmp/copy/tools/action/cache-key
	echo >>/tmp/copy/user/daemon/main.c
	/tmp/copy/tools/action/cache-key
	printf '#!/bin/sh\necho glibc 2.99\n' | install /dev/stdin /tmp/copy/getconf
	PATH=/tmp/copy:$PATH /tmp/copy/tools/action/cache-key
	expect_equal "$(uniq -c outputs | awk '/ key=xroce-/ { print $1 }' | xargs)" "2 1 1" "the runs of keys"
}

# docker runs its command on this machine, make reuses the build, apt-get fails, and gh records its
# arguments.
mock_commands() {
	mkdir /tmp/mocks
	ln -s "$BUILD" /tmp/xroce-build
	cat >/tmp/mocks/docker <<-'END'
		#!/bin/bash
		while [[ ${1:?no image} != debian:12 ]]; do
			[[ $1 != --env=* ]] || export "${1#--env=}"
			shift
		done
		PATH=/tmp/container:$PATH exec "${@:2}"
	END
	printf '#!/bin/sh\necho "$*" >/tmp/gh.arguments\n' >/tmp/mocks/gh
	mkdir /tmp/container
	printf '#!/bin/sh\nexec %s -o all -o man-pages -o dist-programs "$@"\n' "$(command -v make)" >/tmp/container/make
	printf '#!/bin/sh\nexit 1\n' >/tmp/container/apt-get
	chmod +x /tmp/{mocks,container}/*
	PATH=/tmp/mocks:$PATH
}

# run_steps FILE: each of its 'run' lines, which are all of one line.
run_steps() {
	local steps step

	mapfile -t steps < <(sed -n "s/^ *run: '\?\([^']*\)'\?\$/\1/p" "$TOP/$1")
	for step in "${steps[@]}"; do
		(cd "$TOP" && bash -e -c "$step")
	done
}

test_release_builds_installs_and_publishes() {
	local version

	need dpkg-shlibdeps
	version=$(xroce --version | cut -d ' ' -f 2)
	be_a_runner
	mock_commands
	run_steps tools/action/action.yml
	PATH=$(<path):$PATH
	expect_refusal "tag v$version" "$TOP/tools/package/publish" v0.0.0 "$RUNNER_TEMP/xroce-packages"
	GITHUB_REF_NAME=v$version run_steps .github/workflows/release.yml
	expect_match "$(</tmp/gh.arguments)" "^release create v$version .*\.tar\.gz xroce_.*\.deb SHA256SUMS\$"
	cd "$RUNNER_TEMP/xroce-packages" || return
	expect_equal "$(sha256sum --check SHA256SUMS | grep -c OK)" 2
}

test_action_builds_in_a_container_job() {
	need dpkg-shlibdeps
	be_a_runner
	mock_commands
	printf '#!/bin/sh\nexit 1\n' >/tmp/mocks/docker
	JOB_CONTAINER=1 PATH=/tmp/container:$PATH run_steps tools/action/action.yml
	expect_match "$("$(<path)/xroce" run ibv_devices)" xroce0
}

# The job can build nothing, as in a container of another family.
test_action_takes_the_release_of_its_tag() {
	local version release

	need curl
	version=$(xroce --version | cut -d ' ' -f 2)
	release=/tmp/server/owner/xroce/releases/download/v$version
	export GITHUB_SERVER_URL=file:///tmp/server ACTION_REPOSITORY=owner/xroce ACTION_REF=v$version
	export JOB_CONTAINER=1
	make_dist
	be_a_runner
	mkdir -p "$release" /tmp/mocks
	mv "$TARBALL" "$release"
	(cd "$release" && sha256sum xroce-* >SHA256SUMS)
	ln -s /bin/false /tmp/mocks/make
	ln -s /bin/false /tmp/mocks/apt-get
	PATH=/tmp/mocks:$PATH run_steps tools/action/action.yml
	expect_match "$("$(<path)/xroce" run ibv_devices)" xroce0

	echo >>"$release/${TARBALL##*/}"
	expect_failure "cannot build on this job's system" env "PATH=/tmp/mocks:$PATH" \
		"$GITHUB_ACTION_PATH/build" /tmp/damaged
	expect_match "$OUTPUT" 'with its checksum'
	expect_equal "$(ls /tmp/damaged)" "" "what was kept"
}
