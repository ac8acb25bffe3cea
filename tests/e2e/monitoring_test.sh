#!/bin/bash
# /metrics, the alert rules, top and doctor.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

# hard_disk NAME SERIAL PENDING_SECTORS
hard_disk() {
	printf '%s\n' date,serial_number,model,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw \
		"2026-01-01,$2,ST4,0,0,0,0" "2026-01-02,$2,ST4,0,$(($3 / 8)),$3,$3" | replay "$1"
}

# metric_is PATTERN VALUE: in the last scrape.
metric_is() {
	same "$(grep -E "^blkcast_$1" metrics | sed 's/.* //' | xargs)" "$2"
}

test_the_metrics_are_sound_exact_and_safe_from_odd_names() {
	needs_root
	also_under_tsan
	needs_prometheus
	local port file=$PWD/$'a"b\\c.img'
	port=$(free_port)
	truncate -s 16M "$file"
	defer detach_loops "$file"
	DISK=$(losetup --find --show "$file")
	settle
	hard_disk sda 'x"} 1\y' 64
	hard_disk sdb twin 0
	hard_disk sdc twin 0
	PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 1s --listen "127.0.0.1:$port" --rule-only
	load --number_ios=700
	load --number_ios=300 --rw=randwrite
	within 5 disk_is '.completed == 1000'
	within 5 drive_is /dev/sda .alarm
	drive_is /dev/sda '(100 * .risk - (.reasons[] | capture("(?<n>[0-9]+[.][0-9])% chance").n | tonumber) | fabs) < 0.06'
	scrape "$port" >metrics
	promtool check metrics <./metrics
	same "$(grep -v '^#' metrics | sed 's/ [^ ]*$//' | sort | uniq -d)" ""
	metric_is disk_ios_total 1000
	same $(($(grep -E '^blkcast_disk_latency.*le="\+Inf"|^blkcast_disk_untimed' metrics | sed 's/.* //' | paste -sd+))) 1000
	metric_is 'drive_health.*x\\"\} 1.*warning' 1
	metric_is 'drive_smart_value.*smart_197_raw' "64 0 0"
	metric_is smart_blind 0
	grep -q '^blkcast_disk_info{disk="loop:.*a\\"b\\\\c.img",name="loop' metrics
	metric_is 'disk_(slower_than_peers|unresponsive_seconds|condition.*"sick")' "0 0 0"

	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" 'don"nées'
	within 5 disk_is '.mounts != []'
	scrape "$port" >metrics
	promtool check metrics <./metrics
	grep -qF "mounts=\"$PWD/don\\\"nées\"" metrics

	same "$(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "http://127.0.0.1:$port/other")" 404
	exits 1 "Address already in use; give --listen" blkcast run "$DISK" --state-dir s2 --run-dir r2 --listen "127.0.0.1:$port"
	exits 2 "expected HOST:PORT" blkcast run --listen 9564
	stop_agent
}

test_by_default_it_listens_on_loopback_only() {
	needs_root
	make_loop 16M
	# shellcheck disable=SC2016 # the inner shell expands it
	start unshare --net sh -c 'busybox ip link set lo up && exec "$@"' sh \
		blkcast run "$DISK" --state-dir state --run-dir run --smart off 2>agent.log
	AGENT=$STARTED
	within 20 status
	same "$(awk '$4 == "0A" { print $2 }' "/proc/$AGENT/net/tcp" "/proc/$AGENT/net/tcp6")" 0100007F:255C
	stop_agent
}

test_scrapers_that_hang_hold_up_nothing() {
	needs_root
	local port hung
	port=$(free_port)
	make_loop 16M
	start_agent "$DISK" --listen "127.0.0.1:$port"
	for request in '' 'GET /metr' $'GET /metrics HTTP/1.1\r\n\r\n'; do
		for _ in {1..20}; do
			exec {hung}<>"/dev/tcp/127.0.0.1/$port"
			printf %s "$request" >&$hung
		done
	done
	load --number_ios=50
	within 3 disk_is '.completed == 50'
	scrape "$port" >metrics
	metric_is disk_ios_total 50
	stop_agent
}

