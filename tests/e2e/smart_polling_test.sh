#!/bin/bash
# The agent's SMART thread: which drive is which, what outlasts silence, and a busy history.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

START_S=1772366400
WWN='.logical_unit_id = "0x5000c500a1b2c3d4"'
ASLEEP='{"smartctl": {"exit_status": 3, "messages": [{"string": "Device is in STANDBY mode, exit(3)"}]}}'
FAILING='.smart_status.passed = false'

# sas SERIAL FIRST_DAY LAST_DAY [FILTER]: a report a day. The filter may use $day.
sas() {
	jq -nc --arg serial "$1" "range($2; $3 + 1) as \$day | {smartctl: {}, device: {type: \"scsi\"},
		model_name: \"SAS9\", serial_number: \$serial, rotation_rate: 7200, smart_status: {passed: true},
		local_time: {time_t: ($START_S + 86400 * \$day)}, power_on_time: {hours: (700 + 24 * \$day)},
		scsi_grown_defect_list: 0} | ${4:-.}"
}

# drive NAME: its reports are on standard input. It may be called while the agent polls.
drive() {
	cat >next
	mv next "drives/$1"
}

prepare() {
	needs_root
	make_loop 16M
	mkdir bin drives
	cp "$ROOT/tests/programs/smartctl" bin/
	PATH=$PWD/bin:$PATH
}

drives_are() {
	status && holds ".drives | $1" status.json
}

events() {
	blkcast events --run-dir run --once | jq -r "select(.serial) | ${1:-.event}" | xargs
}

readings_by_drive() {
	export_history | tail -n +2 | cut -d, -f2 | sort | uniq -c | xargs
}

stored_are() {
	[[ $(readings_by_drive) == "$1" ]]
}

polls_of() {
	grep -c " /dev/$1\$" drives/.polls
}

has_been_polled() {
	(($(polls_of "$1") >= $2))
}

# Until a whole round has passed.
await_round() {
	within 5 has_been_polled "$1" $(($(polls_of "$1") + 2))
}

sql() {
	python3 -c 'import sqlite3, sys
with sqlite3.connect("state/disks/smart.sqlite", timeout=60) as db:
    for row in db.execute(sys.argv[1]): print(*row)' "$1"
}

# shellcheck disable=SC2016 # jq expands $day
test_a_drive_on_two_paths_is_one_drive_and_twins_are_two() {
	prepare
	also_under_tsan
	local growing='.scsi_grown_defect_list = 30 * $day' name
	for name in sda sdb; do
		sas DUALPORT7 0 2 "$WWN | $growing" | drive $name
	done
	# Behind a RAID controller too, and with no world wide name.
	sas JBOD5521 0 2 | drive sdc
	sas JBOD5521 0 2 | drive bus_0:megaraid,4
	# Alike in all but their world wide names; in all but a counter; and in all, but masked.
	sas CLONE77A 0 2 "$WWN" | drive sdd
	sas CLONE77A 0 2 '.logical_unit_id = "0x5000c500a1b2c3d8"' | drive sde
	sas BRIDGE42 0 2 | drive sdf
	sas BRIDGE42 0 2 '.scsi_grown_defect_list = (if $day == 0 then 1 else 0 end)' | drive sdg
	sas XXXXXXXX 0 2 | drive sdh
	sas XXXXXXXX 0 2 | drive sdi
	start_agent "$DISK" --smart 1s
	within 10 has_been_polled sda 5
	drives_are 'map([.serial, (.paths | length)] | join(" ")) | sort == ["BRIDGE42 1", "BRIDGE42 1",
		"CLONE77A 1", "CLONE77A 1", "DUALPORT7 2", "JBOD5521 2", "XXXXXXXX 1", "XXXXXXXX 1"]'
	drives_are 'map(.id) | (unique | length) == 8 and index("SAS9 DUALPORT7")'
	same "$(events '.serial + " " + .health')" "DUALPORT7 warning"
	same "$(readings_by_drive | grep -oE '[0-9]+ (CLONE|DUAL|JBOD|XXX)[^ ]*' | xargs)" \
		"3 CLONE77A 3 CLONE77A#1 3 DUALPORT7 3 JBOD5521 3 XXXXXXXX 3 XXXXXXXX#1"

	# Either path may fail, or go, and the drive is none the worse.
	echo nonsense | drive sda
	sas DUALPORT7 3 3 "$WWN | $growing" | drive sdb
	within 5 drive_is /dev/sdb '.poll_failed == false and any(.paths[]; .poll_failed) and (.reasons[0] | test("90"))'
	rm drives/sda
	within 5 drive_is /dev/sdb '.id == "SAS9 DUALPORT7" and (.paths | length) == 1'
	same "$(events)" health
	stop_agent
}

