# shellcheck shell=bash
# bench/run memory

PATH=$PATH:/usr/sbin
# shellcheck source=bench/footprint.sh
source "$ROOT/bench/footprint.sh"

BURST_IOS=80000
# The learner is given 8,192 I/Os a second, so a full history takes nine. What is kept for a stall's trace lasts twelve.
FILL_S=10
SETTLE_S=15
DISKS=()

measure_disks() {
	local jobs=() agent fresh busy after burst
	while ((${#DISKS[@]} < $1)); do
		make_loop 8M
		DISKS+=("$DISK")
	done
	for DISK in "${DISKS[@]:0:$1}"; do
		jobs+=(--name=load --filename="$DISK")
	done
	echo "with $1 disks" >&2
	start_agent "disks$1" "${DISKS[@]:0:$1}" "${@:2}" 2>>"$WORK/log"
	agent=$STARTED
	sleep 3
	fresh=$(footprint_bytes "$agent")
	local load=(fio --thread --direct=1 --rw=randread --bs=4k --norandommap --io_size=1T --ioengine=libaio --iodepth=16 --output=/dev/null)
	"${load[@]}" --number_ios=$BURST_IOS "${jobs[@]}"
	sleep 0.5
	burst=$(status_of "disks$1" | jq -c "{lost: ([.devices[].lost] | add), miscounted: ([.devices[].completed - $BURST_IOS | fabs] | add)}")
	"${load[@]}" --time_based --runtime=$FILL_S --rate_iops=8000 "${jobs[@]}"
	busy=$(footprint_bytes "$agent")
	sleep $SETTLE_S
	after=$(footprint_bytes "$agent")
	jq -nc "{disks: $1} + ({fresh_mb: $fresh, busy_mb: $busy, idle_again_mb: $after} | map_values(. / 1e5 | round / 10)) + $burst"
	stop "$agent"
}

benchmark() {
	local count most=120
	if [[ ${1:-} == --disks ]]; then
		[[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage 2 >&2
		most=$2
		shift 2
	fi
	[[ $# == 0 || ($# == 2 && $1 == --ring-size) ]] || usage 2 >&2
	make_work_dir_as_root
	for count in 1 8 32; do
		((count >= most)) || measure_disks $count "$@" >>"$WORK/rows"
	done
	measure_disks "$most" "$@" >>"$WORK/rows"
	echo "The agent, its helper and their BPF maps, on loop devices in memory. All the disks burst from idle at once."
	jq -r '[.[]] | @tsv' "$WORK/rows" | cat <(printf 'DISKS\tMB, FRESH\tBUSY\tIDLE AGAIN\tEVENTS LOST\tI/OS MISCOUNTED\n') - |
		awk -F'\t' '{ printf "%5s %10s %7s %11s %12s %16s\n", $1, $2, $3, $4, $5, $6 }'
	jq -sc '{mb_an_idle_disk: (last | .idle_again_mb / .disks * 100 | round / 100), by_disk_count: .}' "$WORK/rows"
}
