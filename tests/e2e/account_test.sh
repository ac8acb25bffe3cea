#!/bin/bash
# Whom `run` and `record` become, who can stop them, and taking over state that another user had.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

# Commands after this call find no account named blkcast, and read the users from `passwd`.
hide_account() {
	mkdir -p bin
	grep -v ^blkcast: /etc/passwd >passwd
	cat >bin/blkcast <<-EOF
		#!/bin/sh
		exec unshare --mount sh -c 'mount --bind "$PWD/passwd" /etc/passwd && exec "$ROOT/$BUILD/blkcast" "\$@"' - "\$@"
	EOF
	chmod +x bin/blkcast
	PATH=$PWD/bin:$PATH
}

# Its real, effective and saved ids, of user and group, which must all be one number.
id_of() {
	awk '/^[UG]id:/ { for (i = 2; i <= NF; i++) print $i }' "/proc/$1"/task/*/status | sort -u
}

as() {
	setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"
}

test_without_the_account_the_agent_takes_a_uid_that_nothing_else_has() {
	needs_root
	hide_account
	make_loop 16M
	start_agent "$DISK"
	local first second third
	first=$(id_of "$AGENT")
	((first > 2100000000 && first < 2101000000)) || fail "it runs as $first"
	grep -q "running as uid $first," agent.log
	same "$(pgrep --uid "$first")" "$AGENT"
	exits 1 "not permitted" as 65534 /bin/kill "$AGENT"
	stop_agent
	start_agent "$DISK"
	same "$(id_of "$AGENT")" "$first"
	stop_agent

	start setpriv --reuid="$first" sleep 300
	within 5 pgrep --uid "$first"
	start_agent "$DISK"
	second=$(id_of "$AGENT")
	stop_agent
	echo "someone:x:$second:1::/:/bin/false" >>passwd
	start_agent "$DISK"
	third=$(id_of "$AGENT")
	same "$(printf '%s\n' "$first" "$second" "$third" | sort -u | grep -c ^2100)" 3
	same "$(stat -c %u state/disks)" "$third"
	stop_agent

	start_agent "$DISK" --user 12345 --group 23456
	same "$(id_of "$AGENT") $(stat -c %g run/board)" "12345 23456"
	stop_agent
	exits 1 "does not run as root" blkcast run "$DISK" --state-dir state --run-dir run --user 0
}

test_only_a_signal_from_root_ends_the_agent_with_status_0() {
	needs_root
	make_loop 16M
	local signal
	for signal in TERM INT; do
		start_agent "$DISK"
		as "$(id_of "$AGENT" | sed -n 1p)" /bin/kill -s $signal "$AGENT"
		ends_with 1 "$AGENT"
		grep -q "stopped by SIG$signal from process" agent.log
	done
	start_agent "$DISK"
	kill -TERM "$AGENT"
	ends_with 0 "$AGENT"
}

test_state_that_nobody_left_is_taken_over_whole_and_its_links_are_not_followed() {
	needs_root
	hide_account
	make_loop 16M
	chmod 755 .
	cp -r "$ROOT/tests/release/state" state
	cp -r state/disks released
	export_history >before.csv
	mkdir state/stalls outside
	chmod 710 state
	echo secret >outside/private
	ln -s "$PWD/outside/private" state/disks/drives.json
	ln -s "$PWD/outside" state/stalls/stalls.db
	mkfifo state/stalls/pipe.csv.gz
	touch -d 2020-02-02 state/disks/md-flags.csv
	chown -R --no-dereference 65534:65534 state/disks state/stalls
	chmod -R a+rwX state/disks
	ln outside/private state/disks/second-name
	# What that user can keep hold of: a second name for one file, and another file that is open.
	ln state/disks/smart.sqlite history
	exec 7>>state/disks/md-flags.csv
	local outside file
	outside=$(stat -c '%n %u %g %a %s' outside outside/* history)

	start_agent "$DISK"
	echo damage >&7
	as 65534 sh -c 'echo damage | dd of=history conv=notrunc status=none'
	same "$(stat -c '%n %u %g %a %s' outside outside/* history)" "$outside"
	grep -q 'removed 3 symbolic links or special files' agent.log
	prints_nothing find state -mindepth 1 ! -name second-name ! -path 'state/md-receipts*' \( ! -uid "$(id_of "$AGENT")" -o -perm /027 -o ! -type f,d \)
	stop_agent
	for file in released/*; do
		cmp "$file" "state/disks/${file##*/}"
	done
	export_history | cmp - before.csv
	same "$(date -r state/disks/md-flags.csv +%F)" 2020-02-02
}

