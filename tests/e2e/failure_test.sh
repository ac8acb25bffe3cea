#!/bin/bash
# smart train, predict and eval.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

DATA=$SHARED/data/smart/st4000dm000

predict() {
	blkcast smart predict "$@" 2>>predict.log
}

test_each_paper_catches_a_quarter_of_real_failures_and_auto_is_no_worse_than_the_rule() {
	needs_data
	plain_build_only
	takes_long
	bench-failure "$DATA-2018-train.csv.xz" --test "$DATA-2018-test.csv.xz" --no-papers | tee out
	tail -n 1 out | holds '(.test.methods | [.siadfp, .asldp, .earlybird] | all(.caught_at_1pct >= 0.25)) and
		.cross_validated.methods.auto.over_rule_at_1pct >= 0'
}

test_the_default_model_meets_its_figures_by_the_independent_scorer_and_eval_agrees() {
	needs_data
	plain_build_only
	takes_long
	predict "$DATA-2018-test.csv.xz" >risks.csv
	python3 "$SHARED/tools/score-failure" "$DATA-2018-test.csv.xz" risks.csv | tee theirs.json
	blkcast smart eval "$DATA-2018-test.csv.xz" --model default --json >ours.json
	holds '.model.caught >= 0.3 and (.model.false_alarms | numbers) <= 0.015' theirs.json
	same "$(jq -c '[(.methods | .rule, .model | .caught_at_1pct, .caught_week_ahead_at_1pct), .alarm_caught, .alarm_false]' ours.json)" \
		"$(jq -c '[(.rule, .model | .caught_at_1pct, .caught_week_ahead_at_1pct), .model.caught, .model.false_alarms]' theirs.json)"
}

test_on_left_out_families_the_recipe_is_no_worse_than_the_rule_and_its_alarm_holds() {
	needs_data
	plain_build_only
	takes_long
	local recipe
	recipe=$(head -c 4000 "$ROOT/model/failure/built_in/hdd.safetensors" | grep -aoP '"methods": ?"\K[^"]*')
	bench-failure "$SHARED/data/smart/six-families-2013-2016.csv.xz" --method "$recipe" --no-papers | tee out
	tail -n 1 out | holds '.left_out | length == 7 and
		(.together | .over_rule_at_1pct >= -0.01 and .alarm_caught >= 0.3 and (.alarm_false | numbers) <= 0.015)'
}

# hard_disk SERIAL DAYS COUNTS: COUNTS is an awk list of attributes 5, 187, 197 and 198 on day d.
hard_disk() {
	awk -v OFS=, "BEGIN { for (d = 1; d <= $2; d++) print sprintf(\"2026-05-%02d\", d), \"$1\", \"Disk\", 7200, $3 }"
}

test_the_default_model_alarms_whichever_counters_a_maker_has_and_from_the_second_day() {
	{
		echo date,serial_number,model,rotation_rate,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw
		hard_disk all-four 3 '0, 0, 24 * (d - 1), 24 * (d - 1)'
		hard_disk flipping 20 '0, "", d % 2, 0'
		hard_disk no-187 2 '0, "", 30 * (d - 1), 0'
		hard_disk no-187-or-198 9 '250 * (d - 1), "", 0, ""'
		hard_disk old-counts 9 '900, "", 40, 0'
		hard_disk one-sector 9 '(d > 4), "", 0, 0'
		hard_disk only-5 4 '900 * (d - 1), "", "", ""'
	} >days.csv
	predict days.csv >risks.csv
	same "$(awk -F, '$4 == 1 { print $2 }' risks.csv | uniq | xargs)" "all-four no-187 no-187-or-198 only-5"
	same "$(grep -c ',,0$' risks.csv || true)" 0
	awk -F, '$2 == "no-187-or-198" { if ($3 < last) exit 1; if (!first) first = $3; last = $3 }
		END { exit !(last > 20 * first) }' risks.csv
	same "$(grep flipping risks.csv | tail -n +3 | cut -d, -f3 | uniq | wc -l)" 1
}

test_the_default_model_takes_a_steep_rise_in_one_counter_seriously() {
	{
		echo date,serial_number,model,rotation_rate,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw
		hard_disk to-100 11 '10 * (d - 1), 0, 0, 0'
		hard_disk to-2000 11 '200 * (d - 1), 0, 0, 0'
		hard_disk to-600 11 '60 * (d - 1), 0, 0, 0'
	} >days.csv
	predict days.csv | grep 05-11 | tee last.csv
	same "$(cut -d, -f2,4 last.csv | xargs)" "to-100,0 to-2000,1 to-600,1"
	awk -F, '{ risk[$2] = $3 } END { exit !(risk["to-2000"] > 2 * risk["to-100"]) }' last.csv
}

