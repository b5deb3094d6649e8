# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# tools/demo, which is the first thing that a newcomer sees.

# demo WORDS [PREFIX...]
demo() {
	start demo here "${@:2}" "$TOP/tools/demo"
	finish demo
	expect_match "$(output demo)" '^1000 iters in '
	expect_match "$(output demo)" 'sent_pkts +[1-9]'
	expect_match "$(output demo)" "$1"
	expect_no_match "$(output demo)" '^  [a-z_]+ +0$'
	expect_match "$(output demo | tail -n 6)" '^To try next'
}

test_as_root() {
	need_root
	demo 'steered by XDP'
	expect_equal "$(ip netns list; pgrep xroced)" "" "what it left behind"
}

test_as_nobody() {
	demo 'needed no privilege' as-nobody
}