test_the_alert_rules_fire_when_they_should() {
	plain_build_only
	needs_prometheus
	promtool check rules "$ROOT/packaging/alerts.yml"
	promtool test rules "$ROOT/tests/e2e/alerts_test.yml"
}

answers() {
	[[ $(promtool query instant --format=json "http://127.0.0.1:$1" "$2" | jq -r "$3" | xargs) == "$4" ]]
}

test_prometheus_scrapes_two_agents_and_names_the_riskiest_disks() {
	needs_root
	plain_build_only
	needs_prometheus
	local host pending=8 targets='' port agent_port name
	for host in east west; do
		mkdir $host
		cd $host
		make_loop 16M
		agent_port=$(free_port) targets+="\"127.0.0.1:$agent_port\","
		hard_disk sda $host-well 0
		hard_disk sdb $host-sick $pending
		PATH=$PWD/bin:$PATH start_agent "$DISK" --smart 1s --listen "127.0.0.1:$agent_port"
		cd ..
		pending=400
	done
	cat >prometheus.yml <<-EOF
		global: {scrape_interval: 1s, evaluation_interval: 1s}
		rule_files: ["$ROOT/packaging/alerts.yml"]
		scrape_configs: [{job_name: blkcast, static_configs: [{targets: [$targets]}]}]
	EOF
	port=$(free_port)
	start prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address="127.0.0.1:$port" 2>prometheus.log
	within 40 answers "$port" 'sort_desc(topk(2, blkcast_drive_failure_risk_ratio))' '.[].metric.drive' "ST4 west-sick ST4 east-sick"
	within 10 answers "$port" 'count(ALERTS{alertname="BlkcastDriveWarning"})' '.[].value[1]' 2
	# Every metric that a rule reads is one that the agents declare.
	scrape "$agent_port" >metrics
	grep -oE '\bblkcast_(disk|drive|smart)_[a-z_]+' "$ROOT/packaging/alerts.yml" | sort -u | while read -r name; do
		grep -Eq "^(# TYPE )?${name}[ {]" metrics || fail "no agent gives $name"
	done
}

terminal() {
	tmux -S "$WORK/tmux" -u "$@"
}

screen_shows() {
	terminal capture-pane -p >screen && grep -Eq -- "$1" screen
}

test_top_fits_80_by_24_follows_a_resize_and_needs_no_root_or_colour() {
	needs_root
	local idle
	make_loop 16M
	idle=$DISK
	make_emulated_ssd --gc-every 1M
	start_agent "$DISK" "$idle" --group nogroup --rule-only
	cp "$ROOT/$BUILD/blkcast" "$(command -v fio)" .
	chmod 755 .
	mv fio $'hog\e[31m'
	exits 1 "top needs a terminal" blkcast top --run-dir run
	EMULATED_SSD=$DISK LOAD_SECONDS=300 start ./$'hog\e[31m' --thread "$ROOT/bench/emussd/load.fio" --output=fio.log
	defer terminal kill-server
	terminal new-session -d -x 80 -y 24 \
		'NO_COLOR=1 LANG=C.UTF-8 setpriv --reuid=65534 --regid=65534 --clear-groups ./blkcast top --run-dir run; echo "ended with $?"; sleep 300'
	within 10 screen_shows "^.${DISK#/dev/} +[0-9.]+k? +[0-9.]+[kM]( +[0-9.]+[um]s){3} .*▁.* (fast|slow|stalled) +unknown$"
	screen_shows "^.${idle#/dev/} +0 +0( +-){4} +0 +fast +unknown$"
	screen_shows "^>${DISK#/dev/}" || terminal send-keys Down
	within 10 screen_shows '^a read now: [0-9.]+[um]s; lateness dodged [0-9]+%, by the rule [0-9]+%'
	within 5 screen_shows '^condition (healthy|at_limit): its (read|write)s take [0-9.]+[um]s, and usually'
	blkcast status --run-dir run | grep -E "^${DISK#/dev/} .* [0-9.]+[um]s( +[01]\.[0-9]{2}){2} (healthy|at_limit) +[0-9.]+$"
	within 10 screen_shows "^ hog\?\[31m +$STARTED +[0-9.]+k?( +[0-9.]+[kM]){2} +[0-9.]+k? +[0-9.]+[um]s "
	within 5 screen_shows '^ write +[0-9]+ +[0-9.]+[kM]( +[0-9.]+[um]s){4}$'
	cat screen
	terminal capture-pane -pe >escapes
	! grep -q $'\e\\[3[0-7]m' escapes || fail "it uses colour"

	terminal resize-window -x 20 -y 3
	within 5 screen_shows '^ DISK'
	terminal resize-window -x 140 -y 40
	within 5 screen_shows 'LATENCY {9,}VERDICT  FORECASTER +P/R % EXPECT DODGED % HEALTH'
	within 5 screen_shows "^.${DISK#/dev/} .* [0-9.]+[um]s +[0-9]+/[0-9]+ unknown$"
	stop_agent
	within 5 screen_shows 'out of date: no agent is running'
	terminal send-keys q
	within 5 screen_shows 'ended with 0'
}

