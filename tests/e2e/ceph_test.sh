#!/bin/bash
# Steering in a real Ceph cluster, set up by the docs' recipe. Nothing here depends on its speed.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/ceph.sh
source "$(dirname "$0")/../support/ceph.sh"

LOWERED=0.00011

needs_ceph() {
	needs_root
	command -v ceph-osd >/dev/null || skip "needs Ceph; run \`sudo make deps\`"
}

# The benchmark itself fails unless each affinity is what it should be.
test_an_affinity_outlasts_a_kill_and_returns_to_the_operators_value() {
	needs_ceph
	plain_build_only
	measures_latency
	takes_long
	"$ROOT/bench/run" ceph --short >printed 2>agent.log
	same "$(grep -c ', the affinity is ' agent.log)" 5
	tail -n 1 printed | holds '.reads_per_s | [.healthy, .unsteered, .steered] | all(numbers > 0)'
}

# Three OSDs. The first has its data, its database and its log on three disks.
# With no pool, nothing but the test's own reads reaches the disks.
start_cluster() {
	local osd
	chmod 755 .
	start_monitor ceph
	make_loop 1G
	LOG_DISK=$DISK
	for osd in 0 1; do
		mkfifo "control$osd"
		make_emulated_ssd --size 1GiB --gc-every 0 --latency 3ms --sick-latency 40ms --control "control$osd"
		DISKS[osd]=$DISK DRIVES[osd]=$STARTED
		chrt --all-tasks --fifo --pid 1 "$STARTED" || true
	done
	make_loop 1G
	DATA_DISK=$DISK
	make_loop 1G
	make_osd 0 "$DATA_DISK" "${DISKS[0]}" "$LOG_DISK"
	make_osd 1 "${DISKS[1]}"
	make_osd 2 "$DISK"
	for osd in 0 1 2; do
		start_osd $osd
		OSDS[osd]=$STARTED
	done
	admit_agent
	start fio --thread --readonly --direct=1 --rw=randread --time_based --runtime=900 --rate_iops=150 --output=fio.log \
		--name=first --filename="${DISKS[0]}" --name=second --filename="${DISKS[1]}"
	within 20 all_are_up
}

all_are_up() {
	ceph osd stat --format json | holds '.num_up_osds == 3'
}

# Stands before the real program for the agents. While `gate` exists, a claim waits until two hosts
# are about to make one. While `mute` exists, a change of affinity is made and yet seems to fail.
wrap_ceph() {
	mkdir -m 755 bin
	mkdir -m 777 signs
	install /dev/stdin bin/ceph <<-EOF
		#!/bin/bash
		cd "$PWD/signs"
		if [[ \$* == *'config-key set'* && -e gate ]]; then
			touch "arrived.\$PPID"
			until [[ \$(echo arrived.*) == *' '* ]]; do sleep 0.05; done
		fi
		$(command -v ceph) "\$@" || exit
		if [[ \$* == *'config-key set'* && -e gate ]]; then
			touch "claimed.\$PPID"
			until [[ \$(echo claimed.*) == *' '* ]]; do sleep 0.05; done
		fi
		[[ \$* != *primary-affinity* ]] || ! rm mute 2>/dev/null
	EOF
}

# Each agent stands for a host, and has a folder of its own.
on_host() {
	mkdir -p "$WORK/host$1"
	cd "$WORK/host$1"
	HOST=$1 DISK=${DISKS[$1]} AGENT=${AGENTS[$1]:-}
}

watch_host() {
	PATH=$WORK/bin:$PATH start_agent "$DISK" --rule-only --time-scale 5 --user nobody "$@"
	AGENTS[HOST]=$AGENT
}

restart() {
	stop_agent
	watch_host "$@"
}

claims() {
	ceph config-key dump blkcast/ | jq -r 'keys | join(" ")'
}

check_labels() {
	local port
	port=$(free_port)
	on_host 0
	watch_host "$DATA_DISK" "$LOG_DISK" --steer-ceph dry-run --listen "127.0.0.1:$port"
	within 10 all_disks '.osds == ["osd.0"]'
	within 10 disk_is '.condition == "healthy" and .completed > 800'
	echo 'freeze 3s' >"$WORK/control0"
	within 10 has_stall_of_osd
	kill -USR1 "${DRIVES[0]}"
	within 10 disk_is '.steered == [{target: "osd.0", reason: "lastingly slow", action: "primary affinity lowered", dry_run: true}]'
	scrape "$port" >metrics
	same "$(grep -c '^blkcast_disk_osd_info{disk=".*",ceph_daemon="osd.0"} 1$' metrics)" 3
	same "$(grep -c '^blkcast_disk_steered{.* 0$' metrics)" 3
	same "$(affinities) $(claims)" "1 1 1 "
	kill -USR2 "${DRIVES[0]}"
	within 10 disk_is '.steered == [] and .condition == "healthy"'
	stop_agent
}

