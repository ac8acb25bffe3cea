#!/bin/bash
# Disks that hang or vanish. tests/vm/dead_disk_test.sh has real controllers.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/dead_disks.sh
source "$ROOT/tests/support/dead_disks.sh"

test_mounts_follow_the_mount_table_and_stay_text() {
	needs_root
	also_under_tsan
	make_loop 32M
	addpart "$DISK" 1 2048 40000
	mkfs.ext4 -q "${DISK}p1"
	start_agent "$DISK"
	disk_is '.mounts == []'
	mount_at "${DISK}p1" 'my "data"'
	mount_at 'my "data"/lost+found' inner --bind
	mount_at "${DISK}p1" $'\xc3\xa4\n\xff'
	within 2 disk_is ".mounts == [\"$PWD/my \\\"data\\\"\", \"$PWD/\\u00e4??\"]"
	umount inner 'my "data"' $'\xc3\xa4\n\xff'
	within 2 disk_is '.mounts == []'
	stop_agent
}

test_a_mounted_disk_that_goes_has_vanished_until_it_returns() {
	needs_root
	also_under_tsan
	make_loop 16M
	local spare=$DISK
	make_loop 32M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" data -o ro
	exec 9<data
	defer exec_close
	start_agent "$DISK" "$spare"
	host_is '.vanished == []'
	lose_capacity
	within 7 host_is "[.vanished[] | .name, .why, .mounts, (.id | startswith(\"loop:\")), (.time | test(\"Z$\"))] ==
		[\"${DISK#/dev/}\", \"mounted\", [\"$PWD/data\"], true, true]"
	within 2 agent_traces "${spare#/dev/}"
	blkcast status --run-dir run | grep "^${DISK#/dev/} *vanished at .*: mounted $PWD/data"
	library_says 9 "$spare" "$AVOIDED"

	truncate -s 32M "$(<"/sys/block/${DISK#/dev/}/loop/backing_file")"
	losetup --set-capacity "$DISK"
	within 7 raised "disk_vanished disk_returned"
	host_is '.vanished == []'
	within 2 library_says 9 "$spare" "$IN_USE"
	stop_agent
}

exec_close() {
	exec 9<&-
}

test_a_disk_that_a_process_holds_vanishes_and_an_unused_one_is_only_detached() {
	needs_root
	make_loop 16M
	local unused=$DISK
	make_loop 16M
	start_agent "$DISK" "$unused"
	DISK=$unused load --number_ios=100
	DISK=$unused lose_capacity
	within 7 raised disk_detached
	host_is '.vanished == []'

	exec 9<"$DISK"
	defer exec_close
	lose_capacity
	within 7 raised "disk_detached disk_vanished"
	host_is "[.vanished[] | .name, .why, .mounts] == [\"${DISK#/dev/}\", \"open\", []]"
	stop_agent
}

# hang_unseen IOSTATS: a write hangs, and its issue is lost.
hang_unseen() {
	needs_root
	make_loop 16M
	local spare=$DISK
	make_emulated_ssd --gc-every 4k --gc-lasts 1ms --gc-latency 12s
	local iostats=/sys/block/${DISK#/dev/}/queue/iostats
	echo "$1" >"$iostats"
	defer sh -c "echo 1 >$iostats"
	start_agent "$DISK" "$spare" --ring-size 64k
	kill -STOP "$AGENT"
	load --number_ios=3000
	start dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none
	within 3 grep -q '(dd) D' "/proc/$STARTED/stat"
	kill -CONT "$AGENT"
	within 2 disk_is '.lost > 0'
	disk_is '.state != "fast"'
	within 2 disk_is '.state == "slow" and .unresponsive == "hung" and .pending == 0 and .share == 0'
	library_says "$DISK" "$spare" "$AVOIDED"
	local writer=$STARTED
	within 2 raised unresponsive_start
	grep -q 'CRITICAL.*is unresponsive (hung)' <(blkcast check "$DISK" --run-dir run)
	# A stop does not say that it answers. If it does so meanwhile, the next agent says that.
	[[ $1 == 1 ]] || stop_agent
	if grep -q unresponsive_end agent.log; then fail "it was called responsive while it hung"; fi
	wait "$writer"
	[[ $1 == 1 ]] || start_agent "$DISK" "$spare"
	within 30 disk_is '.unresponsive == null and .state == "fast" or .lasting_slow'
	within 5 grep -q unresponsive_end agent.log
	same "$(grep -o 'unresponsive_[a-z]*' agent.log | xargs)" "unresponsive_start unresponsive_end"
	stop_agent
}

test_a_hang_that_was_lost_to_an_overflow_is_not_idleness() {
	hang_unseen 1
}

test_nor_is_it_when_the_kernel_counts_no_io() {
	hang_unseen 0
}

test_a_lastingly_slow_disk_that_goes_idle_is_not_fast() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	make_loop 16M
	local spare=$DISK drive
	make_emulated_ssd --latency 1ms --sick-latency 30ms --gc-every 0
	drive=$STARTED
	start_agent "$DISK" "$spare" --rule-only
	DISK=$spare load --number_ios=100
	start fio --thread --name=load --filename="$DISK" --direct=1 --rw=randread --norandommap --output=fio.log \
		--ioengine=libaio --iodepth=16 --rate_iops=400 --time_based --runtime=600
	within 20 disk_is '.completed > 5000'
	kill -USR1 "$drive"
	within 12 disk_is .lasting_slow
	halt "$STARTED" || true
	sleep 3
	disk_is '.lasting_slow and .state == "slow" and .share == 0 and .expected_ns > 1e7'
	library_says "$DISK" "$spare" '.state == "slow" and .expected_ns > 1e7 and .picked > 0 and .picked < 0.1'
	stop_agent
}

test_queue_attributes_that_block_hold_up_no_start() {
	needs_root
	runs_alone
	make_loop 16M
	local untraced=$DISK disk
	make_loop 16M
	for disk in "$DISK" "$untraced"; do
		block_file "/sys/block/${disk#/dev/}/queue/scheduler"
		block_file "/sys/block/${disk#/dev/}/queue/rotational"
	done
	start_agent "$DISK"
	disk_is '.state == "fast"'
	stop_agent
}

# The FUSE server gives no answer, and hides a filesystem that lies on a traced disk.
test_a_filesystem_that_hangs_holds_up_no_other_disks_space() {
	needs_root
	also_under_tsan
	chmod 755 .
	make_loop 32M
	local hung=$DISK
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" hung
	exec 9<>/dev/fuse
	mount_at mute hung -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other
	defer exec_close
	make_loop 32M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" data
	start_agent "$hung" "$DISK" --time-scale 5
	within 3 disk_is '(.space_used | numbers) < 0.5'
	fallocate -l 18M data/filler
	sync -f data
	within 3 disk_is '.space_used > 0.5'
	DISK=$hung disk_is ".space_used == null and .mounts == [\"$PWD/hung\"]"
	same "$(cat "/proc/$AGENT"/task/*/comm | grep -c errand | awk '{ print ($1 <= 2) }')" 1
	# LeakSanitizer would wait for the thread that is stuck.
	! is_sanitized || umount --no-canonicalize --internal-only --force --lazy "$PWD/hung"
	stop_agent
}

spin() {
	while :; do :; done
}

test_deep_queues_on_a_busy_host_hide_no_sick_disk() {
	needs_root
	plain_build_only
	runs_alone
	takes_long
	local disks=() jobs=() drive
	while ((${#disks[@]} < 8)); do
		make_emulated_ssd --latency 128ms --gc-every 0 --size 16M
		disks+=("$DISK")
		jobs+=(--name=deep --filename="$DISK")
	done
	make_emulated_ssd --latency 1ms --sick-latency 100ms --gc-every 0 --size 16M
	drive=$STARTED
	start_agent "${disks[@]}" "$DISK" --rule-only
	start fio --thread --direct=1 --rw=randread --norandommap --time_based --runtime=600 --output=fio.log \
		--ioengine=libaio --iodepth=128 "${jobs[@]}" --name=ninth --filename="$DISK" --iodepth=8 --rate_iops=300
	within 20 disk_is '.completed > 5000'
	for _ in {1..16}; do
		start spin
	done
	for _ in {1..5}; do
		sleep 1
		status
	done
	kill -USR1 "$drive"
	within 12 disk_is .lasting_slow
	stop_agent
}

test_a_helper_that_is_slow_to_audit_holds_up_no_status() {
	needs_root
	make_emulated_ssd --latency 2s --gc-every 0
	start_agent "$DISK"
	local helper
	helper=$(pgrep -P "$AGENT")
	kill -STOP "$helper"
	defer kill -CONT "$helper"
	dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none
	status
	kill -CONT "$helper"
	stop_agent
}

run_tests "$@"
