#!/bin/bash
# train, predict and eval, on a made-up trace and on real ones.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

test_every_command_has_help_and_refuses_wrong_usage() {
	local command
	for command in run status top doctor events record train predict eval report; do
		blkcast --help | grep "^  $command "
		blkcast $command --help | grep "^usage: blkcast $command"
		exits 2 "unknown option --nonsense" blkcast $command --nonsense
	done
	exits 2 "usage: blkcast COMMAND" blkcast
	exits 2 'unknown command "trian"' blkcast trian
	exits 2 "expected -o MODEL" blkcast train trace.csv
	exits 2 "expected a MODEL and a TRACE" blkcast predict model
	exits 2 '--delay is "100", expected a time with its unit' blkcast predict model trace.csv --delay 100
	exits 2 '--until is "60", expected a share' blkcast eval trace.csv --until 60
	exits 2 '--threshold is "fast"' blkcast eval trace.csv --threshold fast
	exits 2 "expected a COMMAND after --" blkcast record sda -o trace.csv --
}

test_train_predict_and_eval_work_together() {
	stalling_trace >trace.csv
	prints_nothing blkcast train trace.csv -o model --history 8 --run-length 3
	blkcast predict model trace.csv >scores.csv
	same "$(head -n 1 scores.csv)" issue_ns,score,slow,slowdown
	cmp <(grep -v ,F, trace.csv | cut -d, -f1) <(cut -d, -f1 scores.csv)
	same "$(tail -n +2 scores.csv | cut -d, -f3 | sort -u | xargs)" "0 1"
	blkcast predict model trace.csv --delay 5ms >delayed.csv
	! cmp -s delayed.csv scores.csv || fail "--delay does nothing"
	exits 1 "cannot write the output" sh -c 'blkcast predict model trace.csv >/dev/full'

	blkcast eval trace.csv --json >eval.json
	holds '.model.average_precision > 0.8 and (.rules | length) == 5 and all(.rules[]; .recall > 0)' eval.json
	blkcast eval trace.csv --model model | grep -E '^oldest in flight +0\.[0-9]+'
}

# shellcheck disable=SC2016 # the dollars are jq's
test_eval_leads_with_what_a_second_disk_would_gain() {
	stalling_trace >trace.csv
	blkcast eval trace.csv --json | holds '.second_disk | .recorded.mean_ns as $before | .time_from == "net" and
		.age_ns == 750000 and .recorded.p999_ns == null and .hedged.extra > 0.05 and
		all(.net, .rule; .mean_ns < $before / 2 and .moved > 0.05 and .dodged > 0.5)'

	local old=$ROOT/tests/release/latency.safetensors
	blkcast eval trace.csv --model "$old" >out
	same "$(grep -Eo '^(as recorded|steered by the [a-z]+|hedged)' out | xargs)" "as recorded steered by the rule hedged"
	grep -q 'no head' out
	grep -q 'no load' out
	blkcast eval trace.csv --model "$old" --delay 2ms --json |
		holds '.second_disk | .time_from == "rule" and .net == null and .age_ns == 2000000'

	sed 's/,R,/,W,/' trace.csv >writes.csv
	blkcast eval writes.csv --model "$old" >out
	grep -q 'too few reads to steer: 0,' out
	! grep -q P99 out || fail "it gives figures for no reads"
}

test_eval_estimates_hedging_even_with_no_slow_run() {
	stalling_trace | awk -F, -v OFS=, 'NR > 1 { $1 = NR "000000"; $2 = NR % 37 ? 50000 : 900000 } 1' >spikes.csv
	exits 1 "so there is nothing to learn" blkcast eval spikes.csv --json
	holds '.second_disk | .net == null and .hedged.p99_ns < .recorded.p99_ns / 2' out
	exits 1 "so there is nothing to score" blkcast eval spikes.csv --model "$ROOT/tests/release/latency.safetensors"
	grep -q '^hedged ' out
}

test_until_keeps_the_rest_of_the_trace_out_of_the_model() {
	stalling_trace >trace.csv
	awk -F, -v OFS=, 'NR > 4900 { $2 *= 7; $4 = 512 } 1' trace.csv >other.csv
	blkcast train trace.csv -o first --until 0.6
	blkcast train other.csv -o second --until 0.6
	cmp first second
}

