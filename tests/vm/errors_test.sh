#!/bin/bash
# I/O that the device fails, on SCSI and on NVMe. tests/vm/boot runs it.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"

# Three reads, four writes, one of them with FUA, and two flushes. All are at 4 MiB, and must fail.
# shellcheck disable=SC2016 # the inner shell expands them
FAILING_IO='for i in 1 2 3; do
		dd if="$0" of=/dev/null bs=4k skip=1024 count=1 iflag=direct && exit 1
	done
	for flags in direct direct direct direct,dsync; do
		dd if=/dev/zero of="$0" bs=4k seek=1024 count=1 oflag=$flags && exit 1
	done
	! sync "$0" && ! sync "$0"'

each_failure_is_recorded_and_counted_once() {
	blkcast record "$DISK" -o trace.csv -- sh -c "$FAILING_IO" "$DISK"
	same "$(tail -n +2 trace.csv | cut -d, -f3,7,8 | uniq -c | xargs)" "3 R,error,0 4 W,error,0 2 F,error,0"
	within 3 disk_is '.completed == 7 and .errors == 9 and .untimed == 0 and .lost == 0 and .pending == 0'
}

test_failed_reads_writes_and_flushes_on_scsi_are_errors() {
	start_scsi
	start_agent "$DISK" --rule-only
	# Every command is aborted by the transport, however often it is tried again. scsi_debug
	# injects that only into commands that it delays.
	echo 1 >$SCSI/delay
	echo 0x10 >$SCSI/opts
	echo 1 >$SCSI/every_nth
	each_failure_is_recorded_and_counted_once
	stop_agent
}

test_failed_reads_writes_and_flushes_on_nvme_are_errors() {
	nvme_with_serial dual
	local first=$DISK controller
	controller=$(nvme id-ctrl "$first" -o json | jq .cntlid)
	nvme attach-ns "$first" --namespace-id=2 --controllers="$controller"
	DISK=${first%n1}n2
	defer within 5 test ! -e "$DISK"
	defer nvme detach-ns "$first" --namespace-id=2 --controllers="$controller"
	within 5 read_blocks 1
	start_agent "$DISK" --rule-only
	each_failure_is_recorded_and_counted_once
	stop_agent
}

# 50 times a second. fio would stop at the first error of this kind.
keep_writing() {
	exec python3 -Ic 'import contextlib, mmap, os, sys, time
disk, page = os.open(sys.argv[1], os.O_WRONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
while True:
    with contextlib.suppress(OSError):
        os.pwrite(disk, page, 0)
    time.sleep(0.02)' "$DISK"
}

test_a_scsi_disk_whose_writes_keep_failing_is_sick() {
	on_one_kernel
	start_scsi
	start_agent "$DISK" --rule-only
	# The disk refuses each write, though the kernel still takes it to be writable.
	echo 1 >/sys/module/scsi_debug/parameters/wp
	start keep_writing
	within 5 disk_is '.errors > 0'
	strictly_within 20 disk_is '.lasting_slow and .errors == .completed and .untimed == 0'
	blkcast events --run-dir run --once | holds 'select(.event == "slow_start") | .basis == "errors"'
	stop_agent
}

run_tests "$@"
