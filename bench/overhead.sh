# shellcheck shell=bash
# bench/run overhead

TRACERS=(untraced blkcast no-reader biolatency blktrace)
PATH=$PATH:/usr/sbin
# shellcheck source=bench/footprint.sh
source "$ROOT/bench/footprint.sh"
# shellcheck disable=SC2016 # the inner shell expands it
BLKTRACE=(unshare --mount sh -c 'mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
	exec blktrace --output - --dev "$@"' sh)

# Refused its files, as under kernel lockdown, blktrace may run on and trace nothing.
check_blktrace() {
	start "${BLKTRACE[@]}" "$DISK" >"$WORK/traced" 2>"$WORK/why"
	fio_on 1 500ms
	stop "$STARTED"
	[[ ! -s $WORK/traced ]] || return 0
	NO_BLKTRACE=$(head -n 1 "$WORK/why")
	NO_BLKTRACE="blktrace is left out, as it traces nothing here: ${NO_BLKTRACE:-it gives no reason}"
	unset 'TRACERS[-1]'
}

# fio_on DEPTH SECONDS: sets JOB to its count of I/Os, their rate and their mean latency.
fio_on() {
	JOB=$(fio --name=load --filename="$DISK" --direct=1 --rw=randread --bs=4k --norandommap \
		--ioengine=libaio --iodepth="$1" --time_based --runtime="$2" --output-format=json |
		jq -c '.jobs[0].read | {ios: .total_ios, iops, latency_ns: .lat_ns.mean}')
}

# probe_ns PID: the time so far in the BPF programs that it and its children hold.
probe_ns() {
	local pid
	for pid in "$1" $(pgrep -P "$1"); do cat "/proc/$pid"/fdinfo/* 2>/dev/null || true; done |
		awk '/^run_time_ns:/ { sum += $2 } END { printf "%.0f", sum }'
}

is_attached() {
	(($(bpftool --json link show | jq length) >= $1 + 2))
}

# Left to itself, an agent would still be on its rule when its turn ends.
train_net() {
	echo "training a net on an emulated SSD" >&2
	start_emulated_ssd
	EMULATED_SSD=$DISK LOAD_SECONDS=4 blkcast record "$DISK" -o "$WORK/trace.csv" -- \
		fio --thread "$ROOT/bench/emussd/load.fio" --output=/dev/null
	stop "$STARTED"
	blkcast train "$WORK/trace.csv" -o "$WORK/net.safetensors"
}

# Sets READER, once the agent has had time to notice it.
start_reader() {
	rm -f "$WORK/reader"
	start "$ROOT/build/bench/reader" "$WORK/agent" "$DISK" >"$WORK/reader"
	READER=$STARTED
	await test -s "$WORK/reader"
	sleep 0.3
}

start_pinned_agent() {
	start_agent agent "$DISK" --model "$WORK/net.safetensors" 2>>"$WORK/log"
}

check_the_net_ran() {
	status_of agent | jq -e '.devices[0].forecaster == "mobilenet"' >/dev/null || die "the agent did not use the pinned net"
}

# Sets TRACER to its process id, or to nothing. Both BPF tools follow only this disk.
start_tracer() {
	local links
	links=$(bpftool --json link show | jq length)
	case $1 in
	untraced) STARTED='' ;;
	blkcast | no-reader) start_pinned_agent ;;
	biolatency)
		start biolatency -d "${DISK#/dev/}" >/dev/null
		await is_attached "$links"
		;;
	blktrace)
		start "${BLKTRACE[@]}" "$DISK" >/dev/null
		sleep 0.5
		;;
	esac
	TRACER=$STARTED
	[[ $1 != blkcast ]] || start_reader
}

# measure TRACER DEPTH: the statistics slow every probe down, so they get a run of their own.
measure() {
	local cpu=0 bytes=0 timed probes=null
	fio_on "$2" 200ms
	[[ -z $TRACER ]] || cpu=$(cpu_ns "$TRACER")
	fio_on "$2" 1
	timed=$JOB
	[[ -z $TRACER ]] || cpu=$(($(cpu_ns "$TRACER") - cpu)) bytes=$(footprint_bytes "$TRACER")
	if [[ $1 == blkcast || $1 == no-reader || $1 == biolatency ]]; then
		start "$ROOT/build/bench/bpf_stats" >"$WORK/stats"
		await test -s "$WORK/stats"
		probes=$(probe_ns "$TRACER")
		fio_on "$2" 500ms
		probes=$(($(probe_ns "$TRACER") - probes))
		stop "$STARTED"
		rm "$WORK/stats"
	fi
	jq -nc --arg tracer "$1" --argjson depth "$2" --argjson timed "$timed" --argjson counted "$JOB" --argjson cpu "$cpu" \
		--argjson probes "$probes" --argjson bytes "$bytes" \
		--argjson lost "$([[ $1 == blkcast || $1 == no-reader ]] && status_of agent | jq '.devices[0].lost' || echo 0)" '
		$timed + {$tracer, $depth, $lost, cores: ($cpu / 1e9 / ($timed.ios / $timed.iops)), megabytes: ($bytes / 1e6), probe_ns:
			($probes | if . then . / $counted.ios else null end)}'
}

compare_tracers() {
	local round turn tracer depth
	make_loop 256M
	dd if=/dev/zero of="$DISK" bs=1M count=256 oflag=direct status=none
	check_blktrace
	for ((round = 0; round < $1; round++)); do
		echo "round $((round + 1)) of $1" >&2
		for ((turn = 0; turn < ${#TRACERS[@]}; turn++)); do
			tracer=${TRACERS[(round + turn) % ${#TRACERS[@]}]}
			start_tracer "$tracer"
			for depth in 1 32; do
				measure "$tracer" $depth >"$WORK/one"
				jq -c ". + {round: $round}" "$WORK/one" >>"$WORK/runs"
			done
			[[ $tracer != blkcast ]] || { check_the_net_ran && stop "$READER"; }
			[[ -z $TRACER ]] || stop "$TRACER"
		done
	done
}

# Prints the share of a core that the agent takes at 20,000 reads a second.
paced_cores() {
	local before began
	before=$(cpu_ns "$1") began=$(date +%s%N)
	fio --name=load --filename="$DISK" --direct=1 --rw=randread --bs=4k --norandommap --time_based \
		--runtime=3 --rate_iops=20000 --output=/dev/null
	jq -n "($(cpu_ns "$1") - $before) / $(($(date +%s%N) - began))"
}

compare_paced() {
	local agent
	start_pinned_agent
	agent=$STARTED
	for _ in 1 2 3; do
		start_reader
		paced_cores "$agent" >>"$WORK/read"
		stop "$READER"
		sleep 0.3 # until the agent has seen the reader go
		paced_cores "$agent" >>"$WORK/unread"
	done
	check_the_net_ran
	stop "$agent"
}

# cores_during PID COMMAND...: prints the share of a core that the agent took, apart from and in training.
cores_during() {
	local learner all own began
	learner=$(dirname "$(grep -l blkcast-learner "/proc/$1"/task/*/comm)")/schedstat
	all=$(cpu_ns "$1") own=$(cut -d' ' -f1 "$learner") began=$(date +%s%N)
	"${@:2}"
	own=$(($(cut -d' ' -f1 "$learner") - own))
	jq -nc "[$(($(cpu_ns "$1") - all - own)), $own] | map(. / $(($(date +%s%N) - began)))"
}

