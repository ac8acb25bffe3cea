#!/bin/bash
# Lasting slowness on an emulated SSD: its events, and the program that they run.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# An I/O takes about 0.4 ms, and five times that while the drive is sick.
start_drive_and_load() {
	make_emulated_ssd --latency 300us --sick-latency 1900us --bandwidth 400M
	DRIVE=$STARTED
	start fio --thread --filename="$DISK" --direct=1 --ioengine=libaio --iodepth=32 --rate_process=poisson \
		--norandommap --time_based --runtime=600 --output=steady.log \
		--name=reads --rw=randread --bs=4k --rate_iops=1500 --name=writes --rw=randwrite --bs=64k --rate_iops=100
}

events_are() {
	blkcast events --run-dir run --once >events.json && [[ $(jq -r .event events.json | xargs) == "$1" ]]
}

# shellcheck disable=SC2016 # the dollars are jq's
test_a_disk_made_five_times_slower_raises_one_event_and_one_on_recovery() {
	needs_root
	also_under_tsan
	measures_latency
	takes_long
	chmod 755 .
	mkdir -m 777 hooked
	cat >'my hook' <<-EOF
		#!/bin/sh
		echo "\$1 \$2 \$3 \$(id -u) \$(jq -r .event)" >>$PWD/hooked/log
		sleep 100 &
		echo \$! >$PWD/hooked/\$1
		wait
	EOF
	chmod 755 'my hook'
	start_drive_and_load
	start_agent "$DISK" --on-event 'my hook' --on-event-limit 2s --retrain 3s --rule-only
	start blkcast events --run-dir run >followed
	within 20 disk_is '.completed > 25000 and .rounds > 0'
	local healthy_ns
	healthy_ns=$(jq '.devices[0].threshold_ns' status.json)

	kill -USR1 "$DRIVE"
	strictly_within 30 events_are slow_start
	# Retraining on the sick disk would by now have put its threshold at twice 2 ms. On a busy
	# machine it may have been that high all along.
	sleep 8
	disk_is ".lasting_slow and .slowness > 1.8 and (.share | numbers) < 0.1 and
		(.threshold_ns | numbers) < ([3e6, 1.5 * $healthy_ns] | max)"

	kill -USR2 "$DRIVE"
	within 30 events_are "slow_start slow_end"
	within 2 grep -q recovered followed
	holds -s --arg name "${DISK#/dev/}" 'length == 2 and all(.name == $name) and .[0].basis == "baseline"' followed
	within 5 test -s hooked/slow_end
	local user
	user=$(stat -c %u state/disks)
	((user != 0))
	same "$(<hooked/log)" "slow_start ${DISK#/dev/} loop:/emulated-ssd-$SSD_SEED $user slow_start
slow_end ${DISK#/dev/} loop:/emulated-ssd-$SSD_SEED $user slow_end"
	grep -q 'my hook ran out of time' agent.log
	[[ -s hooked/slow_start && ! -e /proc/$(<hooked/slow_start)/fd/1 ]] || fail "what the hook started outlived its time"
	stop_agent

	# A restart while it is sick does not make that its normal, and stopping ends nothing.
	kill -USR1 "$DRIVE"
	start_agent "$DISK"
	start blkcast events --run-dir run >followed
	within 30 grep -q slow_start followed
	stop_agent
	wait "$STARTED"
	same "$(jq -r .event followed)" slow_start
	same "$(grep -c slow_end agent.log)" 1
}

test_a_sick_disk_that_readers_avoid_is_still_found_and_cleared() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	make_emulated_ssd --latency 300us
	local spare=$DISK drive
	make_emulated_ssd --latency 300us --sick-latency 1900us
	drive=$STARTED
	start_agent "$DISK" "$spare"
	start blkcast-loadgen "$DISK" "$spare" --run-dir run --policy blkcast --reads 200 --time 200s
	within 20 disk_is '.completed > 1000'
	kill -USR1 "$drive"
	within 30 events_are slow_start
	sleep 2

	# The next agent takes up what a killed one left open.
	kill -KILL "$AGENT"
	start_agent "$DISK" "$spare"
	disk_is .lasting_slow
	events_are slow_start
	kill -USR2 "$drive"
	within 30 events_are "slow_start slow_end"
	stop_agent
}

test_a_heavier_workload_raises_none() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	start_drive_and_load
	start_agent "$DISK"
	within 20 disk_is '.completed > 10000'
	local heavier=(load --ioengine=libaio --time_based --runtime=9)
	"${heavier[@]}" --iodepth=64 --rate_iops=3200 --rate_process=poisson
	"${heavier[@]}" --iodepth=8 --bs=256k --rate_iops=1000
	"${heavier[@]}" --iodepth=8 --rw=read --bs=1M
	"${heavier[@]}" --ioengine=psync --rw=randtrim --bs=32M --rate_iops=700
	events_are ""
	disk_is '.slowness != null'
	stop_agent
}

# start_light_load NAME OPTION...: 100 reads a second on DISK, unless the options say otherwise.
start_light_load() {
	start fio --thread --name="$1" --filename="$DISK" --direct=1 --rw=randread --bs=4k --rate_iops=100 \
		--norandommap --time_based --runtime=600 --continue_on_error=all --output="$1.log" "${@:2}" 2>"$1.errors"
}

