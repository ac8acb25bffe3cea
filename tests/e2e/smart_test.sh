#!/bin/bash
# Drive health: saved reports, the history, and the agent's SMART thread.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

test_every_real_report_gets_an_acceptable_verdict_with_reasons() {
	needs_data
	local file acceptable verdict count=0
	while IFS=$'\t' read -r file _ _ _ _ _ acceptable; do
		verdict=$(blkcast smart check --json "$SHARED/data/smartctl/$file" | jq -r '.[0] | select(.reasons[0]) | .health')
		[[ -n $verdict && " $acceptable " == *" $verdict "* ]] || fail "$file is \"$verdict\", not one of: $acceptable"
		count=$((count + 1))
	done < <(tail -n +2 "$SHARED/data/smartctl/SOURCES.tsv")
	same $count "$(find "$SHARED/data/smartctl" -name '*.json' | wc -l)"

	# Many of them have the same masked serial number, and two the same model as well.
	import "$SHARED/data/smartctl"
	same "$(export_history | grep -c WD4000FYYX)" 2
	same "$(export_history | cut -d, -f2 | sort | uniq -d)" ""
}

test_a_real_history_comes_back_whole_and_imports_only_once() {
	needs_data
	local file=$SHARED/data/smart/st4000dm000-2016-all-attributes.csv.gz
	import "$file"
	export_history >first.csv
	exits 0 "imported 0 new readings" import "$file"
	export_history | cmp - first.csv
	same "$(wc -l <first.csv)" "$(zcat "$file" | cut -d, -f1,2 | sort -u | wc -l)"
	same "$(cut -d, -f4 first.csv | grep -c 1)" "$(zcat "$file" | awk -F, '$5 == 1 { print $2 }' | sort -u | wc -l)"
	STATE=pooled import first.csv
	STATE=pooled export_history | cmp - first.csv
}

