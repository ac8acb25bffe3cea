#!/bin/bash
# What drives' reports mean, as `smart check`, `smart predict` and the agent give it.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

# reports NAME FILTER: writes drives/NAME, with a report for each object that the jq filter gives.
# The polls are .days apart, or a day.
reports() {
	mkdir -p bin drives
	chmod 777 drives
	cp "$ROOT/tests/programs/smartctl" bin/
	jq -nc --arg name "$1" '
		def row(id; name; value; thresh; raw): {id: id, name: name, value: value, thresh: thresh,
			raw: {value: raw}, when_failed: (if thresh > 0 and value <= thresh then "now" else "" end)};
		def ata(rpm; rows): {rotation_rate: rpm, ata_smart_attributes: {table: [rows]}};
		def nvme(log): {device: {protocol: "NVMe"}, nvme_smart_health_information_log:
			({critical_warning: 0, available_spare: 100, available_spare_threshold: 5,
				percentage_used: 2, media_errors: 0} + log)};
		def failed: {smart_status: {passed: false}};
		def tests(rows): {ata_smart_self_test_log: {standard: {table:
			[rows | {type: {value: .[0]}, status: {value: .[1]}}]}}};
		def asleep: {smartctl: {exit_status: 3}};
		['"$2"'] | to_entries[] | if .value.smartctl then .value else
			{smartctl: {}, model_name: "Acme", serial_number: "SN-\($name)", smart_status: {passed: true},
				local_time: {time_t: (1767225600 + .key * (.value.days // 1) * 86400 | round)}} + .value end' >"drives/$1"
}

# Drives whose first report decides. The last letter of each name is its health: ok, warning or failing.
write_single_reports() {
	reports sdao 'ata(0; row(230; "Media_Wearout_Indicator"; 2; 0; 2203318223361))'
	reports sdbo 'ata(0; row(197; "Current_Pending_ECC_Cnt"; 100; 0; 1))'
	reports sdco 'nvme({available_spare: 91, available_spare_threshold: 255})'
	reports sddw 'ata(0; row(202; "Percent_Lifetime_Remain"; 0; 1; 100))'
	reports sdew 'nvme({critical_warning: 4, percentage_used: 131}) + failed'
	reports sdfw 'nvme({}) + {nvme_self_test_log: {table: [{self_test_code: {value: 1}, self_test_result: {value: 6}}]}}'
	reports sdgw 'ata(7200; row(5; ""; 100; 10; 0)) + tests([1, 16], [2, 119])'
	reports sdhw '{smart_status: {passed: false, scsi: {asc: 11, ascq: 1}}, temperature: {current: 71, drive_trip: 65}}'
	reports sdif 'nvme({available_spare: 0})'
}

test_check_and_the_agent_agree_on_what_a_report_means() {
	local expected="ok ok ok warning warning warning warning warning failing"
	write_single_reports
	same "$(blkcast smart check --json drives/* | jq -r '.[].health' | xargs)" "$expected"
	needs_root
	make_loop 16M
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 30m
	within 10 healths_are "$expected"
	stop_agent
}

healths_are() {
	status && [[ $(jq -r '.drives | sort_by(.device)[].health' status.json | xargs) == "$1" ]]
}

# sdz has the most reports, and turns bad only at its last.
replay_is_over() {
	drive_is /dev/sdz '.health == "warning"'
}

test_the_agent_keeps_bad_news_and_raises_nothing_for_a_flip() {
	needs_root
	make_loop 16M
	reports sda '(0, 1, 0, 1, 1, 0, 1) | ata(0; row(197; "Current_Pending_ECC_Cnt"; 100; 0; .)) + {days: 0.02}'
	reports sdb '(0, 1, 0, 1, 1, 0, 1) | ata(7200; row(5; ""; 100; 10; 0), row(197; ""; 100; 0; .)) + {days: 0.3}'
	reports sdc '(100, 99, 82, 60, 31) | ata(7200; row(22; "Helium_Level"; .; 25; .)) + {days: 6}'
	reports sdd 'range(6) | ata(7200; row(197; ""; 100; 0; 344), row(198; ""; 100; 0; 344)) + {days: 15}'
	reports sde '(ata(5400; row(5; ""; 60; 10; 30000)) + failed), asleep'
	reports sdf '(tests([2, 121]), {}, (range(5) | tests([1, 0]))) + ata(7200; row(5; ""; 100; 10; 0)) + {days: 0.02}'
	reports sdg '(tests([2, 121]), tests([1, 0]), tests([2, 0], [1, 0])) + ata(7200; row(5; ""; 100; 10; 0))'
	reports sdz '(range(8) | nvme({})), nvme({media_errors: 1})'
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 1s
	within 20 replay_is_over
	healths_are "ok ok warning warning failing warning ok warning" || fail "$(jq -c '.drives[] | [.device, .reasons]' status.json)"
	drive_is /dev/sde 'any(.reasons[]; test("asleep"))'
	same "$(blkcast events --run-dir run --once | jq -r 'select(.event == "health" and .health != .was) | "\(.name):\(.health)"' | sort -s -t: -k1,1 | xargs)" \
		"sdc:warning sdd:warning sde:failing sdf:warning sdg:warning sdg:ok sdz:warning"
	stop_agent
}

test_at_most_five_of_a_real_fleets_reports_are_judged_wrongly() {
	needs_data
	plain_build_only
	xzcat "$(find "$SHARED/data/" -name smartctl-fleet.jsonl.xz)" >fleet.jsonl
	mkdir reports
	jq -c .report fleet.jsonl | split --lines 1 --suffix-length 5 -d - reports/
	blkcast smart check --json reports/* | jq -r '.[].health' >health.txt
	same "$(wc -l <health.txt)" "$(wc -l <fleet.jsonl)"
	jq -r '"\(.expect) \(.source)"' fleet.jsonl | paste -d' ' health.txt - |
		awk '!/^(ok well|warning unwell|failing unwell) /' | tee wrong.txt
	(($(wc -l <wrong.txt) <= 5)) || fail "$(wc -l <wrong.txt) are wrong"
}

test_check_import_and_predict_take_any_number_of_files() {
	reports sda 'nvme({})'
	mkdir many
	awk '{ for (i = 0; i < 1100; i++) print }' drives/sda | split --lines 1 --suffix-length 4 -d --additional-suffix .json - many/
	same "$(blkcast smart check many/* | grep -c ': ok')" 1100
	exits 0 "of 1100" import many/*
	same "$(blkcast smart predict many/* | wc -l)" 2
}

test_a_report_whose_time_is_in_milliseconds_is_not_stored() {
	reports sda.json 'nvme({}) + {local_time: {time_t: 1767225600000}}'
	exits 1 "is it in seconds?" import drives/sda.json
}

test_smartds_logs_import_whole_and_only_once() {
	mkdir logs
	printf '2026-05-0%d 08:00:00;\tcritical-warning;0;\tavailable-spare;%d;\tmedia-errors;%d;\n' 1 100 0 2 88 17 >logs/attrlog.Acme_N-NV001-n1.nvme.csv
	printf '2026-05-01 08:00:00;\tcritical-warning;0;\tavailable-spare;99;\tmedia-errors;0;\n' | xz >logs/attrlog.Acme_N-NV002-n1.nvme.csv.xz
	import logs
	same "$(export_history)" "date,serial_number,model,failure,available_spare,critical_warning,media_errors
2026-05-01,NV001,Acme_N,0,100,0,0
2026-05-02,NV001,Acme_N,0,88,0,17
2026-05-01,NV002,Acme_N,0,99,0,0"
	printf '2026-11-01 %s:00;\t5;100;0;\n' 01:05 01:35 01:05 01:35 02:05 >attrlog.ST1-HOUR01.ata.csv
	printf '2026-05-0%d 08:00:00;\t5;100;0;\n\0\0\0\0' 1 2 3 >attrlog.ST1-CRASH1.ata.csv
	exits 0 "imported 8 new readings" import attrlog.*
	exits 0 "imported 0 new readings" import attrlog.*
	touch attrlog.ST1-EMPTY1.ata.csv
	exits 0 "no readings" import attrlog.ST1-EMPTY1.ata.csv
}

test_a_drive_that_does_not_show_its_kind_gets_no_hard_disks_risk() {
	local day log=attrlog.Acme_Flash-AF0042.ata.csv
	for day in {10..29}; do
		printf '2026-05-%d 08:00:00;\t5;100;%d;\t187;100;%d;\t197;100;%d;\t198;100;%d;\n' "$day" $((day * 9 - 90)){,,,}
	done >$log
	exits 0 "20 of 20 rows have no risk: nothing shows what kind" blkcast smart predict $log
	same "$(tail -n +2 out | cut -d, -f3- | sort -u)" ,0
	same "$(blkcast smart predict $log --kind hdd | tail -n 1 | cut -d, -f4)" 1
	import $log
	same "$(export_history | blkcast smart predict /dev/stdin | tail -n +2 | cut -d, -f3- | sort -u)" ,0
}

run_tests "$@"
