# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# Programs copy their own bytes, and the engine steps in when they are stopped or meet a bad address.
# shellcheck source=selftests/daemon/engines.bash
source "$TOP/selftests/daemon/engines.bash"

options '*' timeout=180

# The library copies on x86-64, where the C library has registered rseq.
expect_library_copies() {
	[[ $(uname -m) != x86_64 ]] || expect_counter "$1" library_copies -gt 0
	[[ $(uname -m) != x86_64 ]] || expect_counter "$1" pair_copies -gt 0
}

test_cases() {
	local name

	start_engine here --local
	for name in $(client_memory copies); do
		xroce run client_memory copies "$name" || fail "the case $name failed"
	done
	expect_library_copies here
}

test_another_user_copies_too() {
	local name

	two_hosts 4200
	start_engine a
	for name in $(client_memory copies | grep -E 'bad_address|stopped_thread'); do
		as 1 a xroce run client_memory copies "$name" || fail "the case $name failed"
	done
	expect_library_copies a
	expect_counter a fast_copies -eq 0
}

# The checker reads send buffers too.
test_the_checker_survives_a_bad_address() {
	start_engine here --local
	xroce run --check client_memory copies a_bad_address_fails_the_request || (($? == 66))
}

test_the_threads_of_check_and_explain_give_way() {
	local name

	start_engine here --local
	for name in the_thread_lets_namespaces_change the_thread_survives_fork_and_ends_with_the_program; do
		xroce run --explain client_memory copies "$name"
		xroce run --check --explain client_memory copies "$name"
	done
}

test_the_engine_copies_at_once_for_a_program_that_awaits_an_event() {
	start_engine here --local
	xroce run client_memory copies a_poll_of_an_armed_cq_draws_no_copies
	within 5 counter_is here fast_copies -gt 0
	expect_counter here copies_taken_back -eq 0
	expect_counter here library_copies -eq 0
}

test_the_engine_copies_for_a_program_without_rseq() {
	start_engine here --local
	GLIBC_TUNABLES=glibc.pthread.rseq=0 xroce run client_memory copies the_last_word_lands_last_and_once
	expect_counter here library_copies -eq 0
}
