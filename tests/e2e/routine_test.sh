#!/bin/bash
# Routine work on a host: restarting the agent, pausing it, and accepting a disk's speed.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/sick_disks.sh
source "$ROOT/tests/support/sick_disks.sh"

kill_agent() {
	kill -KILL "$AGENT"
	wait "$AGENT" || true
}

baseline_says_sick() {
	grep -qa '"sick_since": *"[1-9]' state/disks/*-baseline.safetensors
}

test_sickness_outlasts_a_hangup_a_stop_and_a_kill_and_ends_when_it_is_accepted() {
	needs_root
	also_under_tsan
	make_disk_that_can_sicken
	start_agent "$DISK" "${HURRIED[@]}"
	within 10 disk_is '.condition == "healthy" and .completed > 400 and .weight == 100'
	kill -USR1 "$DRIVE"
	within 10 baseline_says_sick
	kill -HUP "$AGENT"
	sleep 0.3
	events_were slow_start false

	local end
	for end in kill_agent stop_agent; do
		$end
		start_agent "$DISK" "${HURRIED[@]}"
		holds '.devices[0] | .lasting_slow and .slowness > 5 and .weight < 20' status.json
		events_were slow_start true
	done
	if grep -q slow_end agent.log; then fail "the disk was called well"; fi

	same "$(order accept "$DISK")" "${DISK#/dev/} will learn its normal speed from its next I/O"
	events_were slow_start true speed_accepted slow_end accepted
	holds -s '.[-1].duration_s > 0' <(order events --once)
	kill_agent
	start_agent "$DISK" "${HURRIED[@]}"
	within 10 disk_is '.condition == "healthy" and .accepted and .completed > 130'
	events_were ""
	stop_agent
}

test_a_pause_keeps_what_was_known_teaches_nothing_and_outlasts_a_kill() {
	needs_root
	also_under_tsan
	make_disk_that_can_sicken
	local port name=${DISK#/dev/}
	port=$(free_port)
	start_agent "$DISK" "${HURRIED[@]}"
	within 10 disk_is '.condition == "healthy" and .completed > 400'
	same "$(order pause "$DISK" --for 2h --reason $'new "firmware"\n')" "$name is paused for another 2h 0m: new \"firmware\"?"
	kill -USR1 "$DRIVE"
	sleep 3
	disk_is '.condition == "healthy" and .slowness < 2.5 and .paused and .pause.name == .name'
	stop_agent
	cp state/disks/*-baseline.safetensors before

	start_agent "$DISK" "${HURRIED[@]}"
	kill_agent
	start_agent "$DISK" "${HURRIED[@]}" --listen "127.0.0.1:$port"
	holds '.pauses | length == 1 and .[0].remaining_s > 7000 and .[0].remaining_s < 7200' status.json
	order status | grep "^$name is paused for another .*: new \"firmware\"?$"
	scrape "$port" >metrics
	grep -q '^blkcast_disk_paused{.*} 1$' metrics
	grep -qF "name=\"$name\",reason=\"new \\\"firmware\\\"?\"} 1" metrics
	within 5 disk_is '.completed > 30'
	stop_agent
	cmp before state/disks/*-baseline.safetensors

	start_agent "$DISK" "${HURRIED[@]}"
	same "$(order resume "$name")" "$name is no longer paused"
	within 10 disk_is .lasting_slow

	# Nor does it recover while the host is paused, until the time is up.
	order pause --for 1h
	kill -USR2 "$DRIVE"
	sleep 5
	disk_is '.lasting_slow and .weight < 20 and .pause.id == null and .paused'
	exits 1 "the whole host is paused" order resume "$name"
	order pause --for 1s
	within 15 events_were pause_end resumed slow_start false pause_start pause_start pause_end expired slow_end recovered
	stop_agent
}

test_only_root_gives_orders_and_a_wrong_one_changes_nothing() {
	needs_root
	make_loop 16M
	chmod 755 .
	cp "$(command -v blkcast)" .
	start_agent "$DISK" --group daemon
	local reader=(setpriv --reuid daemon --regid daemon --clear-groups ./blkcast)
	"${reader[@]}" status --run-dir run
	"${reader[@]}" check --run-dir run
	exits 1 "only root may pause" "${reader[@]}" pause --for 1h --run-dir run
	exits 1 "only root may resume" "${reader[@]}" resume --run-dir run
	exits 1 "only root may accept" "${reader[@]}" accept "$DISK" --run-dir run
	exits 1 '"sdzz" is no traced disk' order pause "$DISK" sdzz --for 1h
	exits 1 '"sdzz" is no traced disk' order accept "$DISK" sdzz
	exits 1 '"" is no traced disk' order pause "" --for 1h
	exits 1 '"sdzz" is no traced disk' order resume sdzz
	exits 2 "expected --for" order pause "$DISK"
	exits 2 "at most 30d" order pause --for 31d
	exits 2 "over the limit of 200 bytes" order pause --for 1h --reason "$(printf %0201d 0)"
	exits 2 "expected a DISK" order accept
	same "$(order resume "$DISK")" "there was no pause to end"
	python3 - <<-'EOF'
		import json, socket
		for line in ('{', '{"order":"pause"}', '{"order":"halt","disks":[]}', '{"order":"check","disks":[null,{}]}',
		             '{"order":"pause","disks":[],"duration_s":1e300}', '{"order":"pause","disks":[]}'):
		    link = socket.socket(socket.AF_UNIX)
		    link.connect("run/agent.sock")
		    link.sendall(line.encode() + b"\n")
		    assert list(json.load(link.makefile())) == ["error"], line
	EOF
	events_were ""
	stop_agent
}

test_a_pause_holds_while_its_disk_is_away_and_says_if_it_is_not_stored() {
	needs_root
	runs_alone
	make_loop 16M
	local away=$DISK
	make_loop 16M
	start_agent "$DISK" "$away"
	ln -s "$away" "/dev/shm/${WORK##*/}"
	defer rm "/dev/shm/${WORK##*/}"
	order pause "/dev/shm/${WORK##*/}" --for 1h
	order pause "$DISK" --for 1s
	stop_agent
	# One ran out while no agent was there, and the clock is far behind that of the other.
	jq '.pauses[0].until = "2100-01-01T00:00:00Z" | .pauses[1].until = "2020-01-01T00:00:00Z"' state/disks/pauses.json >edited
	cat edited >state/disks/pauses.json
	start_agent "$DISK"
	within 2 events_were pause_end expired
	disk_is '.paused == false'
	holds '.pauses | length == 1 and .[0].remaining_s <= 3600' status.json
	same "$(order resume "$away")" "${away#/dev/} is no longer paused"

	chmod 500 state/disks
	exits 1 "in force, but may not outlast a restart" order pause --for 1h --reason later
	disk_is .paused
	chmod 700 state/disks
	within 5 holds '.pauses[0].reason == "later"' state/disks/pauses.json
	stop_agent
	echo '{"format":' >state/disks/pauses.json
	start_agent "$DISK"
	grep -q 'cannot use the stored .*pauses.json' agent.log
	disk_is '.paused == false'
	stop_agent
}

run_tests "$@"
