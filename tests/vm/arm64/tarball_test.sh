#!/bin/bash
# The arm64 tarball's program on an arm64 kernel. tests/vm/arm64/run prepares what it needs.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/../guest.sh"
# shellcheck source=tests/support/dead_disks.sh
source "$ROOT/tests/support/dead_disks.sh"

TRIAL=$ROOT/$BUILD/..
TRACE=$ROOT/tests/release/trace.csv.gz

# Criterion needs to write in /tmp, which may hold the checkout.
test_the_neon_kernels_match_the_portable_ones() {
	mount_at "$TRIAL/.." cross --bind
	unshare --mount sh -c 'mount -t tmpfs none /tmp && exec "$@"' sh \
		env LD_LIBRARY_PATH="$PWD/cross/sysroot/usr/lib/aarch64-linux-gnu" "$PWD/cross/vector-tests" \
		--filter '@(kernels/*|head/*|arch/the_fused*)' --json=results.json
	holds '.failed == 0 and .errored == 0 and .passed >= 5' results.json
	holds '[.test_suites[].tests[] | select(.name | test("portable|plain")).status] | length >= 4 and all(. == "PASSED")' results.json
}

test_verdicts_are_those_of_x86_64_within_rounding() {
	blkcast predict "$TRIAL/model.safetensors" "$TRACE" >verdicts.csv
	# The rows, whether both verdicts occur, and the rows that differ.
	same "$(paste -d, verdicts.csv "$TRIAL/verdicts.csv" | awk -F, '
		function far(a, b) { return !((a - b) ^ 2 <= (1e-4 * b) ^ 2) }
		NR > 1 { slow += $3; wrong += $1 != $5 || far($2, $6) || $3 != $7 || far($4, $8) }
		END { print NR - 1, (slow > 0 && slow < NR - 1), wrong }')" "3106 1 0"
}

# on_each_cpu DD_OPTION...
on_each_cpu() {
	taskset 1 dd bs=4k status=none "$@" &
	taskset 2 dd bs=4k status=none "$@"
	wait $!
}

# The reader is stopped while the disk is loaded. It stays attached, so the probes keep the counters.
test_counts_are_exact_from_two_cpus_and_a_reader_sees_the_verdict() {
	nvme_with_serial single
	start_agent "$DISK" --rule-only
	start blkcast record "$DISK" -o trace.csv 2>record.log
	local recorder=$STARTED before
	start "$TRIAL/../tests/programs/watcher" run "$DISK" >watcher.log
	within 10 test -s watcher.log
	kill -STOP "$STARTED"
	within 10 grep -q recording record.log
	within 5 host_is '.kernels == "neon" and .board_readers'
	before=$(kernel_count)
	on_each_cpu if="$DISK" of=/dev/null iflag=direct count=1000
	on_each_cpu if=/dev/zero of="$DISK" oflag=direct count=100
	same $(($(kernel_count) - before)) 2200
	within 3 disk_is ".completed == 2200 and .bytes.read == 2000 * 4096 and .bytes.write == 200 * 4096 and $SOUND"
	halt "$recorder"
	same "$(owners_in trace.csv R), $(owners_in trace.csv W)" "2000 process dd, 200 process dd"
	within 10 under_load disk_is '.state == "fast"'
	kill -CONT "$STARTED"
	within 5 grep -q ' fast ' watcher.log
	stop_agent
}

run_tests "$@"
