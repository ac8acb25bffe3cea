#!/bin/bash
# For the test of the runner. In the quick suite one of these passes, three fail and two are left out.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
prepare() { needs_root; }
test_passes() { holds .a <<<'{"a": true}'; }
test_is_not_quick() { takes_long; }
test_needs_root_through_a_function() { prepare; }
test_stops_at_its_first_failure() { false; true; }
test_no_json_is_no_proof() { holds .a </dev/null; }
test_a_failure_is_not_silence() { prints_nothing false; }
run_tests "$@"