test_a_failure_leaves_the_old_model() {
	stalling_trace >trace.csv
	echo old >model
	sed '812s/,[0-9]*,/,n\/a,/' trace.csv >bad.csv
	exits 1 'bad.csv:812: latency_ns is "n/a", expected a number' blkcast train bad.csv -o model
	exits 1 "nothing to learn" blkcast train trace.csv -o model --threshold 1s
	exits 1 "would overwrite the input" blkcast train trace.csv -o ./trace.csv
	exits 1 "absent/model: cannot write" blkcast train trace.csv -o absent/model
	exits 1 "model: byte 0: not a safetensors file" blkcast predict model trace.csv
	same "$(<model)" old
}

test_a_fio_latency_log_is_refused_with_a_pointer_to_record() {
	fio --name=load --filename=data --size=1m --write_lat_log=fio --output=fio.log
	exits 1 "fio_clat.1.log:1: this is a fio latency log" blkcast eval fio_clat.1.log
	grep -q "blkcast record" err
}

test_input_past_a_limit_is_refused_at_once() {
	local header=issue_ns,latency_ns,op,bytes,tid
	{ printf %s $header && seq -f ,c%g 5000 | tr -d '\n'; } >wide.csv
	exits 1 "over the limit of 4096 columns" blkcast eval wide.csv
	{ echo $header && head -c 70000 /dev/zero | tr '\0' 1; } >long.csv
	exits 1 "long.csv:2: the line is longer than 65536 bytes" blkcast eval long.csv
	{ echo $header && seq -f "1,1,R,1,%g$(printf %60000s '')" 4000; } | zstd -q >bomb.csv.zst
	exits 1 "unpacks to over 900 times its size" blkcast eval bomb.csv.zst
}

# shellcheck disable=SC2016 # the dollars are jq's
test_real_traces_are_forecast_better_than_by_any_rule() {
	takes_long
	[[ -d $SHARED/data/traces ]] || skip "needs the real traces; see BLKCAST_SHARED in docs/testing.md"
	local traces=("$SHARED"/data/traces/*.csv.gz) trace
	! is_sanitized || traces=("$SHARED"/data/traces/nvme-tencent-379.csv.gz)
	for trace in "${traces[@]}"; do
		blkcast train "$trace" -o model --until 0.6 --threshold p90
		blkcast predict model "$trace" >scores.csv
		"$SHARED/tools/score-latency" "$trace" scores.csv | tee theirs.json >>all.json

		# Our scoring must agree with the independent one, which alone labels the last four I/Os.
		blkcast eval "$trace" --model model --json >ours.json
		holds -s '.[0] as $ours | .[1] | .threshold_ns == $ours.threshold_ns and
			(.model - $ours.model.average_precision | fabs) < 0.01 and
			(.best_rule - ([$ours.rules[1:][].average_precision] | max) | fabs) < 0.01' ours.json theirs.json
	done
	cat all.json
	is_sanitized || holds -s '(map(.model) | add / length) as $mean | $mean >= 0.34 and all(.model >= .best_rule - 0.03)' all.json
}

# shellcheck disable=SC2016 # the dollars are jq's
test_a_reader_of_real_traces_dodges_more_lateness_than_by_any_rule() {
	plain_build_only
	takes_long
	[[ -d $SHARED/data/traces ]] || skip "needs the real traces; see BLKCAST_SHARED in docs/testing.md"
	local trace
	for trace in "$SHARED"/data/traces/*.csv.gz; do
		blkcast train "$trace" -o model --until 0.6 --delay 500us
		blkcast predict model "$trace" --delay 500us >scores.csv
		"$SHARED/tools/score-steering" "$trace" scores.csv | tee -a all.json
	done
	holds -s 'length == 8 and (map(.model) | add / length) >= 0.47 and all(.model >= .best_rule - 0.1)' all.json
}

test_the_forecast_benchmark_has_a_row_for_every_net_and_rule() {
	plain_build_only
	takes_long
	stalling_trace >trace.csv
	"$ROOT/bench/run" forecast trace.csv --no-ablations | tee out
	tail -n 1 out | holds '(.mean | length) == 14 and .mean.mobilenet.ap > 5 * (1 - .mean.mobilenet.never_slow) and .mean.linnos.never_slow > 0.5 and
		.filter.mobilenet["1"].false_removed == 0'
	blkcast eval trace.csv --arch heimdall | grep -E '^heimdall +[01]\.[0-9]+'
}

# It fails if any score differs. The times that it prints are not looked at.
test_onnx_runtime_agrees_with_our_layers() {
	plain_build_only
	takes_long
	command -v micromamba >/dev/null || skip "needs micromamba, for ONNX Runtime"
	stalling_trace >trace.csv
	"$ROOT/bench/run" inference trace.csv | tail -n 1 | holds '(.largest_difference | numbers) < 0.001'
}

run_tests "$@"