has_stall_of_osd() {
	blkcast stalls --run-dir run --disk osd.0 --json | holds '.[0].osds == ["osd.0"]'
}

is_steered() {
	disk_is '.steered | length == 1'
}

# Sets HOST to the one that steers, if the other says that it is held back.
one_is_held_back() {
	local host
	for host in 0 1; do
		on_host $((1 - host))
		disk_is '.steered == [] and (.not_steered[0].reason | test("as the limit allows"))' || continue
		on_host $host
		! is_steered || return 0
	done
	return 1
}

# Both have seen that there is room, and both claim it.
check_the_limit_in_a_race() {
	local host
	touch "$WORK/signs/gate"
	for host in 0 1; do
		on_host $host
		watch_host "${OPTIONS[@]}"
	done
	within 10 disk_is '.condition == "healthy" and .completed > 400'
	kill -USR1 "${DRIVES[@]}"
	within 30 one_is_held_back
	same "$(find "$WORK/signs" -name 'claimed.*' | wc -l)" 2
	same "$(cat "$WORK"/host?/agent.log | grep -c 'steer_set.*"dry_run":false')" 1
	local winner=$HOST
	on_host $((1 - winner))
	stop_agent
	on_host "$winner"
	WANTED=(1 1 1)
	WANTED[HOST]=$LOWERED
	same "$(affinities)" "${WANTED[*]}"
}

check_a_hung_monitor() {
	kill -STOP "$MONITOR"
	within 10 pgrep --parent "$AGENT" --exact ceph
	is_steered
	local began=$SECONDS
	stop_agent
	((SECONDS - began < 10)) || fail "the stop waited for the monitor"
	kill -CONT "$MONITOR"
	same "$(affinities)" "${WANTED[*]}"
}

# The claim stands in for a lost record, and the record for the option.
check_undoing() {
	rm state/disks/ceph-affinities.csv
	watch_host "${OPTIONS[@]}"
	within 10 is_steered
	restart
	within 10 grep -q 'steer_clear.*left by an earlier run' agent.log
	same "$(affinities)" "1 1 1"
	[[ $(claims) != *"osd.$HOST"* ]] || fail "the claim is still there"
}

check_a_pause_and_a_lost_answer() {
	blkcast pause --run-dir run --for 1h
	touch "$WORK/signs/mute"
	restart "${OPTIONS[@]}" --steer-ceph-limit 2
	within 10 disk_is '.not_steered[0].reason == "steering is paused"'
	blkcast resume --run-dir run
	within 20 is_steered
	grep -q 'cannot move reads off it: .ceph osd primary-affinity' agent.log
	same "$(affinities)" "${WANTED[*]}"
}

check_an_override() {
	ceph osd primary-affinity "osd.$HOST" 1
	within 10 grep -q 'steer_clear.*cleared by someone else' agent.log
	restart "${OPTIONS[@]}" --steer-ceph-limit 2
	within 10 disk_is '.lasting_slow and .not_steered[0].reason == "someone else undid the last change"'
	same "$(affinities)" "1 1 1"
	[[ $(claims) != *"osd.$HOST"* ]] || fail "the claim is still there"
}

# Its disk recovers while it is down, and only then is it marked out.
check_an_osd_that_goes_down() {
	kill -USR2 "${DRIVES[HOST]}"
	within 10 disk_is '.condition == "healthy" and .not_steered == []'
	kill -USR1 "${DRIVES[HOST]}"
	within 20 is_steered
	same "$(ceph config-key get "blkcast/osd.$HOST" | jq -r .uuid)" "$(ceph osd dump --format json | jq -r ".osds[$HOST].uuid")"
	halt "${OSDS[HOST]}" || true
	ceph osd down "$HOST"
	kill -USR2 "${DRIVES[HOST]}"
	within 10 disk_is '.condition == "healthy"'
	ceph osd out "$HOST"
	within 10 grep -q 'steer_clear.*it is out' agent.log
	same "$(affinities)" "1 1 1"
}

check_the_rights() {
	exits 13 EACCES ceph --id blkcast osd out 0
	exits 13 EACCES ceph --id blkcast config-key dump
	exits 13 EACCES ceph --id blkcast auth ls
	stop_agent
	chmod 0 "$CEPH_DIR/ceph.client.blkcast.keyring"
	watch_host "${OPTIONS[@]}"
	within 10 has_problem 'ceph osd dump.*error connecting'
	stop_agent
}

has_problem() {
	status && holds ".steer_problem | test(\"$1\")" status.json
}

# One cluster serves all of these, as starting it is most of the cost.
test_hosts_share_a_limit_and_yield_to_the_operator() {
	needs_ceph
	measures_latency
	takes_long
	DISKS=() DRIVES=() OSDS=() AGENTS=()
	start_cluster
	wrap_ceph
	check_labels
	check_the_limit_in_a_race
	check_a_hung_monitor
	check_undoing
	check_a_pause_and_a_lost_answer
	check_an_override
	check_an_osd_that_goes_down
	check_the_rights
}

run_tests "$@"