test_doctor_says_what_is_missing_and_how_to_mend_it() {
	needs_root
	hard_disk sda well 0
	echo nonsense >drives/sdb
	PATH=$PWD/bin:$PATH blkcast doctor | tee out
	same "$(cut -c1-16 out | grep -v -e account -e container -e disks -e smartctl | xargs)" "ok kernel ok BTF ok privileges ok probes"
	grep -q '^ok .*/dev/sda: reports its health' out
	grep -q '^note .*/dev/sdb: .*not JSON' out
	cp "$ROOT/$BUILD/blkcast" .
	chmod 755 .
	doctor_fails "privileges .*run blkcast with sudo" setpriv --reuid=65534 ./blkcast
	# shellcheck disable=SC2016 # the inner shell expands them
	local hide=(unshare --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"')
	doctor_fails "BTF .*CONFIG_DEBUG_INFO_BTF" "${hide[@]}" /sys/kernel/btf blkcast
	doctor_fails "disks .*mount the host's /sys" "${hide[@]}" /sys/block blkcast
	setarch -R --uname-2.6 blkcast doctor | grep '^ok *kernel *2\.6.* every feature'
	doctor_fails "kernel .*lacks the field diskseq in struct gendisk.*upgrade" without_in_btf diskseq blkcast
	doctor_fails "kernel .*lacks the BPF helper ringbuf_output" without_in_btf BPF_FUNC_ringbuf_output blkcast
	doctor_fails "kernel .*lacks a tracepoint block_split" without_in_btf btf_trace_block_split blkcast
	doctor_fails "kernel .*block_rq_issue that passes a struct request" without_in_btf request blkcast
	exits 1 "lacks the field diskseq" without_in_btf diskseq blkcast record /dev/null -o trace.csv
	BLKCAST_HOST_ROOT=$PWD unshare --pid --fork --mount-proc blkcast doctor >out
	grep -q '^note *container .*hostPID' out
	grep -q '^note *container .*nothing is mounted' out
	"${hide[@]}" /usr/sbin env PATH= "$PWD/blkcast" doctor | grep '^note .*install smartmontools'
}

# without_in_btf NAME COMMAND...: for that command, the kernel's types spell the name otherwise.
without_in_btf() {
	LC_ALL=C sed -z "s/^$1\$/X${1:1}/" /sys/kernel/btf/vmlinux >types
	unshare --mount sh -c 'mount --bind types /sys/kernel/btf/vmlinux && exec "$@"' - "${@:2}"
}

doctor_fails() {
	exits 1 "" "${@:2}" doctor
	grep -q "^FAIL  $1" out || fail "$(<out)"
}

run_tests "$@"
