#!/bin/bash
# Whose each I/O is, and how long it waited before the driver.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# The one sample whose name and labels match.
metric() {
	awk -v wanted="^blkcast_$1" '$0 ~ wanted { value = $NF; n++ } END { print n == 1 ? value : "none" }' metrics
}

scraped_is() {
	scrape "$PORT" >metrics && [[ $(metric "$1") == "$2" ]]
}

start_scraped_agent() {
	PORT=$(free_port)
	start_agent "$DISK" --rule-only --listen "127.0.0.1:$PORT"
}

test_with_few_tags_the_wait_accounts_for_what_the_application_feels() {
	needs_root
	make_emulated_ssd --latency 5ms --gc-every 0
	local queue=/sys/block/${DISK#/dev/}/queue felt
	set_scheduler none
	defer sh -c "echo $(<"$queue/nr_requests") >$queue/nr_requests"
	echo 4 >"$queue/nr_requests"
	start_scraped_agent
	load --thread --numjobs=32 --number_ios=25 --group_reporting --output-format=json
	felt=$(jq '.jobs[0].read.lat_ns.mean * 800 / 1e9' fio.log)
	within 3 disk_is '.completed == 800 and .recent.read.wait_ns > 2 * .recent.read.latency_ns'
	blkcast status --run-dir run | grep -E "^read +${DISK#/dev/} .*B +[0-9.]+m?s +[0-9.]+m?s$"
	scrape "$PORT" >metrics
	# shellcheck disable=SC2016 # the dollars are jq's
	holds -n --argjson felt "$felt" --argjson wait "$(metric 'disk_wait_seconds_sum.*"read"')" \
		--argjson latency "$(metric 'disk_latency_seconds_sum.*"read"')" \
		'$wait > 2 * $latency and $wait + $latency < $felt and $wait + $latency > 0.7 * $felt'
	stop_agent
}

test_a_process_and_a_unit_that_are_gone_keep_their_names() {
	needs_root
	also_under_tsan
	make_loop 64M
	make_cgroup
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0,nodiscard "$DISK"
	mount_at "$DISK" data
	cp /bin/dd $'=a,"b\e\xff'
	start_scraped_agent
	# The agent cannot look until they have gone.
	kill -STOP "$AGENT"
	in_cgroup once.service ./=a* if="$DISK" of=/dev/null bs=4k count=200 iflag=direct status=none
	in_cgroup trim.service fstrim data
	in_cgroup sync.service sync "$DISK"
	rmdir "$CGROUP"/*.service
	kill -CONT "$AGENT"
	within 3 disk_is '.users | any(.name == "=a,\"b??" and .pid > 0 and .kind == "process" and
		.unit == "once.service" and (.cgroup | endswith(".slice/once.service")) and .read_bytes > 0) and
		any(.name == "fstrim" and .unit == "trim.service" and .discard_bytes > 0) and
		any(.name == "sync" and .flushes > 0)'
	disk_is '.bytes.discard > 40e6'
	scraped_is 'cgroup_ios_total.*"once.service",op="read"' 200
	scraped_is 'cgroup_ios_total.*"sync.service",op="flush"' 1
	scraped_is 'cgroup_bytes_total.*"trim.service",op="discard"' "$(jq '.devices[0].bytes.discard' status.json)"
	(($(metric disk_discard_latency_seconds_count) > 0 && $(metric disk_flush_latency_seconds_count) > 0))
	stop_agent
}

test_a_light_process_is_counted_exactly_beside_one_at_full_speed() {
	needs_root
	plain_build_only
	make_loop 256M
	make_cgroup
	local queue=/sys/block/${DISK#/dev/}/queue scheduler rounds=0
	echo 2 >"$queue/nomerges"
	defer sh -c "echo 0 >$queue/nomerges"
	start_scraped_agent
	for scheduler in none mq-deadline; do
		set_scheduler $scheduler
		rounds=$((rounds + 1))
		start in_cgroup heavy.service load --ioengine=libaio --iodepth=64 --numjobs=2 --number_ios=100000
		in_cgroup light.service load --number_ios=100 --thinktime=5ms --output=light.log
		wait "$STARTED"
		within 3 scraped_is 'cgroup_ios_total.*"heavy.service",op="read"' $((rounds * 200000))
		within 3 scraped_is 'cgroup_ios_total.*"light.service",op="read"' $((rounds * 100))
	done
	stop_agent
}

test_threads_and_the_pieces_of_a_split_are_their_process() {
	needs_root
	make_loop 64M
	set_scheduler mq-deadline
	local queue=/sys/block/${DISK#/dev/}/queue
	defer sh -c "echo $(<"$queue/max_sectors_kb") >$queue/max_sectors_kb"
	echo 16 >"$queue/max_sectors_kb"
	blkcast record "$DISK" -o trace.csv -- python3 -c 'import mmap, os, sys, threading
disk = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT)
def work(number):
    with open("/proc/thread-self/comm", "w") as name:
        name.write(f"worker-{number}")
    os.preadv(disk, [mmap.mmap(-1, 1 << 20)], number << 21)
for number in range(8):
    threading.Thread(target=work, args=[number]).start()' "$DISK"
	same "$(owners_in trace.csv R)" "512 process python3"
	same "$(tail -n +2 trace.csv | cut -d, -f5 | sort -u | wc -l) $(tail -n +2 trace.csv | cut -d, -f10 | sort -u | wc -l)" "8 1"
	# Each piece has waited since its bio was submitted.
	same "$(awk -F, 'NR > 1 && $9 == 0' trace.csv | wc -l)" 0
	(($(sed -n '2s/.*,\([0-9]*\)\.[0-9]*,[01]$/\1/p' trace.csv) > $(date +%s) - 600))
}

test_an_owner_keeps_its_number_through_a_storm_of_names_and_cgroups() {
	needs_root
	plain_build_only
	make_loop 16M
	make_cgroup
	blkcast record "$DISK" -o trace.csv -- python3 -c 'import mmap, os, pathlib, sys, time
disk, top, page = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT), pathlib.Path(sys.argv[2]), mmap.mmap(-1, 4096)
def read_as(name):
    pathlib.Path("/proc/self/comm").write_text(name)
    os.preadv(disk, [page], 0)
def read_in(cgroup, name):
    (top / cgroup).mkdir(parents=True)
    (top / cgroup / "cgroup.procs").write_text("0")
    read_as(name)
    (top / "cgroup.procs").write_text("0")
    (top / cgroup).rmdir()
read_in("timer.service", "first")
for number in range(1000):
    read_in(f"run-{number}.scope", "job")
read_in("timer.service", "first")
for number in range(6000):
    read_as(f"name-{number}")
    if number % 100 == 0:
        read_as("steady")
        time.sleep(0.01)
read_in("a" * 100 + "/" + "b" * 100 + "/" + "c" * 100 + "/last.service", "last")' "$DISK" "$CGROUP"
	owners_in trace.csv R >owners
	same "$(grep -E ' (first|steady)' owners | xargs)" "2 process first timer.service 60 process steady"
	same "$(grep -c '^1 process job run-' owners)" 1000
	(($(grep -c '^1 process name-' owners) > 5000))
	grep -Eq ',last,[0-9]+,process,\.\.\./b{100}/c{100}/last.service,' trace.csv
}

run_tests "$@"
