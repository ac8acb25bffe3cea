# shellcheck shell=bash
# bench/run dodging

# score_with MODEL TRACE
score_with() {
	blkcast predict "$1" "$2" --delay 500us >"$WORK/scores.csv"
	"$DATA/../tools/score-steering" "$2" "$WORK/scores.csv"
}

# shellcheck disable=SC2016 # the dollars are jq's
benchmark() {
	local traces=("$@") trace seed
	[[ ${1:-} != -* ]] || usage 2 >&2
	[[ -x $DATA/../tools/score-steering ]] || die "the scorer is missing; see BLKCAST_SHARED in docs/testing.md"
	((${#traces[@]})) || traces=("$DATA"/traces/*.csv.gz)
	make_work_dir
	for trace in "${traces[@]}"; do
		echo "$trace" >&2
		{
			# This model has no head, so its times are those of the agent's rule.
			score_with "$ROOT/tests/release/latency.safetensors" "$trace"
			for seed in 1 2 3; do
				blkcast train "$trace" -o "$WORK/model" --until 0.6 --delay 500us --seed $seed 2>"$WORK/log" ||
					die "$(<"$WORK/log")"
				score_with "$WORK/model" "$trace"
			done
		} | jq -sc --arg name "$(basename "$trace" .csv.gz)" \
			'{($name): {net: (.[1:] | map(.model)), agents_rule: .[0].model, best_rule: .[0].best_rule}}'
	done >"$WORK/rows"
	jq -rs "$STATISTICS"'
		def mean: add / length | places(4);
		def line: (.[0] + " " * 24)[:24] + (.[1:] | map(tostring | " " * (14 - length) + .) | add);
		add as $traces | [$traces[]] |
		{net: (map(.net) | transpose | map(mean)), agents_rule: (map(.agents_rule) | mean),
			best_rule: (map(.best_rule) | mean)} as $mean |
		(["LATENESS DODGED", "NET, SEED 1", "SEED 2", "SEED 3", "AGENT\u0027S RULE", "BEST RULE"] | line),
		($traces + {mean: $mean} | to_entries[] | [.key, (.value | .net[], .agents_rule, .best_rule | places(3))] | line),
		({traces: $traces, mean: $mean} | tojson)' "$WORK/rows"
}