# First no I/O. Then a burst that gives the learner work, and 20,000 reads a second in all.
scale_to() {
	local disks=() jobs=() idle busy
	while ((${#disks[@]} < $1)); do
		make_loop 8M
		disks+=("$DISK")
		jobs+=(--name="${DISK#/dev/}" --filename="$DISK")
	done
	echo "with $1 disks" >&2
	start_agent "scale$1" "${disks[@]}" 2>>"$WORK/log"
	sleep 6
	idle=$(cores_during "$STARTED" sleep 10)
	local load=(fio --thread --direct=1 --rw=randread --bs=4k --norandommap --io_size=1T --output=/dev/null)
	"${load[@]}" --number_ios=70000 --ioengine=libaio --iodepth=4 "${jobs[@]}"
	busy=$(cores_during "$STARTED" "${load[@]}" --time_based --runtime=10 --rate_iops=$((20000 / $1)) "${jobs[@]}")
	jq -nc "{disks: $1, idle_cores: ($idle | add), busy_cores: ${busy}[0], training_cores: ${busy}[1]}" >>"$WORK/scale"
	stop "$STARTED"
}

summarise() {
	jq -n --slurpfile runs "$WORK/runs" --slurpfile scale "$WORK/scale" --slurpfile pipeline "$WORK/pipeline" \
		--slurpfile read "$WORK/read" --slurpfile unread "$WORK/unread" --args "$STATISTICS"'
		def spread(n): {median: (median | places(n)), low: (min | places(n)), high: (max | places(n))};
		def beside($peer; f): . as $run | f / ($runs[] | select(.tracer == $peer and .round == $run.round and .depth == $run.depth) | f);
		def summary: {
			iops: (map(.iops) | median | round),
			throughput_vs_untraced: (map(beside("untraced"; .iops)) | spread(3)),
			added_latency_ns: (map(.latency_ns - .latency_ns / beside("untraced"; .latency_ns)) | median | round),
			probe_ns: (map(.probe_ns | values) | median | places(0)),
			probe_ns_vs_biolatency: (map(select(.probe_ns) | beside("biolatency"; .probe_ns)) | spread(2)),
			own_ns: (map(.cores * 1e9 / .iops) | median | round),
			cores: (map(.cores) | median | places(3)), megabytes: (map(.megabytes) | max | places(1))};
		def at($depth): [$ARGS.positional[] as $tracer | {($tracer): ($runs | map(select(.tracer == $tracer and .depth == $depth)) | summary)}] | add;
		{depth_1: at(1), flat_out: at(32)} |
		{probe_ns_vs_biolatency: ([.[].blkcast.probe_ns_vs_biolatency.median] | max), lost: ($runs | map(.lost) | max)} + . +
		{cores_with_a_reader: ($read | median | places(4)), cores_with_no_reader: ($unread | median | places(4))} +
		{pipeline_ios_per_core_second: ($pipeline | spread(0)), by_disk_count: ($scale | map(map_values(places(4))))}' "${TRACERS[@]}"
}

print_tables() {
	local load
	for load in depth_1 flat_out; do
		printf '\n%-11s %7s %21s %10s %9s %18s %7s %6s\n' "${load/_/ }" IOPS "OF UNTRACED (RANGE)" "ADDED ns" "PROBE ns" "OF BIOLATENCY" CORES MB
		jq -r --arg load $load 'def range: if .median then "\(.median) (\(.low)-\(.high))" else "-" end; .[$load] | to_entries[] |
			[.key] + (.value | [.iops, (.throughput_vs_untraced | range), .added_latency_ns, .probe_ns // "-",
			(.probe_ns_vs_biolatency | range), .cores, .megabytes]) | @tsv' "$1" |
			awk -F'\t' '{ printf "%-11s %7s %21s %10s %9s %18s %7s %6s\n", $1, $2, $3, $4, $5, $6, $7, $8 }'
	done
	jq -r '"\nWith a reader, the probes take at most \(.probe_ns_vs_biolatency) of the time of those of biolatency.",
		"Flat out, the agent itself takes \(.flat_out.blkcast.own_ns) ns an I/O.",
		"At 20,000 reads a second the agent takes \(.cores_with_a_reader) of a core with a reader, and \(.cores_with_no_reader) with none.",
		"\nLearning for itself, with no reader:"' "$1"
	printf '%5s %12s %12s %12s\n' DISKS "CORES, IDLE" "AT 20,000/s" "TRAINING"
	jq -r '.by_disk_count[] | "\(.disks) \(.idle_cores) \(.busy_cores) \(.training_cores)"' "$1" |
		xargs printf '%5s %12s %12s %12s\n'
	jq -r '"\nblkcast lost \(.lost) events. From a replay, its pipeline takes " +
		(.pipeline_ios_per_core_second | map_values(. / 1e5 | round / 10) | "\(.median) million (\(.low)-\(.high))") +
		" I/Os a second on one core."' "$1"
}

benchmark() {
	local rounds=7 count
	[[ $# == 0 || ($# == 2 && $1 == --rounds && $2 =~ ^[1-9][0-9]*$) ]] || usage 2 >&2
	make_work_dir_as_root
	keep_cores_awake
	"$ROOT/packaging/install-packages" libbpf-tools blktrace >&2
	train_net
	compare_tracers "${2:-$rounds}"
	compare_paced
	for count in 1 8 32; do
		scale_to $count
	done
	bench-pipeline >"$WORK/pipeline"
	summarise >"$WORK/result"
	echo "4 KiB random reads from a loop device in memory. Medians of interleaved rounds; ratios within a round."
	echo "blkcast runs a pinned net with a reader attached, and no-reader is the same agent with none."
	print_tables "$WORK/result"
	[[ -z ${NO_BLKTRACE:-} ]] || echo "$NO_BLKTRACE"
	jq -c . "$WORK/result"
}
