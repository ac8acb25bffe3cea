#!/bin/bash
# Recording a disk, and what the trace then says.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

rows_where() {
	awk -F, "NR > 1 && ($2) { n++ } END { print n + 0 }" "$1"
}

test_it_records_for_as_long_as_the_command_runs() {
	needs_root
	make_loop 256M
	set_scheduler mq-deadline
	local before
	before=$(kernel_count)
	blkcast record "$DISK" -o trace.csv.gz -- fio --name=load --filename="$DISK" --direct=1 --rw=randrw \
		--bs=8k --ioengine=libaio --iodepth=16 --numjobs=4 --number_ios=5000 --output=fio.log
	gzip -d trace.csv.gz
	same "$(head -n 1 trace.csv | cut -d, -f1-5)" issue_ns,latency_ns,op,bytes,tid
	same "$(rows_where trace.csv 1)" $(($(kernel_count) - before))
	same "$(tail -n +2 trace.csv | cut -d, -f3 | sort -u | xargs)" "R W"
	tail -n +2 trace.csv | sort -c -n -u -t, -k1,1

	# Behind a scheduler a kworker often issues, yet each row names the job that submitted it.
	same "$(awk -F, 'NR > 1 { n[$5]++ } END { for (t in n) jobs += n[t] > 4500 && n[t] <= 5000; print jobs }' trace.csv)" 4
}

# sequential_share OP BYTES CONDITION: of those rows of trace.csv.
sequential_share() {
	awk -F, -v op="$1" -v bytes="$2" '$3 == op && $4 == bytes { rows++; ones += $16 == "1"; zeros += $16 == "0" }
		END { printf "{\"rows\": %d, \"known\": %d, \"ones\": %d}", rows, ones + zeros, ones }' trace.csv |
		tee /dev/stderr | holds ".rows >= 500 and .known == .rows and .ones / .rows $3"
}

test_sequential_io_is_told_from_random_io() {
	needs_root
	make_loop 256M
	local fio=(fio --filename="$DISK" --direct=1 --norandommap --output=fio.log) op
	for op in R:read W:write; do
		blkcast record "$DISK" -o trace.csv -- "${fio[@]}" --number_ios=1000 \
			--name=stream --rw="${op#*:}" --bs=8k --name=random --stonewall --rw="rand${op#*:}" --bs=4k
		sequential_share "${op%:*}" 8192 '> 0.99'
		sequential_share "${op%:*}" 4096 '< 0.03'
	done

	blkcast record "$DISK" -o trace.csv -- "${fio[@]}" --exitall \
		--name=random --rw=randrw --bs=4k --time_based --runtime=60 \
		--name=reader --rw=read --bs=8k --thinktime=1ms --number_ios=1500 \
		--name=writer --rw=write --bs=8k --thinktime=1ms --number_ios=1500 --offset=128M
	for op in R W; do
		sequential_share $op 8192 '> 0.9'
		sequential_share $op 4096 '< 0.03'
	done

	blkcast record "$DISK" -o trace.csv -- sh -c "dd if=/dev/zero of=$DISK count=8 conv=fsync && blkdiscard -f -l 1M $DISK"
	same "$(head -n 1 trace.csv | cut -d, -f15-)" unix_time,sequential
	same "$(awk -F, '$3 ~ /^[FD]$/ { print $3 $16 }' trace.csv | sort -u | xargs)" "D F"
}

test_the_file_appears_only_when_whole() {
	needs_root
	make_loop 256M
	start blkcast record "$DISK" -o trace.csv 2>agent.log
	within 10 grep -q recording agent.log
	load --number_ios=1000
	[[ ! -e trace.csv ]] || fail "the trace has its name too soon"
	kill -INT "$STARTED"
	wait "$STARTED"
	same "$(rows_where trace.csv 1)" 1000

	cp trace.csv before.csv
	start blkcast record "$DISK" -o trace.csv 2>second.log
	within 10 grep -q recording second.log
	kill -KILL "$STARTED"
	exits 1 "cannot run absent-program" blkcast record "$DISK" -o trace.csv -- absent-program
	cmp trace.csv before.csv
	exits 1 "is a block device" blkcast record "$DISK" -o "$DISK"
}

