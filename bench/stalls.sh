# shellcheck shell=bash
# bench/run stalls

# print_judgement FOLDER
print_judgement() {
	bench-stalls judge "$1" >"$WORK/judged"
	jq -r --argjson all "$list" "$STATISTICS$(<"$ROOT/bench/stalls.jq")"'
		cases($all), "", (figures | tables, tojson)' "$WORK/judged"
}

# Memory that has never been touched is slow to read.
start_disks() {
	local options
	bench-stalls disks "${plan[@]}" >"$WORK/disks"
	while read -ra options; do
		mkfifo "$WORK/control-${#disks[@]}"
		start_emulated_ssd "${options[@]}" --control "$WORK/control-${#disks[@]}"
		dd if=/dev/zero of="$DISK" bs=1M count=16 oflag=direct status=none
		disks+=("$DISK")
	done <"$WORK/disks"
}

# Runs the finder of this build over the traces that --keep saved.
replay() {
	local trace
	make_work_dir
	cp "$1/record" "$WORK"
	for trace in "$1"/trace-*.csv.gz; do
		blkcast stalls "$trace" --json | jq --arg name "$(basename "${trace##*/trace-}" .csv.gz)" 'map(.name = $name)'
	done | jq -s add >"$WORK/stalls.json"
	print_judgement "$WORK"
}

run_live() {
	local plan=() disks=() list=false keep='' kept='' recorder
	while (($#)); do
		case $1 in
		--live) ;;
		--short) plan+=(--disks 5 --quiet-disks 2 --incidents 2 --time 28s) ;;
		--list) list=true ;;
		--keep) keep=${2:?--keep needs a folder} && shift ;;
		--replay) kept=${2:?--replay needs a folder} && shift ;;
		--seed | --disks | --quiet-disks | --incidents | --time) plan+=("$1" "${2:-}") && shift ;;
		*) usage 2 >&2 ;;
		esac
		shift
	done
	if [[ $kept ]]; then
		replay "$kept"
		return
	fi
	make_work_dir_as_root
	keep_cores_awake
	[[ -z $keep ]] || mkdir "$keep"
	in_real_time start_disks
	# The nets have no part in finding stalls, and training a dozen would take a core.
	start_agent agent "${disks[@]}" --rule-only
	if [[ $keep ]]; then
		start blkcast record "${disks[@]}" -o "$keep/trace.csv.gz"
		recorder=$STARTED
	fi
	in_real_time start bench-stalls play "$WORK" "${disks[@]}" "${plan[@]}"
	wait "$STARTED"
	forget "$STARTED"
	blkcast stalls --run-dir "$WORK/agent" --json >"$WORK/stalls.json"
	if [[ $keep ]]; then
		stop "$recorder"
		cp "$WORK/record" "$WORK/stalls.json" "$keep"
	fi
	print_judgement "$WORK"
}

benchmark() {
	local argument
	for argument; do
		case $argument in
		--live | --short | --keep | --replay)
			run_live "$@"
			return
			;;
		esac
	done
	exec bench-incidents "$@"
}