test_histories_that_were_split_by_path_are_merged_whole() {
	prepare
	mkdir -p state/disks
	cp "$ROOT/tests/release/state/disks/smart.sqlite" state/disks/
	chmod -R go= state
	local before day
	before=$(sql 'SELECT count(*) FROM readings')
	# As the release left them: the first reading by itself, and then a history for each path.
	sql "INSERT INTO drives (id, key, place, twin, model, serial, kind) VALUES
		(20, 'DUALPORT7/SAS9', '', 0, 'SAS9', 'DUALPORT7', 1),
		(21, 'DUALPORT7/SAS9', '/dev/sdb:scsi', 1, 'SAS9', 'DUALPORT7', 1),
		(22, 'DUALPORT7/SAS9', '/dev/sdq:scsi', 2, 'SAS9', 'DUALPORT7', 1)"
	for day in 20:0:0 21:1:0 21:2:0 22:2:1 22:3:0; do
		IFS=: read -r -a day <<<"$day"
		sql "INSERT INTO readings SELECT ${day[0]}, $START_S + 86400 * ${day[1]} + ${day[2]}, hours,
			'scsi_grown_defect_list=0 power_on_hours=' || hours FROM (SELECT 700 + 24 * ${day[1]} AS hours)"
	done
	sas DUALPORT7 4 4 "$WWN | .scsi_grown_defect_list = 3" | tee drives/sda >drives/sdb
	start_agent "$DISK" --smart 1s
	within 10 grep -q "merged . SMART histories" agent.log
	within 5 drives_are 'length == 1 and (.[0].reasons[0] | test("0 to 3"))'
	stop_agent
	same "$(readings_by_drive | grep -oE '[0-9]+ DUAL[^ ]*')" "5 DUALPORT7"
	same "$(sql 'SELECT count(*) FROM readings')" $((before + 6))
	same "$(sql 'PRAGMA user_version')" 2
}

test_a_failing_drive_stays_failing_asleep_silent_and_after_a_restart() {
	prepare
	{ sas DYING881 0 0 "$FAILING" && echo "$ASLEEP"; } | drive sda
	{ sas SOUND992 0 0 && echo "$ASLEEP"; } | drive sdb
	start_agent "$DISK" --smart 1s
	within 5 drives_are 'map(.asleep) == [true, true]'
	drives_are 'map(.health) == ["failing", "ok"] and all(.reasons[-1] | test("asleep"))'
	same "$(events)" health
	stop_agent

	start_agent "$DISK" --smart 1s
	within 5 drives_are 'map(.asleep) == [true, true]'
	drives_are 'map(.id + " " + .health) == ["SAS9 DYING881 failing", "SAS9 SOUND992 ok"]'
	drive_is /dev/sda '.reasons[0] | test("own health check")'
	echo nonsense | drive sda
	echo '{"smartctl": {"exit_status": 2}}' | drive sdb
	within 5 drives_are 'all(.poll_failed) and map(.health) == ["failing", "unknown"]'
	prints_nothing events
	sas DYING881 1 1 | drive sda
	within 5 drive_is /dev/sda '.health == "ok"'
	same "$(events '.was + " " + .health')" "failing ok"
	stop_agent
}

