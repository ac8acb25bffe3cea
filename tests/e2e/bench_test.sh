#!/bin/bash
# `bench/run workloads` with stand-ins for filebench, and how the demo and its emulated SSD end.
# shellcheck disable=SC2016 # filebench's variables, and scripts for other shells
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

adapted() {
	bash -c 'source "$1" && adapt_script "$2" 7' bash "$ROOT/bench/workloads/filebench.sh" "$1"
}

test_a_filebench_script_is_adapted_to_reach_the_disk_for_the_time_given() {
	plain_build_only
	cat >given.f <<-'EOF'
		set $dir=/tmp
		set $directio=0
		set $runtime=60
		define fileset name=a,path=$dir,filesizegamma=0,entries=9,cached=$cached,reuse
		  flowop openfile name=o1,fd=1
		  flowop readwholefile name=r1,fd=1
		  flowop appendfilerand name=a1,fd=1
		  flowop closefile name=c1,fd=1
		  flowop openfile name=o2,fd=1
		  flowop readwholefile name=r2,fd=1
		  flowop closefile name=c2,fd=1
	EOF
	cat >expected.f <<-'EOF'
		set $dir=scratch
		set $directio=1
		set $runtime=60
		define fileset name=a,path=$dir,entries=9,reuse
		  flowop openfile name=o1,fd=1
		  flowop readwholefile name=r1,fd=1
		  flowop appendfilerand name=a1,fd=1
		  flowop closefile name=c1,fd=1
		  flowop openfile name=o2,fd=1,directio
		  flowop readwholefile name=r2,fd=1,directio
		  flowop closefile name=c2,fd=1

		create files
		system "sync -f ."
		run 7
	EOF
	local ending
	for ending in '' 'run 60' $'run $runtime\n' $'create files\npsrun -5 60\n'; do
		{ cat given.f && printf %s "$ending"; } >ended.f
		adapted ended.f | diff expected.f -
	done
}

# Mounts a filesystem on mnt, and installs a filebench that runs the shell commands on the lines of
# its script that start with "#!".
set_up_workloads() {
	needs_root
	plain_build_only
	make_loop 200M
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 "$DISK"
	mount_at "$DISK" mnt
	mkdir -p prefix/bin prefix/share/filebench/workloads
	printf '%s\n' '#!/bin/sh' 'eval "$(sed -n "s/^#!//p" "$2")"' >prefix/bin/filebench
	chmod +x prefix/bin/filebench
	PATH=$PWD/prefix/bin:$PATH
	unset FILEBENCH_WORKLOADS
}

# give_workload NAME COMMANDS
give_workload() {
	printf '%s\n' 'set $dir=/tmp' "#!$2" >"prefix/share/filebench/workloads/$1.f"
}

# has_failed NAME WORDS: both the log and its last line say so.
has_failed() {
	grep -q "^$1 failed: .*$2" agent.log || fail "the log does not say that $1 failed with: $2"
	tail -n 1 agent.log | holds --arg name "$1" --arg words "$2" '.[$name] | .failed and (.not_scored | contains($words))'
}

test_each_workload_that_fails_says_why_and_the_others_still_run() {
	set_up_workloads
	give_workload varmail 'echo Running...; echo No space left; exit 3'
	give_workload webserver 'echo syntax error'
	give_workload fileserver 'echo Running...; sleep 1; echo Run took 1 seconds; echo IO Summary'
	echo 'run 60' >prefix/share/filebench/workloads/oltp.f
	local status=0
	{
		echo "an earlier line"
		"$ROOT/bench/run" workloads mnt varmail webserver fileserver oltp random --seconds 1 --megabytes 16
	} >agent.log 2>&1 || status=$?
	same "$status" 1
	same "$(head -n 1 agent.log)" "an earlier line"
	has_failed varmail "status 3"
	grep -q "No space left" agent.log
	has_failed webserver "did not finish"
	grep -q "syntax error" agent.log
	has_failed fileserver "reached the disk"
	has_failed oltp "which directory"
	grep -q "^== varmail, by filebench, because it is installed, with .*/prefix/share/.*/varmail.f" agent.log
	grep -q "^== random, by fio, because filebench has no random.f" agent.log
	tail -n 1 agent.log | holds '.varmail.tool == "filebench" and .random.tool == "fio" and (.random.failed | not)'
	same "$(ls mnt)" lost+found
}

test_a_failing_fio_job_fails() {
	set_up_workloads
	printf '%s\n' '#!/bin/sh' 'test "$3" = --create_only=1' >prefix/bin/fio
	chmod +x prefix/bin/fio
	exits 1 "mixed failed: fio" "$ROOT/bench/run" workloads mnt mixed --seconds 1 --megabytes 16
}

# As a terminal does it: the signal goes to the whole process group.
press_ctrl_c() {
	kill -INT -- "-$STARTED"
	ends_with 130 "$STARTED"
}

nothing_runs_in_session() {
	! pgrep --session "$1" -r DRS
}

test_ctrl_c_stops_filebench_and_its_workers() {
	set_up_workloads
	give_workload varmail 'sleep 100 & echo Running...; wait'
	start env --default-signal=INT setsid "$ROOT/bench/run" workloads mnt varmail --megabytes 16 >agent.log 2>&1
	within 60 grep -q "recording" agent.log
	press_ctrl_c
	within 5 nothing_runs_in_session "$STARTED"
	same "$(ls mnt)" lost+found
}

# Its last close can race with its server's read, so one try would prove little.
test_the_emulated_ssd_ends_in_silence() {
	needs_root
	plain_build_only
	local try signals=(TERM INT)
	mkfifo device
	for ((try = 0; try < 200; try++)); do
		blkcast-emussd >device 2>>errors &
		read -r DISK <device
		dd if="$DISK" of=/dev/null count=1 iflag=direct status=none || echo "$DISK cannot be read" >>errors
		kill "-${signals[try % 2]}" $!
		ends_with 0 $!
	done
	prints_nothing sort -u errors
}

# Only the agent's own log may be on standard error.
demo_ended_cleanly() {
	same "$(grep -v '^blkcast: ' errors)" ""
	prints_nothing ls tmp
	nothing_runs_in_session "$STARTED"
}

test_the_demo_ends_cleanly_by_itself_and_on_ctrl_c() {
	needs_root
	plain_build_only
	runs_alone
	mkdir tmp
	export WORK_PARENT=$PWD/tmp
	DEMO_SECONDS=4 start setsid "$ROOT/bench/demo" >whole 2>errors
	ends_with 0 "$STARTED"
	grep -q 'on this emulated disk' whole
	# The writer may go unnoticed after so short a history.
	tail -n 1 whole | grep -E ' database, [0-9]+ +device: '
	demo_ended_cleanly

	start env --default-signal=INT setsid "$ROOT/bench/demo" >interrupted 2>errors
	within 20 grep -Eq '^ +[0-9]+s ' interrupted
	press_ctrl_c
	demo_ended_cleanly
}

run_tests "$@"
