# shellcheck shell=bash
# Counts the pages that a healthy disk gets under fio loads that keep changing.

# pick WORD...: sets PICKED. A subshell would not carry the seed on.
pick() {
	local words=("$@")
	PICKED=${words[RANDOM % $#]}
}

# add_job NAME: adds a job of a random sort to JOBS.
add_job() {
	JOBS+=("--name=$1" "--filename=$FOLDER/$1")
	pick randread randread randread read randwrite write randrw
	JOBS+=("--rw=$PICKED")
	[[ $PICKED == *read ]] || {
		pick 0 0 0 1 32
		JOBS+=("--fsync=$PICKED")
	}
	pick 4k 4k 4k 16k 128k 1M
	JOBS+=("--bs=$PICKED")
	pick 1 1 4 32 128
	JOBS+=("--iodepth=$PICKED")
	pick 5 50 500 5000 0
	JOBS+=("--rate_iops=$PICKED")
	pick linear poisson
	JOBS+=("--rate_process=$PICKED")
}

benchmark() {
	local minutes=30 seed=1 phases=0 directory=${1:-}
	[[ -d $directory ]] || usage 2 >&2
	shift
	while (($#)); do
		[[ ${2:-} =~ ^[1-9][0-9]{0,5}$ ]] || usage 2 >&2
		case $1 in
		--minutes) minutes=$2 ;;
		--seed) seed=$2 ;;
		*) usage 2 >&2 ;;
		esac
		shift 2
	done
	make_work_dir_as_root
	FOLDER=$(mktemp -d -p "$(readlink -f "$directory")" blkcast-XXXXXX)
	scratch_files+=("$FOLDER")
	local name
	for name in first second; do
		dd if=/dev/zero of="$FOLDER/$name" bs=1M count=512 oflag=direct status=none
	done
	start_agent changing "$(findmnt --noheadings --output TARGET --target "$FOLDER" | tail -n 1)" --rule-only

	RANDOM=$seed
	for ((SECONDS = 0; SECONDS < 60 * minutes; phases++)); do
		pick 10 20 40 60
		JOBS=("--runtime=$PICKED")
		add_job first
		((RANDOM % 2)) || add_job second
		echo "$(date -u +%T) ${JOBS[*]//$FOLDER\//}"
		fio --direct=1 --ioengine=libaio --time_based --norandommap --output="$WORK/fio.log" "${JOBS[@]}" ||
			echo "fio failed, so that load may have been cut short"
	done
	blkcast events --run-dir "$WORK/changing" --once | tee "$WORK/events"
	status_of changing | jq -c --slurpfile events "$WORK/events" --argjson phases $phases --argjson seconds $SECONDS \
		'{$seconds, $phases, ios: ([.devices[].completed] | add), stalls: ([.devices[].stalls.by_cause[]] | add),
		pages: ($events | map(select(.event == "slow_start")) | length)}'
}
