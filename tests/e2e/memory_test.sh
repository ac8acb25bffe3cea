#!/bin/bash
# Memory follows the load: an idle disk costs little, and loses nothing when it bursts.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=bench/footprint.sh
source "$ROOT/bench/footprint.sh"

DISKS=()

make_loops() {
	while ((${#DISKS[@]} < $1)); do
		make_loop 8M
		DISKS+=("$DISK")
	done
}

# burst IOS DISK...: on all of them at once, at full speed or at IOPS each.
burst() {
	local disk jobs=()
	for disk in "${@:2}"; do
		jobs+=(--name=load --filename="$disk")
	done
	fio --thread --direct=1 --rw=randread --bs=4k --norandommap --io_size=1T --ioengine=libaio --iodepth=16 \
		--number_ios="$1" --rate_iops="${IOPS:-0}" --output=fio.log "${jobs[@]}"
}

# rings_take MIB
rings_take() {
	bpf_maps "$(pgrep -P "$AGENT" helper)" |
		holds "map(select(.name == \"blkcast_ring\") | .bytes_value * .max_entries) | add / 1048576 | debug == $1"
}

# each_further_disk_costs MIN MAX, in bytes. The agent in FEW has two of the disks.
each_further_disk_costs() {
	local bytes=$((($(footprint_bytes "$AGENT") - $(footprint_bytes "$FEW")) / (${#DISKS[@]} - 2)))
	echo "$bytes bytes for each further disk" >>agent.log
	((bytes > $1 && bytes < $2))
}

test_an_idle_disk_costs_under_2_mb_before_and_after_a_burst_that_is_counted_exactly() {
	needs_root
	plain_build_only
	takes_long
	make_loops 16
	mkdir few
	cd few
	start_agent "${DISKS[@]:0:2}" --rule-only --time-scale 5
	FEW=$AGENT
	cd ..
	start_agent "${DISKS[@]}" --rule-only --time-scale 5
	each_further_disk_costs 600000 1300000

	burst 70000 "${DISKS[@]}"
	each_further_disk_costs 2000000 12000000
	within 3 all_disks ".completed == 70000 and $SOUND"
	within 10 each_further_disk_costs 600000 1800000

	# At this rate the recent I/O comes in blocks that malloc takes from the heap, and does not map.
	IOPS=8000 burst 30000 "${DISKS[@]}"
	within 3 all_disks ".completed == 100000 and $SOUND"
	within 10 each_further_disk_costs 600000 1800000
	stop_agent
}

test_disks_that_burst_while_the_agent_is_stopped_borrow_rings_and_give_them_back() {
	needs_root
	also_under_tsan
	make_loops 4
	start_agent "${DISKS[@]}" --rule-only
	rings_take $((2 + 2 * 4))
	kill -STOP "$AGENT"
	burst 50000 "${DISKS[@]:0:2}"
	burst 7000 "${DISKS[@]:2}"
	kill -CONT "$AGENT"
	within 5 all_disks "(.completed == 50000 or .completed == 7000) and $SOUND"
	# The first two have borrowed, and the others have a spare each.
	within 2 rings_take $((2 + 4 * 4))
	within 8 rings_take $((2 + 2 * 4))
	stop_agent
}

test_with_a_ring_size_every_disk_has_that_ring_from_the_start() {
	needs_root
	make_loops 3
	start_agent "${DISKS[@]}" --rule-only --ring-size 2M
	rings_take 6
	kill -STOP "$AGENT"
	burst 25000 "${DISKS[@]}"
	kill -CONT "$AGENT"
	within 5 all_disks ".completed == 25000 and $SOUND"
	rings_take 6
	stop_agent
}

run_tests "$@"