test_daily_files_import_as_a_folder_or_a_zip_and_all_or_not_at_all() {
	mkdir days
	printf 'date,serial_number,model,failure,smart_5_raw\n2018-01-01,A1,"=evil,x",0,\n' >days/1.csv
	printf 'Date;Serial Number;Model;Failure;SMART_5_RAW\r\n2018/01/02;A1;=evil,x;0;8.0\r\n' >days/2.csv
	echo notes >days/README
	zip -q days.zip days/*.csv
	import days
	same "$(export_history)" "date,serial_number,model,failure,smart_5_raw
2018-01-01,A1,\"'=evil,x\",0,
2018-01-02,A1,\"'=evil,x\",0,8"
	STATE=zipped import days.zip
	STATE=zipped export_history | cmp - <(export_history)

	blkcast smart mark A1 failed --date 2018-01-05 --state-dir state
	same "$(export_history | tail -n 1)" "2018-01-02,A1,\"'=evil,x\",1,8"
	export_history | STATE=zipped import /dev/stdin
	STATE=zipped export_history | cmp - <(export_history)
	exits 1 "readings run from 2018-01-01 to 2018-01-02" blkcast smart mark A1 failed --date 2017-01-05 --state-dir state
	printf 'date,serial_number,smart_5_raw\n2018-01-03,B2,1\n2018-01-04,B2,many\n' >days/3.csv
	exits 1 'nothing was imported: days/3.csv:3: smart_5_raw is "many"' import days
	same "$(export_history | wc -l)" 3
	prints_nothing find state -perm /077
}

test_a_full_disk_loses_no_history() {
	needs_root
	mount_at none state -t tmpfs -o size=256k,mode=700
	{ echo date,serial_number,smart_5_raw && echo 2018-01-01,A1,1; } >small.csv
	{ echo date,serial_number,smart_5_raw && seq -f 2018-01-01,drive%g,1 20000; } >large.csv
	import small.csv
	exits 1 "full" import large.csv
	same "$(export_history | tail -n +2)" 2018-01-01,A1,,0,1
}

# A stand-in, for what no real drive here can be made to do. tests/vm has the real smartctl.
test_a_hung_or_babbling_drive_holds_up_no_other() {
	needs_root
	make_loop 16M
	mkdir bin
	cat >bin/smartctl <<-EOF
		#!/bin/sh
		case "\$*" in
		*--scan) echo '{"devices": [{"name": "/dev/sda", "type": "scsi"}, {"name": "/dev/sdb", "type": "scsi"},
			{"name": "/dev/sdc", "type": "scsi"}, {"name": "/dev/sdd", "type": "usbjmicron"}]}' ;;
		*sda) exec sleep 1000 ;;
		*sdb) echo nonsense ;;
		*standby,3*sdc) echo '{"smartctl": {"exit_status": 3}}'; exit 3 ;;
		*sdd) echo '{"smartctl": {"exit_status": 64}, "model_name": "ST1", "serial_number": "Z30B7",
			"local_time": {"time_t": 1515024000}, "smart_status": {"passed": true},
			"ata_smart_attributes": {"table": [{"id": 5, "raw": {"value": 8}}]}}'; exit 64 ;;
		esac
	EOF
	chmod +x bin/smartctl
	printf 'date,serial_number,model,smart_5_raw\n2018-01-01,Z30B7,ST1,0\n' >before.csv
	import before.csv
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 30m
	within 5 drive_is /dev/sdd '.health == "warning" and .reasons[0] == "reallocated sectors 0 to 8 in 3 days"'
	within 5 drive_is /dev/sdb '.health == "unknown" and .poll_failed and (.reasons[0] | test("not JSON"))'
	within 5 drive_is /dev/sdc '.health == "unknown" and .poll_failed == false and (.reasons[0] | test("asleep"))'
	drive_is /dev/sda '.health == "unknown" and .age_s == null'
	same "$(blkcast events --run-dir run --once | jq -r '"\(.event) \(.name) \(.health)"')" "health sdd warning"
	same "$(export_history | wc -l)" 3
	load --number_ios=10
	within 3 disk_is '.completed == 10'
	# With smartctl, the helper also keeps CAP_SYS_RAWIO and CAP_MKNOD.
	same "$(awk '/^CapPrm/ { print $2 }' "/proc/$(pgrep -P "$AGENT")/status")" 0000008008220004
	local hung
	hung=$(pgrep -P "$(pgrep -P "$AGENT")" -x sleep)
	stop_agent
	within 3 test ! -e "/proc/$hung/fd/1"
}

test_drives_that_swap_names_between_polls_keep_their_histories() {
	needs_root
	make_loop 16M
	local header=date,serial_number,model,smart_5_raw
	printf '%s\n' $header 2018-01-0{1,2},ZAAA1234,ST1,0 2018-01-0{3,4},ZBBB5678,ST1,8 | replay sdx
	printf '%s\n' $header 2018-01-0{1,2},ZBBB5678,ST1,0 2018-01-0{3,4},ZAAA1234,ST1,0 | replay sdy
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 1s
	within 15 drives_have_read 8
	within 5 drive_is /dev/sdx '.id == "ST1 ZBBB5678" and (.reasons[0] | test("sectors 0 to 8"))'
	same "$(export_history | tail -n +2 | cut -d, -f2 | sort | uniq -c | xargs)" "4 ZAAA1234 4 ZBBB5678"
	stop_agent
}

test_the_model_raises_real_drives_before_they_fail_as_their_days_come_in() {
	needs_root
	needs_data
	plain_build_only
	local serial port count=0 letters=abcdefghij
	make_loop 16M
	zcat "$SHARED/data/smart/st4000dm000-2016-all-attributes.csv.gz" >all.csv
	for serial in $(awk -F, '{ days[$2]++ } $5 == 1 && days[$2] > 12 && n++ < 10 { print $2 }' all.csv | xargs); do
		{ head -n 1 all.csv && grep ",$serial," all.csv | sort | sed '/,4000787030016,1,/,$d'; } >"$serial.csv"
		head -n -8 "$serial.csv" | import /dev/stdin
		{ head -n 1 all.csv && tail -n 8 "$serial.csv"; } | replay "sd${letters:count:1}"
		count=$((count + 1))
		blkcast smart predict "$serial.csv" | tail -n 8 >>offline.csv
	done
	port=$(free_port)
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 1s --listen "127.0.0.1:$port"
	within 30 drives_have_read "$(cat ./[SWZ]*.csv | grep -c ^2016)"
	within 5 risks_are "$(awk -F, 'NR % 8 == 0 { printf "%.4g\n", $3 }' offline.csv | sort -g | xargs)"
	holds 'all(.drives[].opinions; [.siadfp, .asldp, .earlybird] | all(.risk > 0)) and
		any(.drives[].opinions[]; .alarm)' status.json
	same "$(scrape "$port" | grep -cE '^blkcast_drive_opinion_(risk_ratio|alarm)\{.*method="')" 60
	blkcast events --run-dir run --once | jq -c 'select(.alarm)' | tee raised.json
	same "$(jq -r .serial raised.json | sort -u)" "$(awk -F, '$4 { print $2 }' offline.csv | sort -u)"
	holds -s 'length > 0 and all(.health == "warning" and .risk > 0 and any(.reasons[]; test("the model gives it"))) and
		any(.was == "ok") and any(.reasons[0] | test("change point on 2016"))' raised.json
	stop_agent
}

drives_have_read() {
	(($(export_history | wc -l) == $1 + 1))
}

risks_are() {
	status && [[ $(jq '.drives[].risk' status.json | awk '{ printf "%.4g\n", $1 }' | sort -g | xargs) == "$1" ]]
}

test_an_nvme_model_goes_from_an_export_to_the_agents_status() {
	needs_root
	plain_build_only
	local method
	make_loop 16M
	nvme_fleet 1 60 40 | STATE=fleet import /dev/stdin
	STATE=fleet export_history >fleet.csv
	nvme_fleet 2 2 60 | awk -F, '$4 != 1' >host.csv
	import host.csv
	{ head -n 1 host.csv && grep NV2-000 host.csv | tail -n 1; } | replay sda
	{ head -n 1 host.csv && grep NV2-001 host.csv | tail -n 1; } | replay sdb

	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 30m
	within 5 drive_is /dev/sda '.health == "warning" and .risk == null and (.basis | test("no failure model"))'
	stop_agent
	for method in siadfp asldp earlybird auto; do
		blkcast smart train fleet.csv --method $method -o model
		PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 30m --smart-model model
		within 5 drive_is /dev/sda '.health == "warning" and .alarm and .risk > 0.5 and (.basis | test("10 failures of Made-up"))'
		within 5 drive_is /dev/sdb '.health == "ok" and .risk < 0.2 and .risk > 0'
		blkcast status --run-dir run | grep -E '^/dev/sda .* warning +[0-9.]+% '
		stop_agent
	done
}

test_without_smartctl_it_says_so_and_keeps_tracing() {
	needs_root
	make_loop 16M
	# shellcheck disable=SC2016 # the inner shell expands them
	start unshare --mount sh -c 'mount --bind /dev/null "$(command -v smartctl)" 2>/dev/null; exec "$@"' sh \
		blkcast run "$DISK" --state-dir state --run-dir run --listen off 2>agent.log
	AGENT=$STARTED
	within 10 grep -q 'install smartmontools' agent.log
	within 5 disk_is '.health == "unknown"'
	stop_agent
}

run_tests "$@"
