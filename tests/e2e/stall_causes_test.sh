#!/bin/bash
# Whether the agent names the real cause of a stall: among planted ones, and beside PostgreSQL.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/postgres.sh
source "$ROOT/tests/support/postgres.sh"

test_planted_incidents_of_every_kind_are_explained() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	"$ROOT/bench/run" stalls --short --keep kept 2>agent.log | tee printed
	tail -n 1 printed >live
	"$ROOT/bench/run" stalls --replay kept | tee printed
	tail -n 1 printed >replayed
	holds '.planted == 10 and (.kinds | length) == 9' live replayed
	# The mildest of them are within a busy machine's noise.
	holds '.right >= 7 and .right_victim >= 7' live replayed
	holds '.kinds.freeze | .right == .planted and .bystanders_blamed == 0' live replayed
	holds '.false_stalls_on_quiet_disks == 0' live replayed
}

# was_explained CAUSE NAME
was_explained() {
	blkcast stalls --run-dir run --json >stalls.json
	# shellcheck disable=SC2016 # the dollars are jq's
	holds --arg cause "$1" --arg name "$2" 'any(.[]; .cause == $cause and (.open | not) and
		[.culprits[].name] == [$name] and .victims[0].name == "postgres" and
		(.mounts | any(endswith("/mnt"))) and .duration_s > 1)' stalls.json
}

test_a_writer_and_a_trim_beside_postgres_are_named_after_a_restart() {
	needs_root
	measures_latency
	takes_long
	find_postgres || skip "needs PostgreSQL"
	chmod 711 .
	# Like a real disk, it must not wait for the processor.
	chrt --fifo --pid 1 $BASHPID || true
	make_emulated_ssd --size 8GiB --latency 200us --bandwidth 64MiB --discard-speed 2GiB --flush-latency 1ms
	chrt --other --pid 0 $BASHPID
	mkfs.ext4 -q -T largefile4 -N 8192 -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 "$DISK"
	mount_at "$DISK" mnt
	start_postgres mnt/data
	fill_postgres 3
	keep_postgres_uncached
	start pgbench --no-vacuum --client 8 --rate 200 --latency-limit 1000 --time 600 \
		--builtin select-only@9 --builtin simple-update@1
	start_agent "$DISK" --rule-only
	sleep 30 # for it to know what is usual
	disk_is 'any(.users[]; .name == "postgres" and .read_bytes > 0)'

	dd if=/dev/zero of=mnt/backup bs=16M count=12 oflag=direct status=none
	within 10 was_explained writes dd
	fstrim mnt
	within 10 was_explained discards fstrim

	stop_agent
	start_agent "$DISK" --rule-only
	was_explained writes dd
	was_explained discards fstrim
	blkcast stalls --run-dir run | tee table
	grep -q 'postgres.* writes: .*dd' table
	grep -q 'postgres.* discards: .*fstrim' table
	stop_agent
}

run_tests "$@"
