# shellcheck shell=bash
# bench/run reroute

CASES=(stalls jittered-stalls freezes timer hard-disk busy mixed-sizes)
RIVALS=(least-outstanding peak-ewma hedge least-outstanding+hedge ideal)
AGENT_POLICIES=(blkcast-rule blkcast blkcast+hedge)

# Sets the caller's variables. The policies in `close` are the ones that blkcast is compared with
# most finely, so they run in every round, and the rest in every third.
describe_case() {
	local steady=(--gc-every 0)
	unsteered=primary rounds=21 time=400ms both_learn=true close=() first=() second=() load=()
	case $1 in
	stalls)
		about="5,000 reads a second; each disk has a writer, and stalls for 20 ms after every 4 MiB"
		close=(blkcast-rule)
		;;
	jittered-stalls)
		about="the same stalls, with their spacing, length and delay varied by up to half"
		first=(--jitter 0.5) close=(blkcast-rule)
		;;
	freezes)
		about="32 readers of 100 reads a second; each disk has 4,000 from other tenants, and freezes for 3 ms about every 40 ms"
		first=("${steady[@]}" --freeze-every 40ms --freeze-lasts 3ms --freeze-jitter 0.25)
		load=(--writes 0 --readers 32 --reads 3200 --tenant-reads 4000) close=(ideal)
		;;
	timer)
		about="500 reads a second and no other I/O; the disks freeze for 3 ms every 40 and every 53 ms exactly"
		first=("${steady[@]}" --freeze-every 40ms --freeze-lasts 3ms)
		second=("${steady[@]}" --freeze-every 53ms --freeze-lasts 3ms)
		load=(--writes 0 --reads 500) close=(blkcast-rule) rounds=9 time=2s
		;;
	hard-disk)
		about="600 reads a second; an SSD of 0.5 ms, with 2% at 5 ms, is preferred to a hard disk of 12 ms"
		first=("${steady[@]}" --channels 8 --latency 500us --tail-share 0.02 --tail-latency 5ms)
		second=("${steady[@]}" --channels 2 --latency 12ms --spread 0.5)
		load=(--writes 0 --reads 600 --primary-channels 8 --secondary-channels 2) rounds=12 time=1s both_learn=false
		;;
	busy)
		about="two equal disks that serve one read at a time, in 0 to 6 ms, are read in turn at 88% load"
		first=("${steady[@]}" --channels 1 --latency 3ms --spread 1)
		load=(--writes 0 --reads 587 --primary-channels 1 --secondary-channels 1 --prefer-in-turn --lead-in 300ms)
		unsteered=in-turn rounds=12 time=1s
		;;
	mixed-sizes)
		about="3,000 reads a second of 4 KiB (60%), 32 KiB (30%) and 256 KiB (10%), on disks with two channels"
		first=("${steady[@]}" --channels 2 --latency 100us --channel-speed 200MiB --spread 0.2)
		load=(--writes 0 --reads 3000 --primary-channels 2 --secondary-channels 2 --size={4k,4k,4k,4k,4k,4k,32k,32k,32k,256k}) both_learn=false
		;;
	esac
	((${#second[@]})) || second=("${first[@]}")
}

use_emulated_ssd() {
	start_emulated_ssd "$@"
	devices+=("$DISK")
	load+=("$DISK" --overwrite "$DISK")
}

# Memory that has never been touched is slow to read.
use_emulated_ssds() {
	local disk megabytes=64
	use_emulated_ssd --seed 1 --size "${megabytes}MiB" "${first[@]}" "$@"
	use_emulated_ssd --seed 2 --size "${megabytes}MiB" "${second[@]}" "$@"
	for disk in "${devices[@]}"; do
		dd if=/dev/zero of="$disk" bs=1M count=$megabytes oflag=direct status=none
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

is_among() {
	[[ " ${*:2} " == *" $1 "* ]]
}

# candidates POLICY MEDIAN_US P95_US: the settings that its user would try, given the unsteered reads.
# On busy disks, hedges feed the queue that set them off, and only the longest delay is safe.
candidates() {
	case $1 in
	peak-ewma) echo "$1"@{2ms,20ms,200ms,10s} ;;
	hedge | least-outstanding+hedge) echo "$1"@{$(($2 * 3 / 2)),$(($2 * 3)),"$3",$(($3 * 5))}us ;;
	ideal) echo "$1"@{0,"$2",$(($2 * 10))}us ;;
	esac
}

