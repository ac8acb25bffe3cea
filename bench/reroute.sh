# shellcheck shell=bash
# bench/run reroute

use_emulated_ssds() {
	local seed
	for seed in 1 2; do
		start_emulated_ssd --seed "$seed" "$@"
		devices+=("$DISK")
		load+=("$DISK" --overwrite "$DISK")
		# Memory that has never been touched is slow to read.
		dd if=/dev/zero of="$DISK" bs=1M count=256 oflag=direct status=none
	done
}

use_files() {
	local file scratch
	for file in "$@"; do
		[[ -f $file ]] || { echo "$file is not a regular file" >&2 && exit 1; }
		file=$(readlink -f "$file")
		scratch=$(mktemp -p "$(dirname "$file")" .blkcast-bench-XXXXXX)
		scratch_files+=("$scratch")
		dd if=/dev/urandom of="$scratch" bs=1M count=256 iflag=fullblock oflag=direct status=none
		devices+=("$(findmnt --noheadings --first-only --output TARGET --target "$file")")
		load+=("$file" --overwrite "$scratch")
	done
}

# Each figure is the median over the rounds, since one hiccup of the machine can swamp a mean. The
# ratio to the primary is taken within each round, which cancels slower drift.
report() {
	jq -s "$STATISTICS"'
		. as $runs | reduce $ARGS.positional[] as $name ({};
			($runs | map(select(.policy == $name))) as $own | .[$name] = {
				mean_us: ($own | map(.mean_us) | median | places(1)),
				p95_us: ($own | map(.p95_us) | median | places(1)),
				p99_us: ($own | map(.p99_us) | median | places(1)),
				extra_reads: ($own | map(.extra_reads) | median | places(4)),
				over_1ms: ($own | map(.stalled) | median | places(4)),
				off_primary: ($own | map(.off_primary) | median | places(4)),
				mean_vs_primary: ([$own, ($runs | map(select(.policy == "primary")))] | transpose |
					map(.[0].mean_us / .[1].mean_us) | median | places(3)),
				mean_us_min: ($own | map(.mean_us) | min | places(1)),
				mean_us_max: ($own | map(.mean_us) | max | places(1))})' \
		--args "$@" <"$WORK/runs" >"$WORK/result"
	printf '%-18s %8s %14s %10s %8s %8s %9s %12s\n' POLICY "MEAN us" "(range)" "/ PRIMARY" "P95 us" "P99 us" "OVER 1ms" "EXTRA READS"
	jq -r 'to_entries[] | .key as $name | .value | [$name, .mean_us, "(\(.mean_us_min | round)-\(.mean_us_max | round))",
		.mean_vs_primary, .p95_us, .p99_us, 100 * .over_1ms, 100 * .extra_reads] | @tsv' "$WORK/result" |
		xargs printf '%-18s %8.0f %14s %10.2f %8.0f %8.0f %8.1f%% %11.1f%%\n'
	jq -c . "$WORK/result"
}

benchmark() {
	local rounds=25 stalls=() files=() devices=() load=() what="two emulated SSDs"
	local policies=(primary least-outstanding hedge blkcast-rule blkcast blkcast+hedge)
	while (($#)); do
		case $1 in
		--no-stalls) stalls=(--gc-every 0) what+=" that never stall" ;;
		--rounds) rounds=${2:-} && shift ;;
		-*) usage 2 >&2 ;;
		*) files+=("$1") ;;
		esac
		shift || usage 2 >&2
	done
	[[ $rounds =~ ^[1-9][0-9]*$ && ${#files[@]} == [02] ]] || usage 2 >&2

	make_work_dir_as_root
	if ((${#files[@]})); then
		use_files "${files[@]}"
		what="${files[0]} and ${files[1]}"
	else
		use_emulated_ssds "${stalls[@]}"
	fi
	start_agent net "${devices[@]}"
	start_agent rule "${devices[@]}" --rule-only
	(($(status_of net | jq '.devices | length') > 1)) || echo "warning: both files are on one disk" >&2
	load+=(--run-dir "$WORK/net" --rule-run-dir "$WORK/rule")
	warm_up "${load[@]}"

	echo "running $rounds rounds of ${#policies[@]} policies, about $((rounds * 6)) s" >&2
	blkcast-loadgen "${load[@]}" "${policies[@]/#/--policy=}" --rounds "$rounds" --time 600ms >"$WORK/runs"
	echo "5,000 reads a second over $what, each with a writer. Medians of $rounds interleaved runs."
	echo "hedge waits $(jq -s 'map(.hedge_delay_us) | max | round' "$WORK/runs") us." \
		"At the end, blkcast's forecasters were: $(status_of net | jq -r '[.devices[].forecaster] | join(", ")')."
	report "${policies[@]}"
}
