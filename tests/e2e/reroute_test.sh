#!/bin/bash
# `bench/run reroute` runs every case and policy. Nothing here depends on how fast they are.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Its emulated SSDs have fixed seeds.
reroute() {
	runs_alone
	"$ROOT/bench/run" reroute --rounds 1 --time 40ms --warm-up 0 "$@" >printed 2>agent.log
	tail -n 1 printed >result
}

# shellcheck disable=SC2016 # the dollars are jq's
test_every_case_reports_every_policy() {
	needs_root
	plain_build_only
	reroute
	same "$(jq -r '.cases | keys | join(" ")' result)" "busy freezes hard-disk jittered-stalls mixed-sizes timer"
	holds '[del(.cases), .cases[]] | all(.blkcast.not_steering as $unsteered |
		keys - [$unsteered] == ["blkcast", "blkcast+hedge", "blkcast-rule", "hedge", "ideal",
			"least-outstanding", "least-outstanding+hedge", "peak-ewma"] and
		(.[$unsteered] | .moved == 0 and .extra_reads == 0 and .mean_vs_not_steering == 1) and
		(map(.all_reads.reads) | unique | length == 1) and
		all(.[]; .mean_us > 0 and .p95_us <= .p99_us and .p99_us <= .p999_us and .p99_vs_not_steering > 0))' result
	holds 'del(.cases) | all(.[][
		"mean_us", "p95_us", "p99_us", "extra_reads", "over_1ms", "off_primary", "mean_vs_primary", "mean_us_min", "mean_us_max"
	]; type == "number")' result
	same "$(jq -r .cases.busy.blkcast.not_steering result)" in-turn
	same "$(grep -c 'times the p99 of not steering' printed)" 7
	grep -q 'times the mean of the ideal rule' printed
}

test_a_case_and_a_policy_can_be_picked() {
	needs_root
	plain_build_only
	reroute --case busy --policy blkcast
	same "$(jq -c '[keys, (.cases | map_values(keys))]' result)" '[["cases"],{"busy":["blkcast","in-turn"]}]'
	exits 1 "expected one of" "$ROOT/bench/run" reroute --case idle
}

run_tests "$@"
