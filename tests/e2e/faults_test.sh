#!/bin/bash
# What goes wrong around the agent. tests/vm/kernel_test.sh has the clock, and smart_test.sh smartctl.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"
# shellcheck source=tests/support/dead_disks.sh
source "$ROOT/tests/support/dead_disks.sh"

# The agent counts new I/O, and its verdict is fresh.
gives_verdicts() {
	local before
	status
	before=$(jq --arg name "${DISK#/dev/}" '.devices[] | select(.name == $name) | .completed' status.json)
	load --number_ios=3000
	within 5 disk_is ".completed == $before + 3000 and .state == \"fast\" and (.verdict_age_ns | numbers) < 750000000"
}

# The first I/Os set the threshold, and the next bring a round, which stores a model.
learns() {
	gives_verdicts
	within 5 under_load disk_is '.threshold_ns > 0'
	gives_verdicts
}

prepare() {
	needs_root
	nvme_fleet 1 2 200 | grep -e ^date -e NV1-001 | replay sda
	PATH=$PWD/bin:$PATH
	make_loop 16M
}

test_a_full_state_directory_stops_no_verdict() {
	prepare
	mount_at none state -t tmpfs -o size=2m,mode=700
	head -c 2M /dev/zero >state/ballast
	start_agent "$DISK" --smart 1s --retrain 3s --time-scale 3
	learns
	within 15 under_load grep -q "the model will not survive a restart.*No space" agent.log
	drive_is /dev/sda '.health == "ok"'
	holds '.smart_problem | test("full")' status.json
	gives_verdicts
	rm state/ballast
	within 5 history_has 1
	stop_agent
}

test_a_state_directory_that_is_full_at_the_first_start_keeps_all_once_it_has_room() {
	prepare
	mount_at none small -t tmpfs -o nr_inodes=16
	touch small/ballast{1..16} 2>/dev/null || true
	STATE=small/state
	start_agent "$DISK" --state-dir $STATE --smart 1s --retrain 3s --time-scale 3 --history 4
	grep -q "No space left.*nothing is kept" agent.log
	learns
	# There is room for one folder at a time.
	rm small/ballast1
	within 5 test -d $STATE
	rm small/ballast2
	within 5 test -d $STATE/disks
	exits 1 "another blkcast agent" blkcast run "$DISK" --state-dir $STATE --run-dir other --listen off
	rm small/ballast*
	within 10 history_has 1
	within 15 under_load compgen -G "$STATE/disks/*-k5.safetensors"
	within 5 test -d $STATE/stalls
	within 5 test -d $STATE/md-receipts
	stop_agent
}

history_has() {
	(($(export_history | wc -l) > $1))
}

test_a_read_only_state_directory_stops_no_verdict() {
	prepare
	mount_at none state -t tmpfs -o ro,mode=700
	start_agent "$DISK" --smart 1s --retrain 3s --time-scale 3
	grep -q "Read-only file system.*nothing is kept" agent.log
	learns
	within 5 drive_is /dev/sda '.health == "ok"'
	stop_agent
}

test_a_stalled_state_directory_stops_no_verdict() {
	prepare
	local traced=$DISK
	make_loop 32M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" state
	DISK=$traced
	start_agent "$DISK" --smart 1s --retrain 3s --time-scale 3
	learns
	within 15 under_load disk_is '.rounds > 0'
	defer fsfreeze --unfreeze "$PWD/state"
	fsfreeze --freeze state
	gives_verdicts
	within 10 under_load is_stuck models
	within 10 is_stuck history
	jq -c '.smart_status.passed = false' drives/sda | tail -n 1 >failing
	mv failing drives/sda
	within 15 drive_is /dev/sda '.health == "failing"'
	gives_verdicts
	disk_is '.threshold_ns > 0'
	fsfreeze --unfreeze state
	stop_agent
}