# Gives each policy in `policies` the setting with the lowest mean, on other arrivals than those measured.
tune_rivals() {
	local policy usual trials=() tuning=(blkcast-loadgen "${load[@]}" --seed 2 --time "${given_time:-300ms}")
	read -ra usual < <("${tuning[@]}" --policy "$unsteered" --rounds "$tuning_rounds" |
		jq -rs 'map(select(.reads > 0)) | [(map(.p50_us) | min), (map(.p95_us) | min)] | map(. // 1000 | ceil) | @tsv')
	for policy in "${policies[@]}"; do
		read -ra trials -d '' < <(echo "${trials[*]}" && candidates "$policy" "${usual[@]}") || true
	done
	((${#trials[@]})) || return 0
	"${tuning[@]}" "${trials[@]/#/--policy=}" --rounds "$tuning_rounds" >"$WORK/trials"
	mapfile -t policies < <(jq -rs "$STATISTICS"'. as $runs | $ARGS.positional[] as $name |
		$runs | map(select(.policy == $name)) | group_by(.parameter_us) | min_by(map(.mean_us) | median) |
		if . then "\($name)@\(.[0].parameter_us)us" else $name end' --args "${policies[@]}" <"$WORK/trials")
}

forecasters() {
	status_of "$1" | jq -r '[.devices[].forecaster] | join(", ")'
}

has_its_nets() {
	status_of "$name-net" | jq -e --arg first "${devices[0]#/dev/}" --argjson both "$both_learn" \
		'all(.devices[] | select($both or .name == $first); .forecaster == "mobilenet")' >/dev/null
}

# Where the second copy is seldom read, it may never get a net, and is not waited for.
await_nets() {
	local seed=3 policy=$unsteered
	! $both_learn || policy=in-turn
	until has_its_nets; do
		if ((SECONDS >= warm_up_seconds)); then
			echo "$name: going on after $SECONDS s of warm-up, though the forecasters are: $(forecasters "$name-net")"
			return
		fi
		blkcast-loadgen "${load[@]}" --policy "$policy" --seed $((seed++)) --time 2s >/dev/null
	done
}

# Sets `schedule` to the options that run the policies.
schedule_policies() {
	local policy
	for policy in "${policies[@]}"; do
		if ((${#given_policies[@]})) || is_among "${policy%@*}" "$unsteered" blkcast "${close[@]}"; then
			schedule+=(--policy "$policy")
		else
			schedule+=(--occasional "$policy")
		fi
	done
}

report() {
	jq "$STATISTICS $(<"$ROOT/bench/reroute.jq") $1" "${@:2}"
}

run_case() {
	local name=$1 about unsteered rounds time both_learn close first second load policy devices=() schedule=()
	describe_case "$name"
	rounds=${given_rounds:-$rounds}
	local policies=("$unsteered") tuning_rounds=$((rounds < 3 ? rounds : 3))
	local wanted=("${given_policies[@]}")
	((${#wanted[@]})) || wanted=("${RIVALS[@]}" "${AGENT_POLICIES[@]}")
	for policy in "${wanted[@]}"; do
		is_among "$policy" "${policies[@]}" || policies+=("$policy")
	done
	if ((${#files[@]})); then
		use_files "${files[@]}"
		about="5,000 reads a second over ${files[0]} and ${files[1]}, each with a writer"
	else
		in_real_time use_emulated_ssds "${no_stalls[@]}"
		((${#no_stalls[@]} == 0)) || about="5,000 reads a second; each disk has a writer, and never stalls"
		about+=" (emulated)"
	fi
	start_agent "$name-net" "${devices[@]}"
	! is_among blkcast-rule "${policies[@]}" || start_agent "$name-rule" "${devices[@]}" --rule-only
	(($(status_of "$name-net" | jq '.devices | length') > 1)) || echo "warning: both files are on one disk" >&2
	load+=(--run-dir "$WORK/$name-net" --rule-run-dir "$WORK/$name-rule")

	echo "$name: tuning the rivals and warming up, then $rounds rounds" >&2
	SECONDS=0
	in_real_time tune_rivals
	in_real_time await_nets
	schedule_policies
	in_real_time blkcast-loadgen "${load[@]}" "${schedule[@]}" --rounds "$rounds" --time "${given_time:-$time}" --totals >"$WORK/runs"
	report "{\"$name\": summary(\"$unsteered\")}" -s "$WORK/runs" >"$WORK/case"
	cat "$WORK/case" >>"$WORK/cases"

	printf '\n%s: %s.\n' "$name" "$about"
	echo "Not steering is $unsteered. At the end, blkcast's forecasters were: $(forecasters "$name-net")."
	report '.[] | table' -r "$WORK/case" |
		awk -F'\t' '{ printf "%-23s %8s %6s %8s %8s %8s %8s %18s %18s %6s %6s\n", $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11 }'
	# shellcheck disable=SC2154 # the rig keeps it
	while ((${#started[@]})); do
		stop "${started[-1]}"
	done
}

benchmark() {
	local given_rounds='' given_time='' given_policies=() warm_up_seconds=30 cases=() no_stalls=() files=() name
	while (($#)); do
		case $1 in
		--no-stalls) no_stalls=(--gc-every 0) ;;
		--case) is_among "${2:-}" "${CASES[@]}" || die "--case is \"${2:-}\", expected one of: ${CASES[*]}"
			is_among "$2" "${cases[@]}" || cases+=("$2")
			shift
			;;
		--policy) given_policies+=("${2:-}") && shift ;;
		--rounds) given_rounds=${2:-0} && shift ;;
		--time) given_time=${2:-} && shift ;;
		--warm-up) warm_up_seconds=${2:-} && shift ;;
		-*) usage 2 >&2 ;;
		*) files+=("$1") ;;
		esac
		shift || usage 2 >&2
	done
	[[ $given_rounds =~ ^([1-9][0-9]*)?$ && $warm_up_seconds =~ ^(0|[1-9][0-9]*)$ && ${#files[@]} == [02] ]] || usage 2 >&2
	if ((${#files[@]} + ${#no_stalls[@]})); then
		[[ ${cases[*]:-stalls} == stalls ]] || die "files and --no-stalls go only with the case stalls"
		cases=(stalls)
	fi
	((${#cases[@]})) || cases=("${CASES[@]}")

	make_work_dir_as_root
	keep_cores_awake
	echo "Times are in microseconds. Figures are medians over interleaved rounds, but p99.9 is of all reads."
	echo "A ratio to not steering is taken within each round, and has the 90% confidence interval of its median."
	for name in "${cases[@]}"; do
		run_case "$name"
	done
	echo
	report 'add | comparisons' -rs "$WORK/cases"
	jq -cs 'add | .stalls + {cases: del(.stalls)}' "$WORK/cases"
}
