# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck shell=bash
# rdma-core's own tests, from python3-pyverbs, on a veth device.

options '*' timeout=300 early

SUITE=/usr/share/doc/rdma-core/tests

# Turns the verbose output of unittest into TAP.
unittest_to_tap() {
	awk '
		/^=====/ { exit }
		match($0, /^test_[a-z0-9_]+ \(tests\.[A-Za-z0-9_.]+\)/) {
			name = substr($2, 8, length($2) - 8)
			if (name !~ "\\." $1 "$")
				name = name "." $1
		}
		name && match($0, /(^|\.\.\. )(ok|FAIL|ERROR|skipped .*)$/) {
			verdict = substr($0, RSTART)
			sub(/^\.\.\. /, "", verdict)
			note = sub(/^skipped /, "", verdict) ? " # SKIP " verdict : ""
			print (verdict == "ok" || note ? "ok " : "not ok ") ++count " " name note
			name = ""
		}
		END { print "1.." count + 0 }'
}

# run_suite PASSES MODULE...: none of their tests may fail, and at least so many must pass.
run_suite() {
	local status=0

	[[ -e $SUITE/run_tests.py ]] || lacking "python3-pyverbs and its tests in $SUITE"
	cp -r "$SUITE" tests
	gunzip -r tests
	two_hosts
	start_engine a
	on a xroce run /usr/bin/python3 -B tests/run_tests.py -v "${@:2}" >unittest.log 2>&1 ||
		status=$?
	unittest_to_tap <unittest.log >results.tap
	expect_equal "$status" 0 "the suite's exit status"
	expect_number "$(grep -cE '^ok [^#]*$' results.tap)" -ge "$1" "the number of passes"
	within 5 has_no_objects a
	stop_engine a
}

# Every vendor-neutral module.
test_verbs() {
	run_suite 138 test_{addr,atomic,cq,cq_events,cqex,device,flow,fork,mr,odp,parent_domain,pd} \
		test_{qp,qpex,rdmacm,relaxed_ordering,rss_traffic,shared_pd,tag_matching}
	expect_equal "$(grep -cE '^ok [0-9]+ test_rdmacm[^#]*$' results.tap)" 10 "the CM's passes"
}
