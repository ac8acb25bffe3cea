#!/bin/bash
# Keeping stalls and events, and listing them. The stalls are real freezes of an emulated SSD.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# It is slow enough that a busy machine does not make it stall.
make_freezable_disk() {
	mkfifo control
	make_emulated_ssd --size 64M --gc-every 0 --latency 50ms --control control
	SSD=$(pgrep --parent "$STARTED")
}

# read_as NAME: a steady reader with that command name. Sets READER.
read_as() {
	ln -sf "$(command -v fio)" "./$1"
	start "./$1" --thread --name=reader --filename="$DISK" --direct=1 --rw=randread --ioengine=libaio --iodepth=16 \
		--time_based --runtime=600 --output=fio.log
	READER=$STARTED
	within 10 disk_is '.completed > 300'
}

freeze() {
	echo "freeze $1" >control
}

# Until `thaw`, for a test that needs the stall to be open.
hang() {
	kill -STOP "$SSD"
	defer thaw
}

thaw() {
	kill -CONT "$SSD"
}

# stalls_are FILTER [OPTION...]: by default, as the agent tells them. They are left in stalls.json.
stalls_are() {
	local filter=$1
	shift
	(($#)) || set -- --run-dir run
	blkcast stalls --json "$@" >stalls.json && holds "$filter" stalls.json
}

store_is() {
	status && holds ".stall_store | $1" status.json
}

# As if the test's directories were the usual ones.
in_usual_places() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec 'mount -t tmpfs none /run; ln -s "$PWD/run" /run/blkcast
		mount -t tmpfs none /var/lib; ln -s "$PWD/state" /var/lib/blkcast; exec "$@"' sh "$@"
}

as_user() {
	setpriv --reuid 64001 --regid "$1" --clear-groups "${@:2}"
}

# shellcheck disable=SC2016 # the dollars are jq's
test_a_freeze_is_listed_while_open_and_after_a_restart_with_its_trace() {
	needs_root
	also_under_tsan
	make_freezable_disk
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" "my data" -o ro
	local port name=${DISK#/dev/}
	port=$(free_port)
	start_agent "$DISK" --rule-only --listen "127.0.0.1:$port" --on-event /bin/echo
	stalls_are '. == []'
	exits 0 "no stalls" blkcast stalls --state-dir state
	read_as reader
	local before=$EPOCHREALTIME
	hang
	within 8 stalls_are 'length == 1 and .[0].open and .[0].worst_ns > 4e9'
	holds '.[0].delayed >= 16 and .[0].lost_ns > 8 * .[0].worst_ns' stalls.json
	disk_is '.stalled'
	holds '.stalls[0].open' status.json
	within 5 stalls_are '.[0].open' --state-dir state
	thaw
	within 15 stalls_are '.[0] | (.open | not) and .trace'
	holds --arg name "$name" --arg mount "$PWD/my data" --argjson before "$before" --argjson pid "$READER" '.[0] |
		.name == $name and .mounts == [$mount] and .cause == "device" and .culprits == [] and
		.victims[0].pid == $pid and .worst_ns > 3.9e9 and .duration_s > 3.9 and .cut_short == null and
		(.start_s - $before | fabs) < 2 and (.start | sub("[.].*"; "Z") | fromdate) == (.start_s | floor)' stalls.json
	scrape "$port" >metrics
	grep -q '^blkcast_disk_stalls_total{.*cause="device"} [1-9]' metrics
	awk '/^blkcast_disk_stall_lost_seconds_total/ { lost = $2 } END { exit !(lost > 3.9) }' metrics
	halt "$READER" || true
	stop_agent
	same "$(grep -c "$name: stalled for .*device" agent.log)" 1
	same "$(grep -c '^stall' agent.log)" 0

	jq '.[0]' stalls.json >first.json
	stalls_are ".[0] == $(<first.json)" --state-dir state
	start_agent "$DISK" --rule-only
	stalls_are ".[0] == $(<first.json)"
	holds ".stalls[-1] == $(<first.json)" status.json

	local disk trace when
	for disk in "$name" "$DISK" "$PWD/my data/" "$(jq -r .id first.json)"; do
		stalls_are 'length > 0' --run-dir run --disk "$disk" --since 1h --until now
	done
	stalls_are '. == []' --run-dir run --disk "${name}1"
	stalls_are '. == []' --run-dir run --until 1h
	stalls_are '. == []' --run-dir run --since 0s
	export TZ=NPT-5:45
	when=$(date -d "@$(jq .start_s first.json)" +%T)
	blkcast stalls --run-dir run >table
	grep -Eq '^TIME +DISK +MOUNT +LASTED +WORST +DELAYED +CAUSE$' table
	grep -Eq "$when  $name +$PWD/my data  [0-9.]+s +[0-9.]+s .*device: nothing on this host" table
	blkcast stalls --run-dir run --at "$when" >evidence
	grep -Eq "^  [a-z]+ +$READER +[1-9]" evidence

	trace=$(jq -r .trace first.json)
	grep -qF "$trace" evidence
	zcat "$trace" | awk -F, 'NR > 1 { if ($2 > 3.9e9) frozen = 1; else rows[frozen + 0]++ }
		END { exit !(frozen && rows[0] > 200 && rows[1] > 200) }'
	blkcast report "$trace" -o report.html
	stalls_are "map(select(.worst_ns > 3.9e9 and (.start_s - $(jq .start_s first.json) | fabs) < 1)) | length == 1" "$trace"
	stop_agent
}

test_an_open_stall_outlasts_a_stop_and_a_kill() {
	needs_root
	also_under_tsan
	make_freezable_disk
	start_agent "$DISK" --rule-only
	read_as reader
	hang
	within 5 stalls_are '.[0].open'
	stop_agent
	stalls_are '.[0] | .open == false and .cut_short == "the agent stopped" and .duration_s > 1' --state-dir state
	zgrep -q unfinished "$(jq -r '.[0].trace' stalls.json)"

	thaw
	start_agent "$DISK" --rule-only
	within 10 disk_is '.completed > 300'
	hang
	within 5 stalls_are '.[1].open' --state-dir state
	kill -KILL "$AGENT"
	ends_with 137 "$AGENT"
	thaw
	local kept='map(.cut_short) == ["the agent stopped", "the agent was killed"] and all(.open | not)'
	within 5 stalls_are "$kept" --state-dir state
	in_usual_places blkcast stalls --json | holds "$kept"
	start_agent "$DISK" --rule-only
	mv state elsewhere
	in_usual_places blkcast stalls --json | holds "$kept"
	mv elsewhere state
	stalls_are "$kept"
	within 5 store_is '.unsaved == 0'
	stalls_are "$kept" --state-dir state
	stop_agent
}

test_a_step_of_the_wall_clock_changes_neither_start_nor_length() {
	needs_root
	plain_build_only
	local library=(/usr/lib/*/faketime/libfaketimeMT.so.1)
	[[ -e ${library[0]} ]] || skip "needs libfaketime"
	make_freezable_disk
	chmod 755 .
	echo +0 >offset
	start env LD_PRELOAD="${library[0]}" FAKETIME_TIMESTAMP_FILE="$PWD/offset" FAKETIME_NO_CACHE=1 \
		FAKETIME_DONT_FAKE_MONOTONIC=1 blkcast run "$DISK" --state-dir state --run-dir run --smart off \
		--listen off --rule-only 2>agent.log
	within 20 status
	read_as reader
	local before=$EPOCHSECONDS
	hang
	within 5 stalls_are '.[0].open'
	echo -2d >offset.new
	mv offset.new offset
	thaw
	within 10 stalls_are '.[0].open | not'
	holds ".[0] | (.start_s - $before | fabs) < 5 and .duration_s > 1 and .duration_s < $((EPOCHSECONDS - before + 1))" stalls.json
	hang
	within 5 stalls_are "length == 2 and .[0].open and .[0].start_s < $before - 86400"
	stalls_are 'length == 2' --run-dir run --since 1h
	blkcast stalls --run-dir run | grep -E '^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8}  loop.*, open'
}

# shellcheck disable=SC2016 # the dollars are jq's
test_a_stall_and_the_events_of_a_disk_that_goes_are_kept() {
	needs_root
	runs_alone
	make_loop 16M
	local other=$DISK
	make_freezable_disk
	start_agent "$DISK" "$other" --rule-only
	read_as reader
	hang
	within 5 stalls_are '.[0].open'
	kill -KILL "$READER" "$SSD"
	within 10 agent_traces "${other#/dev/}"
	stalls_are 'length == 1 and (.[0] | .open == false and .cut_short == "the disk has gone")' --run-dir run --disk "$DISK"
	stop_agent

	start_agent "$other" --rule-only
	prints_nothing blkcast events --run-dir run --once
	blkcast events --run-dir run --since 1h >stored
	holds -s --arg name "${DISK#/dev/}" 'any(.name == $name and (.event | test("^disk_")))' stored
	prints_nothing blkcast events --run-dir run --since now
	stop_agent
	blkcast events --state-dir state | cmp - stored
	same "$(sed -n 's/^blkcast: {/{/p' agent.log)" "$(<stored)"
}

test_stalls_are_told_while_the_state_directory_hangs_or_is_full_and_stored_after() {
	needs_root
	also_under_tsan
	make_loop 32M
	mkfs.ext4 -q -m 0 "$DISK"
	mount_at "$DISK" state
	make_freezable_disk
	start_agent "$DISK" --rule-only
	read_as reader
	head -c 32M /dev/zero >state/ballast 2>/dev/null || sync -f state
	while head -c 1k /dev/zero >>state/ballast; do :; done 2>/dev/null
	fsfreeze --freeze state
	defer fsfreeze --unfreeze "$PWD/state"
	freeze 3s
	within 15 stalls_are 'length > 0 and (.[0].open | not)'
	store_is '.unsaved > 0'
	fsfreeze --unfreeze state
	within 5 store_is '.problem | strings | test("state/stalls/.*(full|space)")'
	stalls_are 'length > 0'
	rm state/ballast
	within 15 stalls_are '.[0] | .worst_ns > 2.9e9 and .trace' --state-dir state
	within 5 store_is '.problem == null'
	stop_agent
	same "$(grep -c 'stay in memory' agent.log) $(grep -c 'being stored again' agent.log)" "1 1"

	# What was stored before joins what is new, once the file answers.
	hold_lease state/stalls/stalls.db
	start_agent "$DISK" --rule-only
	exits 0 "only what happened since the agent started is shown" blkcast stalls --run-dir run
	halt "$LEASE" || true
	within 5 stalls_are '.[0].worst_ns > 2.9e9'
	stop_agent
}

test_a_state_directory_that_is_full_at_the_first_start_is_used_once_it_has_room() {
	needs_root
	also_under_tsan
	mount_at none state -t tmpfs -o nr_inodes=8
	touch state/ballast{1..8} 2>/dev/null || true
	make_freezable_disk
	start_agent "$DISK" --rule-only
	read_as reader
	hang
	within 5 store_is '.unsaved > 0 and .problem'
	rm state/ballast*
	within 10 stalls_are '.[0].open' --state-dir state
	same "$(stat -c %a state/stalls state/stalls/stalls.db | xargs)" "2750 640"
	stop_agent
}

test_stalls_are_open_to_the_agents_group_alone_and_odd_names_stay_text() {
	needs_root
	make_freezable_disk
	chmod 755 .
	cp "$(command -v blkcast)" ./blkcast
	local group
	group=$(getent group games | cut -d: -f3)
	start_agent "$DISK" --rule-only --group games
	read_as $'a"\e[2J\n\xff\',;%s'
	freeze 3s
	within 15 stalls_are '.[0].trace'
	holds '.[0].victims[0].name == "a\"?[2J??'"'"',;%s"' stalls.json
	blkcast stalls --run-dir run --evidence >evidence
	grep -qF "a\"?[2J??',;%s" evidence
	stalls_are '.[0].victims[0].name == "a\"?[2J??'"'"',;%s"' "$(jq -r '.[0].trace' stalls.json)"

	local place
	for place in --run-dir=run --state-dir=state; do
		as_user "$group" ./blkcast stalls "$place" --json >told.json
		as_user "$group" gzip --test "$(jq -r '.[0].trace' told.json)"
		exits 1 "Permission denied" as_user 64001 ./blkcast stalls "$place"
	done
	exits 2 "Permission denied" as_user "$group" ls state/disks
	stop_agent
	prints_nothing find state -perm /o=rwx,g=w

	start_agent "$DISK" --rule-only --group root
	stop_agent
	exits 1 "Permission denied" as_user "$group" ./blkcast stalls --state-dir state
}

test_a_trace_is_listed_and_wrong_usage_is_explained() {
	awk 'BEGIN {
		print "issue_ns,latency_ns,op,bytes,tid"
		for (i = 0; i < 9000; i++) {
			took = i == 4000 ? 2.5e9 : i == 7000 ? 7e9 : 1e5
			printf "%.0f,%.0f,R,4096,1\n", now, took
			now += took + 1e7
		}
	}' >trace.csv
	stalls_are 'map([.start, .name, .worst_ns]) == [[null, "trace.csv", 2.5e9], [null, "trace.csv", 7e9]]' trace.csv
	stalls_are 'map(.worst_ns) == [7e9]' trace.csv --worst 1
	blkcast stalls trace.csv --worst 5 >table
	same "$(awk '{ print $1, $6 }' table | xargs)" "TIME LOST +73.2s 7s +40.4s 2.5s"
	exits 1 "no wall-clock times" blkcast stalls trace.csv --since 1h
	exits 1 "absent.csv" blkcast stalls absent.csv
	exits 1 "no agent is running in absent" blkcast stalls --run-dir absent
	exits 1 "absent: No such file" blkcast stalls --state-dir absent
	exits 1 "no agent has used it" blkcast stalls --state-dir .
	exits 2 "expected a time ago such as 12h" blkcast stalls --since 12
	exits 2 "is later than --until" blkcast stalls --since 1h --until 2h
	exits 2 "give only one of" blkcast stalls trace.csv --state-dir .
	exits 2 "cannot be used with" blkcast events --new --since 1h
}

run_tests "$@"
