#!/bin/bash
# libblkcast and its examples, against the real agent.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

WATCHER=$ROOT/$BUILD/tests/programs/watcher

client_sees() {
	[[ $(tail -n 1 seen | cut -d' ' -f2) == "$1" ]]
}

board_readers_is() {
	status && holds ".board_readers == $1" status.json
}

# The host decides whether counters may be shared; see docs/steering-reads.md.
has_counters() {
	local mapped=no allowed=yes
	! grep -q ' r--s .*bpf-map' "/proc/$1/maps" || mapped=yes
	(($(</proc/sys/kernel/unprivileged_bpf_disabled))) || allowed=no
	[[ $mapped == "$allowed" ]]
}

# A map lives as long as anyone has it mapped.
maps_are_gone() {
	local id
	for id; do
		! /usr/sbin/bpftool map show id "$id" &>/dev/null || return
	done
}

# Sends the agent a signal, after which the client must see `unknown` within a second.
goes_unknown_after() {
	local sent
	kill "-$1" "$AGENT"
	sent=$(date +%s%3N)
	within 5 client_sees unknown
	(($(tail -n 1 seen | cut -d' ' -f1) - sent < 1000)) || fail "too late: sent at $sent, $(tail -n 1 seen)"
}

test_a_client_outlives_an_agent_that_is_absent_killed_or_stuck() {
	needs_root
	also_under_tsan
	measures_latency
	make_loop 16M
	start "$WATCHER" run "$DISK" >seen
	local watcher=$STARTED inode old_maps
	within 5 client_sees unknown
	start_agent "$DISK"
	within 5 client_sees fast
	inode=$(stat -c %i run/board)
	within 2 has_counters "$watcher"
	mapfile -t old_maps < <(awk '$1 == "map_id:" { print $2 }' "/proc/$(pgrep -P "$AGENT")"/fdinfo/*)
	((${#old_maps[@]})) || fail "the helper holds no map"

	goes_unknown_after KILL
	start_agent "$DISK"
	within 2 client_sees fast
	same "$(stat -c %i run/board)" "$inode"
	within 2 board_readers_is true
	within 2 maps_are_gone "${old_maps[@]}"
	has_counters "$watcher"

	goes_unknown_after STOP
	kill -CONT "$AGENT"
	within 2 client_sees fast
	halt "$watcher" || same $? 143
	within 2 board_readers_is false
	stop_agent
}

# shellcheck disable=SC2016 # the inner shell expands them
test_a_client_in_a_container_reads_but_cannot_write() {
	needs_root
	plain_build_only
	measures_latency
	make_loop 32M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" data
	touch data/file
	start_agent "$DISK" --group nogroup
	mkdir inside
	cp "$WATCHER" .
	chmod 755 . data
	local member=(setpriv --reuid=12345 --regid=65534 --clear-groups)
	exits 2 "Permission denied" "${member[@]}" sh -c ': >>run/board'
	exits 1 "Permission denied" setpriv --reuid=12345 --regid=12345 --clear-groups cat run/board

	# Its own processes, mounts, network and clock, with no /sys and no /dev.
	start unshare --pid --mount-proc --net --time --monotonic 1000 --fork --kill-child sh -ec '
		mount --bind -o ro run inside; mount -t tmpfs none /sys; mount -t tmpfs none /dev
		exec "$@"' sh "${member[@]}" --pdeathsig KILL ./watcher inside data/file >seen
	defer kill -KILL "$STARTED"
	within 5 client_sees fast
	within 2 has_counters "$(pgrep -P "$STARTED")"
	goes_unknown_after KILL
	start_agent "$DISK" --group nogroup
	within 2 client_sees fast
	stop_agent
}

test_the_installed_library_serves_c_and_cpp_and_needs_only_libc() {
	plain_build_only
	make -s -C "$ROOT" install DESTDIR="$PWD/stage" PREFIX=/opt/b >/dev/null
	export PKG_CONFIG_SYSROOT_DIR=$PWD/stage PKG_CONFIG_PATH=$PWD/stage/opt/b/lib/pkgconfig
	local flags library=stage/opt/b/lib/libblkcast.so
	read -ra flags < <(pkg-config --cflags --libs blkcast)
	cc -Wall -Werror "$ROOT/examples/local_copies.c" "${flags[@]}" -o shared
	cc -Wall -Werror -static "$ROOT/examples/busy_replica.c" "${flags[@]}" -o static
	printf '#include <blkcast.h>\nint main() { return blkcast_read(nullptr, {}, nullptr); }\n' >use.cpp
	c++ -Wall -Wextra -Werror -pedantic use.cpp "${flags[@]}" -o cpp
	LD_LIBRARY_PATH=stage/opt/b/lib ./cpp
	LD_LIBRARY_PATH=stage/opt/b/lib ./shared absent use.cpp | cmp - use.cpp
	same "$(objdump -p $library | awk '$1 == "NEEDED" { print $2 }')" libc.so.6
	same "$(nm -g --defined-only stage/opt/b/lib/libblkcast.a | awk 'NF == 3 { print substr($3, 1, 8) }' | sort -u)" blkcast_
	test -s stage/opt/b/share/man/man3/libblkcast.3
}

test_both_examples_avoid_a_stalled_disk_and_come_back_to_it() {
	needs_root
	also_under_tsan
	measures_latency
	local first second examples=$ROOT/$BUILD/examples
	head -c 2M /dev/urandom >content
	make_emulated_ssd --size 2M
	second=$DISK
	make_emulated_ssd --size 2M --sick-latency 4s
	first=$DISK
	local drive=$STARTED
	dd if=content of="$first" bs=1M oflag=direct status=none
	dd if=content of="$second" bs=1M oflag=direct status=none
	start_agent "$first" "$second"
	load --number_ios=1000
	within 5 disk_is '.threshold_ns > 0'
	start "$examples/busy_replica" serve a.sock "$first" run
	start "$examples/busy_replica" serve b.sock "$second" run
	within 5 test -S a.sock -a -S b.sock

	kill -USR1 "$drive"
	start load --number_ios=1
	within 3 disk_is '.state == "slow"'
	"$examples/local_copies" run "$first" "$second" 2>counts | cmp - content
	same "$(cut -d' ' -f1 counts | xargs)" "0 32"
	"$examples/busy_replica" get 0 a.sock b.sock 2>tries | cmp -n 4096 - content
	same "$(xargs <tries)" "a.sock: busy b.sock: answered"
	disk_is '.pending == 1 and .share == 0 and (.expected_ns | numbers) > 1e6'

	kill -USR2 "$drive"
	within 8 disk_is '.state == "fast" and .share == 1'
	"$examples/busy_replica" get 0 a.sock b.sock 2>tries >/dev/null
	same "$(<tries)" "a.sock: answered"
	stop_agent
}

# It counts the reads that meet a stall, which is made far longer than any noise of the machine.
# shellcheck disable=SC2016 # the dollars are jq's
test_steering_holds_up_over_retrainings_on_steered_traffic() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	local disks=()
	for _ in 1 2; do
		make_emulated_ssd --gc-lasts 30ms --gc-latency 30ms
		disks+=("$DISK" --overwrite "$DISK")
	done
	start_agent "${disks[0]}" "${disks[3]}" --retrain 5s
	local steer=(blkcast-loadgen "${disks[@]}" --run-dir run --policy blkcast --time 3s --stalled 29ms)
	DISK=${disks[0]}
	"${steer[@]}" --rounds 12 >runs
	# A busy machine needs longer for its retrainings.
	until disk_is '.rounds >= 5'; do
		(($(wc -l <runs) < 80)) || fail "it is not retraining"
		"${steer[@]}" >>runs
	done
	blkcast-loadgen "${disks[@]}" --policy primary --time 3s --stalled 29ms >alone
	cat runs alone
	disk_is '.lasting_slow == false'
	holds -s --slurpfile primary alone '.[-5:] | (map(.stalled | numbers) | sort | .[2] | numbers) < $primary[0].stalled / 2 and
		(map(.off_primary | numbers) | sort | .[2] | numbers) < 0.8' runs
	stop_agent
}

run_tests "$@"