test_a_drive_that_leaves_the_scan_stays_until_it_is_marked_or_long_gone() {
	prepare
	sas DYING881 0 0 "$FAILING" | drive sda
	sas DYING882 0 0 "$FAILING" | drive sdb
	sas SOUND992 0 0 | drive sdc
	sas SOUND993 0 0 | drive sdd
	start_agent "$DISK" --smart 1s
	within 5 drives_are 'map(.health) == ["failing", "failing", "ok", "ok"]'
	mv drives/sd[a-d] .
	within 5 drives_are 'length == 4 and all(.missing)'
	drives_are 'sort_by(.serial) | map(.health) == ["failing", "failing", "unknown", "unknown"]'
	# One comes back under the name of another.
	drive sda <sdd
	within 5 drives_are 'map(select(.missing | not).serial) == ["SOUND993"]'
	blkcast smart mark DYING881 failed --state-dir state
	within 5 drives_are 'length == 3 and all(.serial != "DYING881")'
	same "$(events 'select(.event != "health") | .event + ":" + .id' | tr ' ' '\n' | sort | xargs)" \
		"drive_forgotten:DYING881 drive_missing:DYING881 drive_missing:DYING882 drive_missing:SOUND992 drive_missing:SOUND993 drive_returned:SOUND993"
	stop_agent

	local stage
	for stage in '0.9 ["DYING882", "SOUND992"]' '29 ["DYING882"]' '30 []'; do
		jq "(.drives[].missing_s | numbers) = ${stage%% *} * 86400" state/disks/smart-drives.json >aged
		cat aged >state/disks/smart-drives.json
		start_agent "$DISK" --smart 1s
		await_round sda
		drives_are "map(select(.missing).serial) | sort == ${stage#* }"
		stop_agent
	done
}

test_a_type_is_learned_once_and_again_only_when_it_stops_working() {
	prepare
	sas SATA4471 0 0 '.device.type = "sat"' | drive sda:scsi
	jq -c '.device.type = "sat"' <<<"$ASLEEP" | drive sdb:scsi
	sas RAID3310 0 0 '.device.type = "sat+megaraid,2"' | drive bus_0:megaraid,2
	sas USB99120 0 0 '.device.type = "sat"' | drive sdc:sat,12
	# Each answers to these types too.
	local name
	for name in sda sdb sdc; do
		ln -s "$(basename drives/$name:*)" "drives/.$name:auto"
		ln -s "$(basename drives/$name:*)" "drives/.$name:sat"
	done
	start_agent "$DISK" --smart 1s
	within 5 has_been_polled sda 3
	stop_agent
	same "$(grep -v sdc drives/.polls | sort | uniq -c | awk '$1 == 1 { print $2, $3 }' | xargs)" \
		"auto /dev/sda auto /dev/sdb megaraid,2 /dev/bus/0"
	same "$(grep sdc drives/.polls | sort -u)" "auto /dev/sdc"

	rm drives/.polls drives/.sda:sat
	echo '{"smartctl": {"exit_status": 2}}' | drive .sda:sat
	sas SAS88123 0 0 | drive sda:scsi
	start_agent "$DISK" --smart 1s
	within 5 has_been_polled sda 3
	stop_agent
	same "$(grep sda drives/.polls | sed -n 1,3p | xargs)" "sat /dev/sda auto /dev/sda scsi /dev/sda"
	same "$(grep bus drives/.polls | sort -u)" "sat+megaraid,2 /dev/bus/0"
}

test_the_operator_leaves_drives_out_and_names_others() {
	prepare
	sas SOUND992 0 0 | drive sda
	sas QUIET001 0 0 "$FAILING" | drive sdb
	sas RAID3310 0 0 | drive bus_0:megaraid,2
	sas QUIET002 0 0 | drive bus_0:megaraid,3
	sas XXXXXXXX 0 0 '.device.type = "sat"' | drive .sda:cciss,0
	sas XXXXXXXX 0 0 '.device.type = "sat"' | drive .sda:cciss,1
	start_agent "$DISK" --smart 1s
	within 5 drive_is /dev/sdb '.health == "failing"'
	stop_agent
	rm drives/.polls
	start_agent "$DISK" --smart 1s --smart-exclude sdb --smart-exclude /dev/bus/0:megaraid,3 \
		--smart-exclude /dev/sdz --smart-device /dev/sda:cciss,0 --smart-device /dev/sda:cciss,1
	within 5 has_been_polled bus/0 3
	same "$(sort -u drives/.polls | xargs)" "cciss,0 /dev/sda cciss,1 /dev/sda megaraid,2 /dev/bus/0 scsi /dev/sda"
	drives_are 'map(.serial) | sort == ["RAID3310", "SOUND992", "XXXXXXXX", "XXXXXXXX"]'
	same "$(events)" "drive_forgotten drive_forgotten"
	same "$(export_history | grep -c XXXXXXXX)" 2
	same "$(grep -o 'smart-exclude .* matches no drive' agent.log)" "smart-exclude /dev/sdz matches no drive"
	stop_agent
	exits 2 "types that only read" blkcast run --smart-device /dev/sda:jmb39x,0
	exits 2 "expected a path under /dev" blkcast run --smart-exclude ZA1234
}

