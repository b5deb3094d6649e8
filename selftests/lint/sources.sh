# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# clang-format, clang-tidy and shellcheck on every file, in the CPU time that the other tests leave.

test_are_clean() {
	need clang-format clang-tidy shellcheck
	chrt --idle 0 "$TOP/tools/lint"
}
options are_clean bare background timeout=5400
