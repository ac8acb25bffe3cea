#!/bin/bash
# Exact counts from real probes, also after the ring overflows and during a stall.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# A scheduler may merge two I/Os into one request, and requests are what is counted.
counts_at_full_speed() {
	needs_root
	make_loop 256M
	local queue=/sys/block/${DISK#/dev/}/queue
	set_scheduler "$1"
	echo 2 >"$queue/nomerges"
	defer sh -c "echo 0 >$queue/nomerges"
	# A sanitized tracer is several times slower, and shares the cores with other tests.
	start_agent "$DISK" --rule-only --ring-size 64M
	load --ioengine=libaio --iodepth=32 --number_ios=200000
	within 3 disk_is ".completed == 200000 and $SOUND"

	start load --ioengine=libaio --iodepth=16 --numjobs=8 --time_based --runtime=300
	local loader=$STARTED
	defer pkill -P "$loader"
	within 4 disk_is '.threads == 8'
	sleep 1
	disk_is '.threads >= 7 and .threads <= 9'
	pkill -P "$loader"
	wait "$loader" || true
	within 4 disk_is '.threads == 0 and .state == "fast" and .pending == 0 and .lost == 0'
	stop_agent
}

test_counts_are_exact_without_a_scheduler() {
	counts_at_full_speed none
}

test_counts_are_exact_under_mq_deadline() {
	counts_at_full_speed mq-deadline
}

test_nothing_stays_pending_after_fsyncs_on_ext4() {
	needs_root
	make_loop 256M
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 "$DISK"
	mount_at "$DISK" mnt
	start_agent "$PWD/mnt" --time-scale 5
	fio --name=sync --directory=mnt --size=32M --rw=randwrite --bs=4k --fsync=1 --numjobs=4 \
		--number_ios=1500 --output=fio.log
	within 3 disk_is ".completed > 6000 and $SOUND"

	# The test's folder is private to root, so this figure has to come through the helper.
	local used
	fallocate -l 60M mnt/filler
	sync -f mnt
	used=$(stat -f -c '(%b - %f) / %b' mnt)
	within 7 disk_is "(.space_used - $used | fabs) < 0.001 and .space_used > 0.2"
	stop_agent
}

test_an_overflow_is_counted_and_recovered_from() {
	needs_root
	make_loop 256M
	start_agent "$DISK" --ring-size 64k
	kill -STOP "$AGENT"
	load --ioengine=libaio --iodepth=64 --number_ios=50000
	kill -CONT "$AGENT"
	within 3 disk_is '.lost > 90000 and .lost < 100000 and .pending == 0 and .state == "fast"'

	local completed lost
	read -r completed lost < <(jq -r '.devices[0] | "\(.completed) \(.lost)"' status.json)
	load --number_ios=500
	within 3 disk_is ".completed == $completed + 500 and .lost == $lost and .pending == 0 and .untimed < 100"
	stop_agent
}

resident_kb() {
	awk '/^VmRSS/ { print $2 }' "/proc/$AGENT/status"
}

# The agent gets a few milliseconds in every fifty, and the ring holds far fewer.
starve_for() {
	local until=$((SECONDS + $1))
	while ((SECONDS < until)); do
		kill -STOP "$AGENT"
		sleep 0.05
		kill -CONT "$AGENT"
		sleep 0.005
	done
}

test_when_events_outrun_it_it_says_so_answers_unknown_and_does_not_grow() {
	needs_root
	plain_build_only
	local before
	make_loop 256M
	start_agent "$DISK" --ring-size 64k --rule-only
	load --number_ios=2000
	within 5 disk_is '.threshold_ns > 0 and .state == "fast"'
	start load --ioengine=libaio --iodepth=64 --time_based --runtime=120
	local loader=$STARTED
	defer pkill -P "$loader"
	starve_for 4
	before=$(resident_kb)
	start nice "$ROOT/$BUILD/tests/programs/watcher" run "$DISK" >states
	starve_for 4
	(($(resident_kb) < before + 4096)) || fail "it grew from $before to $(resident_kb) kB"
	grep -q unknown states
	same "$(grep -c 'events were lost, and its verdict is unknown' agent.log)" 1
	halt "$STARTED" || true
	pkill -P "$loader"
	within 5 disk_is '.lost > 100000 and .state == "fast" and .pending == 0'
	stop_agent
}

test_disks_are_shared_out_over_tracer_threads_and_each_is_counted_exactly() {
	needs_root
	also_under_tsan
	runs_alone
	local disks=() jobs=()
	while ((${#disks[@]} < 9)); do
		make_loop 8M
		disks+=("$DISK")
		jobs+=(--name=load --filename="$DISK")
	done
	start_agent "${disks[@]}" --tracers 4 --rule-only
	fio --thread --direct=1 --rw=randread --bs=4k --norandommap --io_size=1T --number_ios=3000 --output=fio.log "${jobs[@]}"
	within 5 all_disks '.completed == 3000 and .lost == 0 and .state == "fast"'

	same "$(jq -c '[.devices[].tracer] | sort' status.json)" "[0,0,0,0,1,1,1,1,2]"
	losetup --detach "${disks[0]}"
	within 7 all_disks ".name != \"${disks[0]#/dev/}\""
	stop_agent
}

test_a_real_stall_is_slow_and_not_mistaken_for_a_loss() {
	needs_root
	takes_long
	local stall=30
	make_emulated_ssd --gc-every 4k --gc-lasts 1ms --gc-latency ${stall}s
	start_agent "$DISK"
	load --number_ios=1000
	within 5 disk_is '.threshold_ns > 0'
	load --number_ios=100

	start load --rw=write --number_ios=1
	within 3 disk_is '.pending == 1'
	sleep $((stall - 4))
	disk_is '.pending == 1 and .state == "slow" and .lost == 0'
	wait "$STARTED"
	within 3 disk_is '.pending == 0 and .completed == 1101 and .lost == 0'
	stop_agent
}

test_a_hang_from_before_the_start_is_not_fast() {
	needs_root
	measures_latency
	make_emulated_ssd --gc-every 4k --gc-latency 4s
	start load --rw=write --number_ios=1
	within 3 grep -q 1 "/sys/block/${DISK#/dev/}/inflight"
	start_agent "$DISK"
	disk_is '.state != "fast"'
	within 12 disk_is '.state == "fast"'
	stop_agent
}

test_the_emulated_ssd_keeps_its_data_and_leaves_nothing_behind() {
	needs_root
	runs_alone
	make_emulated_ssd --size 32M
	fio --name=verify --filename="$DISK" --direct=1 --ioengine=libaio --iodepth=8 --rw=randwrite \
		--bsrange=512-128k --verify=crc32c --output=fio.log
	blkdiscard --force --offset 512 --length 1M "$DISK"
	cmp -n 1M -i 512:0 "$DISK" /dev/zero
	! cmp -s -n 512 "$DISK" /dev/zero || fail "the discard went too far"

	local server
	server=$(pgrep -P "$STARTED")
	kill -KILL "$STARTED"
	within 5 test ! -e "/sys/block/${DISK#/dev/}/loop"
	within 5 test ! -e "/proc/$server/fd/0"
	! grep -q blkcast-emussd /proc/mounts || fail "a mount is left"
}

run_tests "$@"
