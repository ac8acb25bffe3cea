#!/bin/bash
# The project's own checks can fail: the runner, its assertions, and the check for include cycles.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

test_an_include_cycle_between_folders_is_found_and_named() {
	mkdir -p top/sub other
	printf '#include "%s"\n' top/own.h top/sub/a.h generated.h >top/main.c
	echo '#include "other/b.h"' >top/sub/a.h
	echo '#include <sys/types.h>' >other/b.h
	"$ROOT/tests/folder-cycles" top/main.c top/sub/a.h other/b.h
	echo '#include "top/own.h"' >>other/b.h
	exits 1 "in a circle" "$ROOT/tests/folder-cycles" top/main.c top/sub/a.h other/b.h
	same "$(sed -n 's/^tsort: \([a-z/]*\)$/\1/p' err | sort | xargs)" "other top top/sub"
}

test_the_runner_finds_new_tests_and_counts_every_way_of_failing() {
	mkdir -p tests/e2e
	cp -r "$ROOT"/tests/{run,support} tests/
	cp "$ROOT/tests/programs/sample_tests.sh" tests/e2e/new_test.sh
	echo 'test_is_never_run() { true; }' >tests/e2e/forgetful_test.sh
	touch tests/e2e/empty_test.sh
	# There are no unit tests here, which is a failure too.
	exits 1 "" tests/run quick
	grep -q '^1 passed, 6 failed, 0 skipped' out || fail "$(<out)"
}

run_tests "$@"