test_check_shows_each_papers_opinion_of_a_hard_disk_and_of_no_other_kind() {
	{
		echo date,serial_number,model,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw
		echo 2026-05-01,WELL1,Disk,0,,0,0
	} | replay well.json
	{
		echo date,serial_number,model,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw
		echo 2026-05-01,SICK1,Disk,800,60,96,96
	} | replay sick.json
	nvme_fleet 1 1 40 | sed -n 1,2p | replay nvme.json
	blkcast smart check --json drives/{well,sick,nvme}.json | holds '
		(.[:2] | all(.opinions | keys == ["asldp", "earlybird", "siadfp"] and all(.risk > 0 and .alarm == false))) and
		.[1].opinions.earlybird.risk > 5 * .[0].opinions.earlybird.risk and .[2].opinions == {}'
	blkcast smart check drives/well.json |
		grep -Ex '  risk [0-9.]+%; other opinions: siadfp [0-9.]+%, asldp [0-9.]+%, earlybird [0-9.]+%'
}

test_training_leaves_out_whole_families_and_can_write_the_papers_models() {
	plain_build_only
	takes_long
	local family method
	for family in 1 2 3 4; do
		nvme_fleet $family 60 30 | awk -F, -v OFS=, -v family=$family 'NR > 1 { $3 = $3 " " family } 1' >"family$family.csv"
	done
	blkcast smart eval family?.csv --method growth 2>&1 | grep "whole families, of which there are 4"
	blkcast smart eval family?.csv --method growth --by-drive >by_drive.log 2>&1
	blkcast smart eval family[123].csv --method growth >three.log 2>&1
	same "$(cat by_drive.log three.log | grep -c families || true)" 0
	exits 1 "nowhere: No such file" blkcast smart train family1.csv -o model --papers nowhere
	exits 2 "--papers is for --method auto" blkcast smart train family1.csv -o model --papers . --method rule
	blkcast smart train family1.csv -o model --papers .
	for method in siadfp asldp earlybird; do
		blkcast smart train family1.csv -o alone --method $method
		predict family2.csv --model $method.safetensors | cmp - <(predict family2.csv --model alone)
	done
}

test_a_risk_is_unchanged_by_later_rows_the_failure_column_and_the_order_of_rows() {
	takes_long
	local method
	nvme_fleet 1 36 50 >fleet.csv
	awk -F, 'NR == 1 || $1 < "2026-02-05"' fleet.csv >early.csv
	awk -F, -v OFS=, 'NR > 1 { $4 = NR % 2 } 1' fleet.csv >mislabelled.csv
	{ head -n 1 fleet.csv && tail -n +2 fleet.csv | shuf --random-source=fleet.csv; } >shuffled.csv
	for method in growth siadfp asldp earlybird boosted; do
		blkcast smart train fleet.csv --method $method -o model
		predict fleet.csv --model model >all.csv
		same "$(wc -l <all.csv)" "$(wc -l <fleet.csv)"
		(($(cut -d, -f3 all.csv | sort -u | wc -l) > 2)) || fail "$method gives every day the same risk"
		predict early.csv --model model | cmp - <(awk -F, 'NR == 1 || $1 < "2026-02-05"' all.csv)
		predict mislabelled.csv --model model | cmp - all.csv
		predict shuffled.csv --model model | cmp - all.csv
	done
	blkcast smart train shuffled.csv --method boosted -o again
	cmp model again
}

test_a_model_judges_only_its_own_kind_and_a_blank_row_has_no_risk() {
	cat >days.csv <<-EOF
		date,serial_number,model,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw,smart_9_raw
		2026-01-01,=blank,ST4000DM000,,,,,100
		2026-01-01,flash,Micron 5300,900,900,900,900,100
		2026-01-01,lacks,ST4000DM000,0,,0,0,100
		2026-01-01,sick,ST4000DM000,0,0,0,0,100
		2026-01-04,sick,ST4000DM000,0,9,48,48,172
		2026-01-01,zeros,ST4000DM000,0,0,0,0,100
	EOF
	predict days.csv >risks.csv
	same "$(awk -F, 'NR > 1 { printf "%s %s %s;", $2, $3 != "", $4 }' risks.csv)" \
		"'=blank 0 0;flash 0 0;lacks 1 0;sick 1 0;sick 1 1;zeros 1 0;"
	grep -q "2 of 6 rows have no risk" predict.log
}

test_two_drives_under_one_serial_stay_two_and_two_spellings_are_one() {
	local header=date,serial_number,model,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw,smart_9_raw
	printf '%s\n' $header 2026-01-01,B1,ST4-1F,0,0,0,0,40000 2026-01-02,B1,ST4_1F,9,9,64,64,40024 >first.csv
	printf '%s\n' $header 2026-01-01,B1,ST4-1F,0,0,0,0,300 2026-01-02,B1,ST4-1F,0,0,0,0,324 >second.csv
	same "$(predict first.csv second.csv | tail -n +2 | cut -d, -f4 | sort | xargs)" "0 0 0 1"
	same "$(predict first.csv first.csv | wc -l)" 3
	tail -n 1 second.csv >>first.csv
	exits 1 "on 2026-01-02 the serial number B1 has both 40024 and 324" blkcast smart predict first.csv
}

