# shellcheck shell=bash
# bench/run memory

PATH=$PATH:/usr/sbin
# shellcheck source=bench/footprint.sh
source "$ROOT/bench/footprint.sh"

BURST_IOS=70000
# The learner is given 8,192 I/Os a second, so a full history takes nine. What is kept for a stall's trace lasts twelve.
FILL_S=10
SETTLE_S=15
DISKS=()

# A round takes the same memory whatever the number of disks, and gives it back.
is_not_training() {
	grep -q '(blkcast-learner) S' "/proc/$1"/task/*/stat
}

measure_disks() {
	local jobs=() agent fresh busy after counts ios=0 began
	while ((${#DISKS[@]} < $1)); do
		make_loop 8M
		DISKS+=("$DISK")
	done
	for DISK in "${DISKS[@]:0:$1}"; do
		jobs+=(--name=load --filename="$DISK")
	done
	start_agent "disks$1" "${DISKS[@]:0:$1}" "${@:2}" 2>>"$WORK/log"
	agent=$STARTED
	sleep 3
	fresh=$(footprint_bytes "$agent")
	for ((began = SECONDS; SECONDS - began <= FILL_S; ios += BURST_IOS)); do
		fio --thread --direct=1 --rw=randread --bs=4k --norandommap --io_size=1T --ioengine=libaio --iodepth=16 \
			--output=/dev/null --number_ios=$BURST_IOS "${jobs[@]}"
	done
	busy=$(footprint_bytes "$agent")
	sleep $SETTLE_S
	await is_not_training "$agent"
	after=$(footprint_bytes "$agent")
	counts=$(status_of "disks$1" | jq -c "{lost: ([.devices[].lost] | add), miscounted: ([.devices[].completed - $ios | fabs] | add)}")
	jq -nc "{disks: $1} + ({fresh_mb: $fresh, busy_mb: $busy, idle_again_mb: $after} | map_values(. / 1e5 | round / 10)) + $counts" >>"$WORK/rows"
	stop "$agent"
}

benchmark() {
	local count counts=(1 32 120) columns='%5s %10s %7s %11s %12s %16s\n'
	if [[ ${1:-} == --disks ]]; then
		[[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage 2 >&2
		counts=("$2")
		shift 2
	fi
	[[ $# == 0 || ($# == 2 && $1 == --ring-size) ]] || usage 2 >&2
	make_work_dir_as_root
	echo "The agent, its helper and their BPF maps, on loop devices in memory. All the disks burst from idle at once."
	xargs printf "$columns" <<<'DISKS "MB, FRESH" BUSY "IDLE AGAIN" "EVENTS LOST" "I/OS MISCOUNTED"'
	for count in "${counts[@]}"; do
		measure_disks "$count" "$@"
		jq -s 'last[]' "$WORK/rows" | xargs printf "$columns"
	done
	jq -sc '{mb_an_idle_disk: (last | .idle_again_mb / .disks * 100 | round / 100), by_disk_count: .}' "$WORK/rows"
}
