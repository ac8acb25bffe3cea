# shellcheck shell=bash
# bench/run board

# Runs a command, and prints the share of a core that the agent took meanwhile.
agent_share_during() {
	local before began
	before=$(cpu_ns "$agent") began=$(date +%s%N)
	"$@" >>"$WORK/runs"
	jq -n "($(cpu_ns "$agent") - $before) / $(($(date +%s%N) - began))"
}

benchmark() {
	local disks=() load=() agent seed
	(($# == 0)) || usage 2 >&2
	make_work_dir_as_root
	keep_cores_awake
	for seed in 1 2; do
		start_emulated_ssd --seed "$seed"
		disks+=("$DISK")
		load+=("$DISK" --overwrite "$DISK")
	done
	start_agent net "${disks[@]}"
	warm_up "${load[@]}"

	# The net is then pinned, so that training is no part of the figures.
	stop "$STARTED"
	local models=("$WORK"/net-state/disks/*-k5.safetensors)
	start_agent net "${disks[@]}" --model "${models[0]}"
	agent=$STARTED
	load+=(--run-dir "$WORK/net" --reads 20000 --time 2s)
	for _ in 1 2 3 4 5; do
		agent_share_during blkcast-loadgen "${load[@]}" --policy blkcast >>"$WORK/read"
		sleep 0.3 # until the agent has seen the reader go
		agent_share_during blkcast-loadgen "${load[@]}" --policy primary >>"$WORK/unread"
	done
	sleep 1
	agent_share_during sleep 10 >"$WORK/idle"
	start blkcast-loadgen "${load[@]}" --policy blkcast --time 20s >/dev/null
	sleep 1
	"$ROOT/build/bench/lookup" "$WORK/net" "${disks[@]}" >"$WORK/lookup"

	jq -n --slurpfile runs "$WORK/runs" --slurpfile lookup "$WORK/lookup" --slurpfile read "$WORK/read" \
		--slurpfile unread "$WORK/unread" --slurpfile idle "$WORK/idle" "$STATISTICS"'{
		read_vs_clock_gettime: ($lookup | map(.read_ns / .clock_ns) | median | places(2)),
		pick_vs_clock_gettime: ($lookup | map(.pick_ns / .clock_ns) | median | places(2)),
		clock_gettime_ns: ($lookup | map(.clock_ns) | median | places(1)),
		median_verdict_age_us: ($runs | map(.verdict_age_us | values) | median | places(0)),
		cores_with_a_reader: ($read | median | places(3)),
		cores_with_no_reader: ($unread | median | places(3)),
		cores_with_no_io: ($idle[0] | places(4))}' >"$WORK/result"
	echo "Two emulated SSDs, 20,000 reads a second. Medians of interleaved runs."
	jq -r 'to_entries[] | "\(.key) \(.value)"' "$WORK/result" | xargs printf '%-24s %s\n'
	jq -c . "$WORK/result"
}
