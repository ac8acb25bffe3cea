#!/bin/bash
# Sickness and short stalls on disks that answer in about 100 us: live, beside etcd, and in traces.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Like a real disk, it must not wait for the processor.
make_prompt_ssd() {
	chrt --fifo --pid 1 $BASHPID || true
	make_emulated_ssd --gc-every 0 "$@"
	chrt --other --pid 0 $BASHPID
}

test_a_disk_that_goes_from_100_to_700_us_is_sick_and_its_twin_is_not() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	local disks=() drive
	for _ in twin sick; do
		make_prompt_ssd --latency 40us --sick-latency 640us
		disks+=("$DISK") drive=$STARTED
		start fio --thread --name=reads --filename="$DISK" --direct=1 --rw=randread --bs=4k \
			--rate_iops=500 --norandommap --time_based --runtime=600 --output="${DISK#/dev/}.log"
	done
	start_agent "${disks[@]}" --rule-only
	within 20 disk_is '.completed > 8000 and .condition == "healthy"'
	kill -USR1 "$drive"
	within 15 disk_is .lasting_slow
	blkcast events --run-dir run --once | tee events.json
	# shellcheck disable=SC2016 # the dollars are jq's
	holds -s --arg name "${DISK#/dev/}" 'length == 1 and (.[0] | .name == $name and .op == "read" and
		.latency_ns > 640e3 and .usual_ns < 300e3 and (.ratio - .latency_ns / .usual_ns | fabs) < 0.1)' events.json
	blkcast status --run-dir run | grep "reads take .*, and usually take"
	DISK=${disks[0]} disk_is '.condition == "healthy"'
	stop_agent
}

# The second version of etcd's protocol takes a plain PUT, and each is a commit.
commit_for_ever() {
	exec curl --silent --fail --unix-socket client:0 --rate 100/s --request PUT --data value=1 \
		--output /dev/null 'http://localhost/v2/keys/key[1-1000000]' >/dev/null
}

# blamed_on NAME COUNT: so many stalls have ended that were its doing and delayed etcd.
blamed_on() {
	blkcast stalls --run-dir run --json >stalls.json
	# shellcheck disable=SC2016 # the dollars are jq's
	holds --arg name "$1" --argjson count "$2" 'map(select((.open | not) and .culprits[0].name == $name and
		any(.victims[]; .name == "etcd"))) | length >= $count' stalls.json
}

test_bursts_and_a_writer_that_comes_back_are_blamed_for_holding_up_etcd() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	needs_unpacked etcd-server
	make_prompt_ssd --size 1GiB --latency 40us --bandwidth 200MiB --flush-latency 200us
	mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 "$DISK"
	mount_at "$DISK" mnt
	fallocate --length 64M mnt/burst
	start etcd --data-dir mnt/etcd --enable-v2 --listen-client-urls unix://client:0 \
		--advertise-client-urls unix://client:0 --listen-peer-urls unix://peer:0 \
		--initial-advertise-peer-urls unix://peer:0 --initial-cluster default=unix://peer:0 2>etcd.log
	within 10 curl --silent --fail --unix-socket client:0 http://localhost/health
	start commit_for_ever
	start_agent "$DISK" --rule-only
	sleep 15

	local size run
	for size in 16 24 32 40; do
		dd if=/dev/zero of=mnt/burst bs=${size}M count=1 oflag=direct conv=notrunc status=none
		sleep 2.5
	done
	within 3 blamed_on dd 4
	blkcast stalls --run-dir run | tee table
	grep -q COUNT table

	for run in 1 2 3; do
		fio --name=writer --filename=mnt/written --size=200M --rw=write --bs=1M --rate=40m --fsync=20 \
			--time_based --runtime=6 --output=writer.log
		within 5 blamed_on fio $run
		sleep 2
	done
	blkcast stalls --run-dir run
	holds 'all(.[].victims[]; .name != "fio" and .name != "dd")' stalls.json
	disk_is '.condition != "sick"'
	stop_agent
}

# reads_trace AWK: one reader at 500 a second for 100 s. The program sets `took`, from `now` in seconds.
reads_trace() {
	awk "BEGIN {
		srand(1); print \"issue_ns,latency_ns,op,bytes,tid\"
		for (now = 0; now < 100; now += took > 0.002 ? took + 1e-5 : 0.002) {
			took = 117e-6; $1
			printf \"%.0f,%.0f,R,4096,1\\n\", now * 1e9, took * 1e9
		}
	}"
}

test_the_events_of_a_trace_are_those_that_the_agent_would_raise() {
	reads_trace 'if (now > 30 && now < 70) took = 616e-6' >trace.csv
	blkcast events trace.csv | tee events.json
	holds -s 'map(.event) == ["slow_start", "slow_end"]' events.json
	holds -s '.[0] | .time_s > 30 and .time_s < 45 and .name == "trace.csv" and .op == "read" and
		(.ratio - 5.26 | fabs) < 0.2 and (.latency_ns - 616e3 | fabs) < 1e4 and (.usual_ns - 117e3 | fabs) < 5e3' events.json
	holds -s '.[1] | .time_s > 70 and .time_s < 90 and .reason == "recovered"' events.json
	reads_trace '' >steady.csv
	prints_nothing blkcast events steady.csv
	exits 1 absent.csv blkcast events absent.csv
	exits 2 "cannot be used with" blkcast events trace.csv --new
}

test_the_limit_of_a_stall_can_be_set() {
	reads_trace 'if (now > 20 * (freezes + 1)) took = 0.02 * 2 ^ freezes++' >trace.csv
	worst_ms() { blkcast stalls trace.csv --json "$@" | jq -c 'map(.worst_ns / 1e6)'; }
	same "$(worst_ms)" "[80,160]"
	same "$(worst_ms --stall-limit 10ms)" "[20,40,80,160]"
	same "$(worst_ms --stall-limit 100ms)" "[160]"
	blkcast stalls trace.csv --evidence | grep "Spent .* 160ms on the device"
	exits 2 stall-limit blkcast stalls trace.csv --stall-limit soon
}

test_real_traces_raise_no_event_and_an_early_freeze_is_found() {
	plain_build_only
	[[ -d $SHARED/data/traces ]] || skip "needs the real traces; see BLKCAST_SHARED in docs/testing.md"
	local traces=("$SHARED"/data/traces/*.csv.gz) trace
	same ${#traces[@]} 8
	for trace in "${traces[@]}"; do
		prints_nothing blkcast events "$trace"
	done
	blkcast stalls --json "$SHARED/cases/traces/early-freeze.csv" >stalls.json
	holds 'length == 1 and (.[0] | .cause == "device" and (.start_s - 1 | fabs) < 0.1 and (.duration_s - 3 | fabs) < 0.1)' stalls.json
}

run_tests "$@"