test_a_model_that_is_slow_to_load_stops_no_learning_and_is_used_when_it_comes() {
	needs_root
	also_under_tsan
	make_loop 16M
	start_agent "$DISK" --retrain 3s --time-scale 3 --history 4 --threshold 77ms
	learns
	within 15 under_load compgen -G 'state/disks/*-k5.safetensors'
	stop_agent
	local model=(state/disks/*-k5.safetensors)
	hold_lease "${model[0]}"
	start_agent "$DISK" --retrain 3s --time-scale 3 --history 4
	learns
	within 15 under_load disk_is '.rounds > 0 and .threshold_ns != 77e6'
	same "$(stat -c %i "${model[0]}")" "$LEASED_INODE"
	halt "$LEASE" || true
	within 5 disk_is '.threshold_ns == 77e6'
	stop_agent
}

# Or after a while, since an agent that waits on it could not even be killed.
thaw_when_told() {
	local until=$((SECONDS + 40 * ${PATIENCE:-5}))
	trap 'until=0' TERM
	while ((SECONDS < until)); do
		sleep 0.2
	done
	fsfreeze --unfreeze "$1"
}

test_a_state_directory_that_has_stalled_before_the_start_is_used_when_it_answers() {
	needs_root
	also_under_tsan
	make_loop 32M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" state
	make_loop 16M
	fsfreeze --freeze state
	start thaw_when_told state
	local thaw=$STARTED
	start_agent "$DISK" --retrain 3s --time-scale 3 --history 4
	defer halt "$thaw"
	learns
	within 15 under_load disk_is '.rounds > 0'
	halt "$thaw"
	within 10 compgen -G 'state/disks/*-k5.safetensors'
	exits 1 "another blkcast agent" blkcast run "$DISK" --state-dir state --run-dir other --listen off
	stop_agent
}

test_a_hook_that_is_stuck_on_a_disk_holds_up_no_later_one() {
	needs_root
	chmod 755 .
	mkdir -m 777 hooked
	make_loop 32M
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" frozen
	chmod 777 frozen
	make_loop 16M
	local first=$DISK
	make_loop 16M
	cat >hook <<-EOF
		#!/bin/sh
		: >"$PWD/hooked/\$2"
		[ "\$2" != "${first#/dev/}" ] || : >"$PWD/frozen/file"
	EOF
	chmod 755 hook
	start_agent "$first" "$DISK" --on-event hook --on-event-limit 1s
	fsfreeze --freeze frozen
	start thaw_when_told frozen
	DISK=$first lose_capacity
	within 7 test -e "hooked/${first#/dev/}"
	lose_capacity
	within 7 test -e "hooked/${DISK#/dev/}"
	halt "$STARTED"
	stop_agent
}

test_a_log_that_blocks_stops_nothing_and_owns_up_to_what_it_dropped() {
	needs_root
	also_under_tsan
	local port
	port=$(free_port)
	chmod 755 .
	mkdir -m 777 hooked
	# shellcheck disable=SC2016 # the hook expands it
	printf '#!/bin/sh\nseq 100000\ntouch "%s/hooked/$2"\n' "$PWD" >hook
	chmod 755 hook
	make_loop 16M
	local first=$DISK
	make_loop 16M
	local second=$DISK
	make_loop 16M
	mkfifo log
	exec 8<>log
	dd if=/dev/zero of=log bs=4k oflag=nonblock status=none 2>/dev/null || true
	start blkcast run "$DISK" "$first" "$second" --state-dir state --run-dir run --smart off \
		--listen "127.0.0.1:$port" --on-event hook --time-scale 3 2>log
	AGENT=$STARTED
	defer kill -KILL "$AGENT"
	within 20 status
	hurry_learner
	DISK=$first lose_capacity
	within 7 test -e "hooked/${first#/dev/}"
	learns
	scrape "$port" | grep -E '^blkcast_log_dropped_lines_total [0-9]{4,}$'
	holds '.log_dropped > 1000' status.json

	start cat log >drained
	within 5 grep -aq 'blkcast: [0-9]* lines were dropped' drained
	grep -aq disk_detached drained
	halt "$STARTED" || true
	DISK=$second lose_capacity
	within 7 test -e "hooked/${second#/dev/}"
	stop_agent
}

is_stuck() {
	grep -q "(blkcast-$1) D" "/proc/$AGENT"/task/*/stat
}

test_a_damaged_model_and_history_are_set_aside_and_reported() {
	prepare
	start_agent "$DISK" --smart 1s --retrain 3s --time-scale 3
	learns
	within 10 history_has 1
	within 15 under_load compgen -G 'state/disks/*-k5.safetensors'
	stop_agent
	local model=(state/disks/*-k5.safetensors) history=state/disks/smart.sqlite
	(umask 077 && echo earlier >$history.bad1)
	truncate -s -1 "${model[0]}"
	head -c 16k /dev/urandom | dd of=$history bs=4k seek=1 conv=notrunc status=none
	cp "${model[0]}" model
	cp $history history

	start_agent "$DISK" --smart 1s
	within 10 grep -q "the SMART history is damaged; kept it as smart.sqlite.bad2" agent.log
	grep -q "cannot use the stored .* kept it as .*bad1" agent.log
	within 10 history_has 1
	gives_verdicts
	cmp model "${model[0]}.bad1"
	cmp history $history.bad2
	same "$(<$history.bad1)" earlier
	prints_nothing find state -perm /007
	stop_agent
}

run_tests "$@"