# each_is CONDITION DISK...
each_is() {
	local DISK
	for DISK in "${@:2}"; do
		disk_is "$1" || return
	done
}

test_flushes_errors_freezes_and_a_rotational_flag_hide_no_sickness() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	local disks=() drives=() fault
	for fault in "--sick-flush 500ms" "--sick-flush 20s" "--sick-errors --sick-latency 1s" \
		"--sick-freezes --freeze-every 10s --freeze-lasts 9s" "--latency 300us --sick-latency 12ms"; do
		# shellcheck disable=SC2086 # several words
		make_emulated_ssd --gc-every 0 --latency 1ms $fault
		disks+=("$DISK") drives+=("$STARTED")
		if [[ $fault == *flush* ]]; then
			start_light_load "${DISK#/dev/}" --rw=randwrite --rate_iops=40 --fsync=2
		else
			start_light_load "${DISK#/dev/}"
		fi
	done
	# The setting outlives the loop device's use.
	echo 1 >"/sys/block/${DISK#/dev/}/queue/rotational"
	defer sh -c "echo 0 >/sys/block/${DISK#/dev/}/queue/rotational"
	start_agent "${disks[@]}" --rule-only
	within 20 each_is '.completed > 400 and .condition == "healthy"' "${disks[@]}"
	kill -USR1 "${drives[@]}"
	within 30 each_is '.lasting_slow and .condition == "sick" and (.slowness | numbers) > 2.5' "${disks[@]}"
	kill -USR2 "${drives[@]}"
	within 50 each_is '.lasting_slow == false and .condition == "healthy"' "${disks[@]}"
	blkcast events --run-dir run --once >events.json
	same "$(jq -r .event events.json | sort | uniq -c | xargs)" "5 slow_end 5 slow_start"
	stop_agent
}

test_a_capped_volume_is_at_its_limit_and_a_drained_disk_unproven() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	make_emulated_ssd --gc-every 0 --latency 1ms --iops 300
	local capped=$DISK drive reader
	start_light_load usual --rate_iops=200
	make_emulated_ssd --gc-every 0 --latency 1ms --sick-latency 20ms
	drive=$STARTED
	start_light_load reads
	reader=$STARTED
	start_agent "$capped" "$DISK" --rule-only
	within 30 each_is '.completed > 4200' "$capped"
	DISK=$capped start_light_load more --ioengine=libaio --iodepth=16 --rate_iops=1000
	kill -USR1 "$drive"
	within 10 each_is '.condition == "at_limit"' "$capped"
	within 20 disk_is .lasting_slow
	halt "$reader" || true
	within 80 disk_is '.condition == "unproven" and .lasting_slow == false and .slowness == null'
	each_is '.condition == "at_limit" and .lasting_slow == false' "$capped"
	events_are "slow_start slow_end"
	holds -s '.[1].reason == "unproven"' events.json
	stop_agent
	start_agent "$DISK" --rule-only
	within 3 disk_is '.condition == "unproven" and .state == "slow"'
	kill -USR2 "$drive"
	start_light_load trials --rate_iops=4
	within 20 disk_is '.condition == "healthy"'
	stop_agent
}

test_a_baseline_that_will_not_load_keeps_no_disk_from_being_judged() {
	needs_root
	measures_latency
	takes_long
	make_emulated_ssd --gc-every 0 --latency 1ms --sick-latency 30ms
	local drive=$STARTED
	start_light_load reads
	start_agent "$DISK" --rule-only
	within 10 disk_is '.condition == "healthy"'
	stop_agent
	hold_lease state/disks/*-baseline.safetensors
	start_agent "$DISK" --rule-only
	within 10 disk_is '.condition == "healthy"'
	kill -USR1 "$drive"
	within 15 events_are slow_start
	grep -A1 ":$LEASED_INODE " /proc/locks | grep BREAK
	halt "$LEASE" || true
	sleep 2
	disk_is .lasting_slow
	events_are slow_start
	stop_agent
}

test_the_benchmark_scores_blkcast_beside_await_and_replays_a_trace() {
	plain_build_only
	takes_long
	"$ROOT/$BUILD/bench-slowness" --seed 2 --cases 2 --most-iops 2000 "$ROOT/tests/release/trace.csv.gz" | tail -n 1 >result.json
	holds '.blkcast | .sick > 20 and .healthy > 20 and .found >= 0.95 * .sick and .false == 0' result.json
	holds '.await.found > 0 and .await_never_false.false == 0 and .traces == [{trace: "trace.csv.gz", events: 0}]' result.json
}

test_a_program_that_cannot_run_is_refused_at_the_start() {
	needs_root
	also_under_tsan
	make_loop 16M
	local run=(blkcast run "$DISK" --state-dir state --run-dir run --listen off)
	exits 1 "no shell is used" "${run[@]}" --on-event 'echo hello'
	install -m 700 /bin/true private
	exits 1 "the agent's user must be able" "${run[@]}" --on-event private
}

run_tests "$@"