test_several_disks_get_a_trace_each_on_one_clock() {
	needs_root
	also_under_tsan
	make_loop 16M
	local first=$DISK one=${DISK#/dev/}
	make_loop 16M
	local two=${DISK#/dev/}
	mkdir a.b
	start blkcast record "$first" "$DISK" "$one" -o a.b/trace.csv.gz 2>agent.log
	within 10 grep -q Ctrl-C agent.log
	DISK=$first load --number_ios=100
	load --number_ios=300 --bs=8k
	DISK=$first load --number_ios=100
	halt "$STARTED"
	same "$(find a.b -type f | wc -l)" 2
	zcat "a.b/trace-$one.csv.gz" "a.b/trace-$two.csv.gz" | grep ,R, | sort -n >merged
	same "$(cut -d, -f4 merged | uniq -c | xargs)" "100 4096 300 8192 100 4096"

	blkcast record "$first" "$one" -o single.csv -- true
	same "$(echo single*)" single.csv
	exits 1 "needs a file of its own" blkcast record "$first" "$DISK" -o /dev/null -- true
	exits 1 "absent: No such file" blkcast record "$first" absent -o none.csv -- true
}

test_a_derived_name_never_replaces_a_file() {
	needs_root
	make_loop 16M
	local first=$DISK
	make_loop 16M
	local taken=trace-${DISK#/dev/}.csv
	mkdir before during
	echo precious >"before/$taken"
	exits 1 "$taken: exists already" blkcast record "$first" "$DISK" -o before/trace.csv -- true
	same "$(ls -A before) $(<"before/$taken")" "$taken precious"
	exits 1 "the trace is kept as" blkcast record "$first" "$DISK" -o during/trace.csv -- cp "before/$taken" during
	same "$(<"during/$taken") $(grep -l ^issue_ns during/* | wc -l)" "precious 2"
}

test_a_disk_that_goes_does_not_end_the_others_recording() {
	needs_root
	runs_alone
	make_loop 16M
	local kept=$DISK
	make_loop 16M
	start blkcast record "$kept" "$DISK" -o trace.csv 2>agent.log
	within 10 grep -q Ctrl-C agent.log
	load --number_ios=100
	losetup --detach "$DISK"
	sleep 6 # the disks are looked for every 5 s
	DISK=$kept load --number_ios=200
	kill -INT "$STARTED"
	ends_with 1 "$STARTED"
	grep -q "${DISK#/dev/} has gone" agent.log
	same "$(grep -c ,R, "trace-${DISK#/dev/}.csv") $(grep -c ,R, "trace-${kept#/dev/}.csv")" "100 200"
}

test_a_full_filesystem_keeps_the_rows_that_were_whole() {
	needs_root
	make_loop 256M
	mount_at none small -t tmpfs -o size=128k
	local name rows
	for name in trace.csv trace.csv.gz trace.csv.xz trace.csv.zst; do
		exits 1 "No space left on device; the trace up to then is kept" blkcast record "$DISK" -o "small/$name" -- \
			fio --thread --name=load --filename="$DISK" --direct=1 --ioengine=libaio --iodepth=8 --output=fio.log
		same "$(ls -A small)" "$name"
		(($(stat -c %s "small/$name") > 110000)) || fail "$name has lost too much"
		rows=$(sed -n 's/.*wrote \([0-9]*\) reads and writes.*/\1/p' err)
		zstd --decompress --stdout --force "small/$name" >unpacked
		same "$(rows_where unpacked 1) $(tail -c 1 unpacked | wc -l)" "$rows 1"
		blkcast report "small/$name" -o report.html
		rm "small/$name"
	done

	# With no room for a row, an older trace is worth more.
	head -c 128k /dev/zero >small/trace.csv
	exits 1 "No space left" blkcast record "$DISK" -o small/trace.csv -- dd if="$DISK" of=/dev/null count=1 iflag=direct
	same "$(ls -A small) $(stat -c %s small/trace.csv)" "trace.csv 131072"
}

test_the_death_of_the_helper_keeps_the_traces() {
	needs_root
	also_under_tsan
	make_loop 16M
	local first=$DISK
	make_loop 16M
	start blkcast record "$first" "$DISK" -o trace.csv.gz 2>agent.log
	within 10 grep -q Ctrl-C agent.log
	DISK=$first load --number_ios=100
	load --number_ios=300
	kill -KILL "$(pgrep --parent "$STARTED" helper)"
	ends_with 1 "$STARTED"
	grep -q "helper has died.*the trace up to then is kept" agent.log
	same "$(zgrep -c ,R, "trace-${first#/dev/}.csv.gz") $(zgrep -c ,R, "trace-${DISK#/dev/}.csv.gz")" "100 300"
}

# shellcheck disable=SC2016 # the inner shell expands it
test_a_failed_command_keeps_its_trace_and_a_duration_stops_one() {
	needs_root
	runs_alone
	make_loop 256M
	exits 1 "sh failed with status 3" blkcast record "$DISK" -o failed.csv -- sh -c 'exit 3'
	test -s failed.csv
	exits 1 "sh failed with status 4" timeout 20 env --ignore-signal=CHLD blkcast record "$DISK" -o failed.csv -- sh -c 'exit 4'
	exits 0 "wrote 0 reads and writes" timeout 20 blkcast record "$DISK" -o timed.csv --duration 300ms -- \
		sh -c 'sleep 100 & echo $! >grandchild; wait'
	[[ ! -e /proc/$(<grandchild) ]] || fail "what the command started is still running"
	exits 1 "has gone; the trace up to then is kept" blkcast record "$DISK" -o gone.csv -- losetup --detach "$DISK"
}

# shellcheck disable=SC2016 # the dollars are awk's
test_a_trace_owns_up_to_lost_events_and_unfinished_io() {
	needs_root
	also_under_tsan
	make_loop 256M
	start blkcast record "$DISK" -o lossy.csv --ring-size 64k 2>agent.log
	within 10 grep -q recording agent.log
	kill -STOP "$STARTED"
	load --ioengine=libaio --iodepth=8 --number_ios=5000
	halt "$STARTED"
	grep -q 'lossy.csv: [0-9]* events were lost' agent.log
	same "$(rows_where lossy.csv '$8 > 7000')" 1
	blkcast train lossy.csv -o model 2>&1 | grep 'events were lost' || test "${PIPESTATUS[1]}" = 0

	make_emulated_ssd --gc-every 4k --gc-latency 5s
	start blkcast record "$DISK" -o stuck.csv 2>stuck.log
	local recorder=$STARTED
	within 10 grep -q recording stuck.log
	start load --rw=write --number_ios=1
	within 3 awk '{ exit !$2 }' "/sys/block/${DISK#/dev/}/inflight"
	sleep 0.2
	halt "$recorder"
	grep -q '1 I/Os were still in flight' stuck.log
	same "$(rows_where stuck.csv '$7 == "unfinished" && $2 > 100e6')" 1
}

test_the_workloads_run_in_a_folder_and_leave_it_as_it_was() {
	needs_root
	plain_build_only
	make_loop 400M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" mnt
	mkdir "mnt/a:b c" kept
	exits 1 "write only to files" "$ROOT/bench/run" workloads "$DISK"
	exits 1 "MiB free" "$ROOT/bench/run" workloads mnt
	"$ROOT/bench/run" workloads "mnt/a:b c" --seconds 2 --megabytes 32 --keep kept >out
	tail -n 1 out | holds 'keys == ["fileserver", "mixed", "oltp", "random", "varmail", "webserver"]'
	for trace in kept/*; do
		(($(zgrep -c ,R, "$trace") > 100 && $(zgrep -c ,W, "$trace") > 10)) || fail "$trace has too little I/O"
	done
	fullest kept/random.csv.gz '< 0.4'
	"$ROOT/bench/run" workloads mnt random --seconds 1 --megabytes 32 --keep kept --fill 90
	fullest kept/random.csv.gz '> 0.65'
	prints_nothing find mnt -type f
}

fullest() {
	zcat "$1" | awk -F, "NR > 1 && \$6 > most { most = \$6 } END { exit !(most $2) }"
}

run_tests "$@"
