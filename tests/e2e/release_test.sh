#!/bin/bash
# What users of release 0.1.0 stored, or built against, still works. See tests/release/README.md.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

RELEASE=$ROOT/tests/release
STORED=disks/loop__emulated_ssd_7-0f8f7756

# same_answers FILE [COLUMN]: the CSV on standard input has the rows and columns of that file in
# answers/, and perhaps more columns. The one named may differ by rounding.
same_answers() {
	zcat --force "$RELEASE/answers/$1" >released.csv
	awk -F, -v rounded="${2:-}" '
		function complain(text) { print "FAILED: " text >"/dev/stderr"; failed = 1; exit 1 }
		function near(now, then) { return now ~ /^[0-9]/ && (now - then) ^ 2 <= (1e-4 * then) ^ 2 }
		NR == FNR { released[rows = FNR] = $0; next }
		++seen == 1 {
			for (i = 1; i <= NF; i++) place[$i] = i
			width = split(released[1], names)
			for (i = 1; i <= width; i++)
				if (!(names[i] in place)) complain("there is no column " names[i])
			next
		}
		{
			split(released[seen], cells)
			for (i = 1; i <= width; i++) {
				now = $place[names[i]]
				if (now "" != cells[i] "" && !(names[i] == rounded && near(now, cells[i])))
					complain("line " seen ": " names[i] " is \"" now "\", and was \"" cells[i] "\"")
			}
		}
		END { if (!failed && seen != rows) complain(seen + 0 " lines, and there were " rows) }
	' released.csv -
}

copy_state() {
	cp -r "$RELEASE/state" state
	chmod -R go= state
}

test_the_trace_and_the_latency_models_give_the_same_forecasts() {
	blkcast predict "$RELEASE/latency.safetensors" "$RELEASE/trace.csv.gz" | same_answers latency.csv.gz score
	blkcast predict "$RELEASE/state/$STORED-r20-k5.safetensors" "$RELEASE/trace.csv.gz" |
		same_answers stored-net.csv.gz score
}

test_the_failure_models_give_the_same_risks() {
	local model
	for model in failure asldp; do
		blkcast smart predict "$RELEASE/drives.csv" --model "$RELEASE/$model.safetensors" |
			same_answers $model.csv risk
	done
}

test_the_smart_history_exports_the_same_and_knows_its_drives() {
	copy_state
	export_history | same_answers export.csv
	exits 0 "imported 0 new readings, of 106" import "$RELEASE/drives.csv"
	export_history | same_answers export.csv
}

# The disk is slow from the first I/O, so only the stored baseline can show that it once was faster.
test_the_agent_resumes_the_net_and_the_baseline() {
	needs_root
	copy_state
	make_emulated_ssd --seed 7 --gc-every 0 --latency 5ms
	start_agent "$DISK"
	within 5 disk_is '.forecaster == "mobilenet" and .rounds == 0 and .threshold_ns == 162194'
	start fio --thread --name=reads --filename="$DISK" --direct=1 --rw=randread --bs=4k --time_based \
		--runtime=300 --output=fio.log
	within 30 disk_is '.lasting_slow and .slowness > 10'
	stop_agent
	prints_nothing find state -name '*.bad*'
	cmp "$RELEASE/state/disks/md-flags.csv" state/disks/md-flags.csv
}

test_the_agent_judges_a_drive_by_the_smart_history_and_adds_to_it() {
	needs_root
	copy_state
	make_loop 16M
	printf '%s\n' date,serial_number,model,smart_5_raw,smart_9_raw '2026-01-13,HD-WORN,Made-up HDD,40,30312' | replay sda
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 30m
	within 10 drive_is /dev/sda '.health == "warning" and any(.reasons[]; test("0 to 40"))'
	stop_agent
	export_history >after.csv
	same "$(grep -c ^2026-01-13,HD-WORN, after.csv)" 1
	grep -v ^2026-01-13,HD-WORN, after.csv | same_answers export.csv
}

test_the_library_keeps_its_soname_and_symbols() {
	local library=$ROOT/$BUILD/libblkcast.so
	same "$(objdump --private-headers "$library" | awk '$1 == "SONAME" { print $2 }')" libblkcast.so.1
	nm --dynamic --defined-only "$library" | awk '$2 == "T" { print $3 }' | sort >exported
	same "missing: $(sort "$RELEASE/answers/symbols.txt" | comm -23 - exported | xargs)" "missing: "
}

test_the_library_keeps_its_layouts_and_function_types() {
	cc -std=c17 -fsyntax-only -I "$ROOT/client" -x c "$RELEASE/abi.h"
}

run_tests "$@"