lock_history() {
	start python3 -c 'import sqlite3, time
db = sqlite3.connect("state/disks/smart.sqlite", timeout=60)
db.execute("BEGIN EXCLUSIVE")
print("locked", flush=True)
time.sleep(600)' >lock.log
	LOCKER=$STARTED
	within 5 test -s lock.log
}

# Each verdict needs the past: three defects are no warning by themselves.
test_a_locked_history_loses_no_reading_and_changes_no_verdict_even_over_a_restart() {
	prepare
	also_under_tsan
	local three='.scsi_grown_defect_list = 3'
	{ sas WORSE551 0 0 && sas WORSE551 1 1 "$three"; } | drive sda
	sas SOUND992 0 1 | drive sdb
	start_agent "$DISK" --smart 1s
	within 5 stored_are "2 SOUND992 2 WORSE551"
	lock_history
	sas WORSE551 2 3 "$three" | drive sda
	sas SOUND992 2 3 | drive sdb
	await_round sda
	await_round sda
	drives_are 'map(.health) == ["warning", "ok"] and all(.poll_failed | not)'
	holds '.smart_problem == null and .smart_backlog >= 4' status.json
	same "$(events .health)" warning
	stop_agent

	printf '\n{"time_s": 17' >>state/disks/smart-backlog.jsonl
	sas WORSE551 4 4 "$three" | drive sda
	sas SOUND992 4 4 "$FAILING" | drive sdb
	start_agent "$DISK" --smart 1s
	within 5 drives_are 'map(.health) == ["warning", "failing"] and all(.age_s)'
	halt "$LOCKER" || true
	within 5 stored_are "5 SOUND992 5 WORSE551"
	await_round sda
	same "$(events '.serial + " " + .health')" "SOUND992 failing"
	stop_agent
	test ! -e state/disks/smart-backlog.jsonl
}

test_an_import_and_a_blocked_export_hold_up_nothing() {
	prepare
	nvme_fleet 1 40 100 >fleet.csv
	import fleet.csv
	export_history >whole.csv
	(($(stat -c %s whole.csv) > 131072)) || fail "the export would fit in the pipe"
	mkfifo in exported
	start sh -c 'exec blkcast smart export --state-dir state >exported'
	exec 8<exported
	read -r -N 1 -u 8
	{ sas WORSE551 0 0 && sas WORSE551 1 2 '.scsi_grown_defect_list = 3'; } | drive sda
	start_agent "$DISK" --smart 1s 8<&-
	within 5 sh -c 'blkcast smart export --state-dir state | grep -c WORSE551 | grep -x 3'

	start blkcast smart import --state-dir state in
	local importer=$STARTED
	exec 9>in
	nvme_fleet 2 40 100 >&9
	sas WORSE551 3 4 '.scsi_grown_defect_list = 3' | drive sda
	await_round sda
	await_round sda
	status
	holds '.smart_backlog > 0' status.json
	exec 9>&-
	ends_with 0 "$importer"
	within 5 sh -c 'blkcast smart export --state-dir state | grep -c WORSE551 | grep -x 5'
	same "$(events .health)" warning
	tail -c +2 whole.csv | cmp - /dev/fd/8
	stop_agent
}

test_a_drives_kind_follows_smartctl() {
	prepare
	printf '%s\n' date,serial_number,model,rotation_rate,smart_5_raw 2026-01-01,FLASH771,SAS9,7200,0 | import /dev/stdin
	same "$(sql 'SELECT kind FROM drives')" 1
	sas FLASH771 0 0 '.rotation_rate = 0' | drive sda
	start_agent "$DISK" --smart 30m
	within 5 drive_is /dev/sda '.health == "ok" and .risk == null'
	stop_agent
	printf '%s\n' date,serial_number,model,smart_4_raw,smart_3_raw,smart_10_raw 2026-01-02,FLASH771,SAS9,1,1,0 | import /dev/stdin
	same "$(sql 'SELECT kind FROM drives')" 2
}

run_tests "$@"