# Sets DISK, and makes the released state nobody's.
leave_state_to_nobody() {
	hide_account
	make_loop 16M
	cp -r "$ROOT/tests/release/state" state
	chown -R 65534:65534 state/disks
}

test_a_takeover_that_was_killed_is_finished_at_the_next_start() {
	needs_root
	leave_state_to_nobody
	exec 7>>state/disks/md-flags.csv 8>>state/disks/smart.sqlite
	exits 1 "was never opened" timeout 60 strace --follow-forks --output /dev/null --inject=renameat,renameat2:signal=KILL \
		blkcast run "$DISK" --state-dir state --run-dir run --smart off --listen off
	same "$(stat -c %u state/disks state/disks/smart.sqlite | xargs)" "0 65534"
	start_agent "$DISK"
	echo damage >&7
	echo damage >&8
	prints_nothing find state/disks ! -uid "$(id_of "$AGENT")"
	diff -r "$ROOT/tests/release/state/disks" state/disks
	stop_agent
}

test_a_takeover_waits_for_an_import() {
	needs_root
	leave_state_to_nobody
	mkfifo slow.csv
	start blkcast smart import slow.csv --state-dir state
	local import=$STARTED
	start bash -c 'exec >slow.csv; touch importing; until [[ -e go ]]; do sleep 0.1; done
		printf "%s\n" date,serial_number,model,failure,smart_5_raw 2024-01-01,LATE,M,0,0'
	within 10 test -e importing
	start_agent "$DISK"
	touch go
	ends_with 0 "$import"
	within 5 grep -q 'has answered' agent.log
	prints_nothing find state/disks ! -uid "$(id_of "$AGENT")"
	stop_agent
	export_history | grep LATE
}

test_state_is_taken_over_also_with_no_room_for_a_copy() {
	needs_root
	hide_account
	make_loop 16M
	mount_at none state -t tmpfs -o size=1m,mode=710
	cp -r "$ROOT/tests/release/state/disks" state
	chown -R 65534:65534 state/disks
	head -c 1M /dev/zero >state/ballast || true
	start_agent "$DISK"
	prints_nothing find state/disks \( ! -uid "$(id_of "$AGENT")" -o -perm /077 \)
	diff -r "$ROOT/tests/release/state/disks" state/disks
	stop_agent
}

# shellcheck disable=SC2016 # the inner shell expands it
test_a_recording_gives_up_root_and_its_command_and_file_do_not() {
	needs_root
	hide_account
	make_loop 16M
	start blkcast record "$DISK" -o trace.csv -- sh -c 'echo "$(id -u) $$" >ran.new; mv ran.new ran; exec sleep 300'
	local recorder=$STARTED user command
	within 10 test -s ran
	read -r user command <ran
	same "$user" 0
	(($(id_of "$recorder") > 2100000000)) || fail "it runs as $(id_of "$recorder")"
	same "$(awk '/^CapPrm/ { print $2 }' "/proc/$recorder"/task/*/status | sort -u)" 0000000000000000
	load --number_ios=100
	halt "$recorder"
	same "$(stat -c %u trace.csv) $(grep -c ,R, trace.csv)" "0 100"
	test ! -e "/proc/$command"

	rm ran
	mkdir killed
	start blkcast record "$DISK" -o killed/trace.csv -- sh -c 'echo $$ >ran; exec sleep 300'
	within 10 test -s ran
	kill -KILL "$STARTED"
	within 5 test ! -e "/proc/$(<ran)"
	prints_nothing ls -A killed
}

run_tests "$@"
