# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# What the tests of xroced under trouble share: programs/stress_test, and what an engine holds.

# stress_test CASE NEAR [FAR]
stress_test() {
	LD_PRELOAD=$BUILD/lib/libxroce.so command stress_test "$@"
}

# start_stress_test NAME CASE NEAR [FAR]
start_stress_test() {
	start "$1" here env LD_PRELOAD="$BUILD/lib/libxroce.so" stress_test "${@:2}"
}

trips() {
	grep -c '^trip$' "$WORK/$1.log" || true
}

has_made_trips() {
	(($(trips "$1") >= $2))
}

# expect_flow NAME: the stream of that name makes three more round trips.
expect_flow() {
	await "$1" has_made_trips "$1" $(($(trips "$1") + 3))
}

# start_stream NAME NEAR [FAR]
start_stream() {
	start_stress_test "$1" stream "${@:2}"
	expect_flow "$1"
}

# stop_stream NAME: it must still flow, and must never have met an error.
stop_stream() {
	expect_flow "$1"
	stop "$1" TERM 0
}

# holdings PID: its descriptors, and the memory that it shares.
holdings() {
	local descriptors=("/proc/$1/fd"/*)

	echo "${#descriptors[@]} descriptors, $(grep -c ' rw-s ' "/proc/$1/maps" || true) shared mappings"
}

# engine_holdings HOST
engine_holdings() {
	echo "engine: $(holdings "$(engine_pid "$1")"); parent: $(holdings "${PID[engine-$1]}")"
}

holds() {
	[[ $(engine_holdings "$1") == "$2" ]]
}

declare -gA IDLE_HOLDINGS=()

# remember_idle HOST...: before the first client.
remember_idle() {
	local host

	for host; do
		within 5 holds_steadily "$host"
	done
}

holds_steadily() {
	IDLE_HOLDINGS[$1]=$(engine_holdings "$1")
	[[ -z $(on "$1" ss -Hx state established src '*/xroce*') ]] && holds "$1" "${IDLE_HOLDINGS[$1]}"
}

# expect_idle HOST...: the engine holds no more than it did before its first client.
expect_idle() {
	local host

	for host; do
		within 5 has_no_objects "$host"
		(within 5 holds "$host" "${IDLE_HOLDINGS[$host]}") ||
			expect_equal "$(engine_holdings "$host")" "${IDLE_HOLDINGS[$host]}" "what $host holds"
		expect_counter "$host" objects_freed -eq "$(counter "$host" objects_created)"
		expect_counter "$host" clients_closed -eq "$(counter "$host" clients_opened)"
	done
}

# under_sanitizer address|thread|sharing: the engines started from here on are that build.
under_sanitizer() {
	mkdir "$WORK/$1"
	# Older sanitizers cannot place their shadow memory under the widest address randomisation.
	printf '#!/bin/sh\nexec setarch -R %s "$@"\n' "$BUILD/selftests/$1/xroced" >"$WORK/$1/xroced"
	chmod +x "$WORK/$1/xroced"
	PATH=$WORK/$1:$PATH
	# The search for leaks needs ptrace, which the engine has given up.
	export ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1
}

# start_counted FILE HOST ARGUMENT...: xroced with faults.c, which shares that file with the test.
start_counted() {
	need_root
	touch "$1"
	start "engine-$2" "$2" env FAULTS="$1" LD_PRELOAD="$BUILD/selftests/faults.so" xroced "${@:3}"
}

# blocks FILE: how many the parent and the engine have allocated.
blocks() {
	echo "$(od -An -td8 -j32 -N16 "$1" | xargs) blocks"
}

# user UID: sets AS to the words that run a program as that user.
user() {
	AS=(setpriv --reuid="$1" --regid="$1" --clear-groups --)
}

# as UID HOST PROGRAM...
as() {
	user "$1"
	on "$2" "${AS[@]}" "${@:3}"
}

# start_bad_client UID HOST CASE: returns once the client has begun to misbehave.
start_bad_client() {
	user "$1"
	start bad_client "$2" "${AS[@]}" bad_client "$3"
	await_output bad_client '^ready$'
}