test_old_counts_raise_no_alarm() {
	{
		echo date,serial_number,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw
		printf '2026-01-%02d,few,24,0,0,0\n' {1..31}
		printf '2026-01-%02d,many,500,30,64,64\n' {1..31}
	} >days.csv
	same "$(predict days.csv | grep -c -e 'few,.*,0$' -e 'many,.*,0$')" 62

	# Not even from a model that goes by the count alone.
	nvme_fleet 1 36 30 >fleet.csv
	blkcast smart train fleet.csv --method rule -o rule
	{ echo date,serial_number,media_errors && printf '2026-01-%02d,many,500\n' {1..31}; } >days.csv
	same "$(predict days.csv --model rule | tail -n 2 | cut -d, -f4 | xargs)" "1 0"
}

test_packed_counts_are_learned_and_forecast_as_plain_ones() {
	also_under_tsan
	nvme_fleet 1 36 40 | awk -F, -v OFS=, '
		NR == 1 { print "date,serial_number,model,failure,smart_188_raw"; next } { print $1, $2, "ST1", $4, $7 }' >plain.csv
	awk -F, -v OFS=, 'NR > 1 && NR % 2 { $5 = sprintf("%.0f", $5 * 4295032833) } 1' plain.csv >packed.csv
	blkcast smart train plain.csv --method boosted -o plain
	blkcast smart train packed.csv --method boosted -o packed
	cmp plain packed
	predict packed.csv --model plain | cmp - <(predict plain.csv --model plain)
}

peak_kb() {
	python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "$@"
}

test_predicting_takes_no_more_memory_for_more_days() {
	plain_build_only
	takes_long
	nvme_fleet 1 36 40 >fleet.csv
	blkcast smart train fleet.csv --method asldp -o model
	nvme_fleet 2 12 5000 >short.csv
	nvme_fleet 2 12 25000 >long.csv
	local short long
	short=$(peak_kb blkcast smart predict short.csv --model model)
	long=$(peak_kb blkcast smart predict long.csv --model model)
	((long < short + 2000)) || fail "it took $short kB, and then $long kB"
}

test_the_benchmark_repeats_every_papers_experiment() {
	plain_build_only
	takes_long
	nvme_fleet 1 36 48 >fleet.csv
	bench-failure fleet.csv | tee out
	grep -q LEAKY out
	tail -n 1 out | holds '.siadfp.SiaDFP.f1_by_drive > 0.8 and .earlybird["gru, Early Bird"].f1_ahead_3 > 0.8 and
		(.asldp | [.asldp, .["retrained forest"]] | all(.f1 > 0.5 and .false_alarms == 0)) and
		([.[].claims // {} | length] | add) == 13'
}

test_what_cannot_be_learned_from_is_refused_with_its_cause() {
	nvme_fleet 1 36 30 >fleet.csv
	nvme_fleet 1 12 30 >few.csv
	blkcast smart train fleet.csv --method rule -o rule
	cp rule before
	exits 1 "has 2 failed drives and 10 others" blkcast smart train few.csv -o rule
	exits 1 "no drives of the kind hdd" blkcast smart train fleet.csv --kind hdd -o rule
	exits 1 "only a model made with --method asldp" blkcast smart train fleet.csv --from rule -o rule
	cmp rule before
	exits 1 "would overwrite the input" blkcast smart train fleet.csv -o fleet.csv
	exits 2 "expected one of auto, rule" blkcast smart train fleet.csv -o model --method magic
	exits 2 "expected one of attribute-selection" blkcast smart eval fleet.csv --without legs
	exits 1 "fleet.csv: byte 0: not a safetensors file" blkcast smart predict fleet.csv --model fleet.csv
	exits 1 "a second model for the kind nvme" blkcast run --smart-model rule --smart-model before
	blkcast smart train fleet.csv --method asldp -o asldp
	blkcast smart train few.csv --from asldp -o asldp
	cut -d, -f1-5,9 fleet.csv >bare.csv
	exits 1 "columns that the model relies on" blkcast smart train bare.csv --from asldp -o asldp
	exits 1 "the rule needs a media error counter" blkcast smart train bare.csv --method rule -o model
	grep -e ^date -e ^2026-01-30 -e NVMe,1, fleet.csv >last_days.csv
	exits 1 "only 0 failed drives have a reading from" blkcast smart train last_days.csv -o model
	tail -n 1 fleet.csv | sed s/^2026/9026/ | cat fleet.csv - | timeout 60 blkcast smart train /dev/stdin --method asldp -o model
}

run_tests "$@"
