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
	within 20 disk_is '.completed > 10000 and .rounds > 0'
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

	# A restart while it is sick does not make that its normal, and stopping closes the event.
	kill -USR1 "$DRIVE"
	start_agent "$DISK"
	start blkcast events --run-dir run >followed
	within 30 grep -q slow_start followed
	stop_agent
	within 2 grep -q 'slow_end.*the agent is stopping' followed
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

	# The next agent closes what a killed one left open, and finds it again.
	kill -KILL "$AGENT"
	start_agent "$DISK" "$spare"
	within 30 events_are "slow_end slow_start"
	kill -USR2 "$drive"
	within 30 events_are "slow_end slow_start slow_end"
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
