#!/bin/bash
# Finding the disk that is slower than its peers: in files, from Prometheus, and live.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

BEGAN=1700000100
HEADER=time,host,disk,bytes_per_s,latency_ns

# history_of HOST SLOW_DISK [INTERVAL_S [OFFSET_S]]: four hours of six disks, with no header.
# That one is 1.5 times slower after the first hour.
history_of() {
	awk -v host="$1" -v slow="$2" -v interval="${3:-60}" -v began=$((BEGAN + ${4:-0})) 'BEGIN {
		srand(1)
		for (t = interval; t <= 4 * 3600; t += interval)
			for (d = 0; d < 6; d++)
				printf "%d,%s,d%d,%d,%d\n", began + t, host, d, 2e7 * (0.95 + rand() / 10),
					1e5 * (0.95 + rand() / 10) * (d == slow && t > 3600 ? 1.5 : 1)
	}'
}

flagged() {
	blkcast peers "$@" | tail -n +2 | cut -d, -f1,2 | xargs
}

test_rows_may_be_in_any_order_file_and_spelling() {
	{ echo $HEADER && history_of east 2 && history_of west none && history_of north 5 300; } >all.csv
	blkcast peers all.csv >expected 2>log
	same "$(cut -d, -f1-3 expected | xargs)" "host,disk,time east,d2,$((BEGAN + 9000)) north,d5,$((BEGAN + 9000))"
	same "$(awk -F, 'NR > 1 && $4 > 1.3 && $4 < 1.55' expected | wc -l)" 2
	same "$(<log)" "blkcast: flagged 2 of the 18 disks that could be judged"

	tail -n +2 all.csv | shuf --random-source=all.csv | split -n r/3 - part-
	sed -i "1i $HEADER" part-a?
	gzip part-aa
	xz part-ab
	blkcast peers part-* | cmp - expected
	blkcast peers all.csv part-ac | cmp - expected
	cat all.csv all.csv | blkcast peers /dev/stdin | cmp - expected
	sed '2,$s/,/000,/' all.csv | blkcast peers /dev/stdin | cmp - expected
	jq -Rr 'sub("^(?<s>[0-9]+)"; .s | tonumber | todate)' all.csv | blkcast peers /dev/stdin | cmp - expected
	jq -Rr 'sub("^(?<s>[0-9]+)"; .s | tonumber + 7200 | strftime("%F %T.000+02:00"))' all.csv | blkcast peers /dev/stdin | cmp - expected
	awk -F, '{ print $5 ";" $3 ";" $2 ";" $1 ";" $4 "\r" }' all.csv | blkcast peers /dev/stdin | cmp - expected
}

test_a_finding_rests_only_on_the_rows_up_to_its_time() {
	local offset time cut
	for offset in 0 7; do
		{ echo $HEADER && history_of east 2 60 $offset; } >all.csv
		blkcast peers all.csv >expected
		time=$(tail -n 1 expected | cut -d, -f3)
		for cut in -300 -60 -1 0 1 60 300; do
			awk -F, -v last=$((time + cut)) 'NR == 1 || $1 <= last' all.csv >cut.csv
			same "$(blkcast peers cut.csv)" "$(head -n $((cut < 0 ? 1 : 2)) expected)"
		done
		awk -F, -v OFS=, -v last="$time" 'NR > 1 && $1 > last && $3 == "d2" { $5 = 1 } 1' all.csv >changed.csv
		blkcast peers changed.csv | cmp - expected
	done
}

test_missing_figures_and_gaps_are_passed_over() {
	{ echo $HEADER && history_of east 2 15; } | awk -F, -v OFS=, -v noon=$((BEGAN + 7200)) '
		NR > 1 && $1 > noon { $1 += 86400 }
		NR % 11 == 2 { $4 = 0; $5 = "NaN" }
		NR % 13 == 2 { $5 = "+Inf" }
		NR % 17 == 2 { $4 = $5 = "" }
		NR % 19 != 2' >gaps.csv
	same "$(blkcast peers gaps.csv | tail -n +2 | cut -d, -f1-3)" "east,d2,$((BEGAN + 86400 + 9000))"
}

test_it_says_which_disks_it_could_not_judge() {
	{
		echo $HEADER,model
		history_of cloud 2 | sed 's/$/,Amazon Elastic Block Store/'
		history_of mixed 2 | sed '/,d2,/s/$/,hdd/; /,d2,/!s/$/,ssd/'
		history_of brief 2 | sed -n '1,120s/$/,ssd/p'
	} >all.csv
	prints_nothing flagged all.csv 2>log
	grep -q 'flagged 0 of the 5 disks' log
	grep -q 'not judged: 6 whose model is a cloud' log
	grep -q 'not judged: 1 that never had' log
	grep -q 'not judged: 6 that could be compared with peers for under 90 minutes' log

	{ echo $HEADER && history_of east 2 | sed 's/[0-9]*$//'; } >untimed.csv
	exits 0 "0 of the 1440 rows have both bytes_per_s and latency_ns, and their times span 14340 seconds" blkcast peers untimed.csv
}

test_bad_rows_are_refused_and_odd_names_stay_text() {
	local row words
	while IFS='|' read -r row words; do
		printf '%s\n' $HEADER 1,a,b,1,1 "$row" >bad.csv
		exits 1 "bad.csv:3: $words" blkcast peers bad.csv
		prints_nothing cat out
	done <<-EOF
		01/02/2024 10:00,a,b,1,1|time is "01/02/2024 10:00"
		1.65815E+09,a,b,1,1|time is "1.65815E+09", which has lost digits
		1700000000000000000,a,b,1,1|time is
		2,,b,1,1|host is empty
		2,a,$(printf %0256d 0),1,1|disk is over the limit of 255 bytes
		2,a,b,-1,1|bytes_per_s is "-1"
		2,a,b,1,3ms|latency_ns is "3ms"
		2,a,b,1|the row ends before its latency_ns
	EOF
	echo $HEADER >empty.csv
	exits 1 "no rows" blkcast peers empty.csv
	echo time,host,disk,bytes_per_s >short.csv
	exits 1 "no column named latency_ns" blkcast peers short.csv
	exits 2 "a FILE" blkcast peers

	{ echo $HEADER && history_of '"=a,""b"""' 2; } >odd.csv
	blkcast peers odd.csv | grep -F "\"'=a,\"\"b\"\"\",d2,"
}

test_the_real_slow_drives_are_found_and_the_benchmark_agrees() {
	takes_long
	plain_build_only
	local data=$SHARED/data/failslow/perseus
	[[ -e $data.csv.xz ]] || skip "needs the fail-slow drives; see BLKCAST_SHARED in docs/testing.md"
	blkcast peers "$data.csv.xz" | tail -n +2 | cut -d, -f1,2 | sort >flagged
	sed -n 's/,1$//p' "$data-labels.csv" | sort >slow
	local found false
	found=$(comm -12 flagged slow | wc -l) false=$(comm -23 flagged slow | wc -l)
	((found >= 27 && false <= 1)) || fail "found $found, with $false false"
	bench-peers "$data.csv.xz" "$data-labels.csv" | tail -n 1 >bench.json
	holds ".slow == 29, .defaults.found == $found, .defaults.false == $false" bench.json
	holds '.cross_validated | .found >= 27, (.false | numbers) <= 1' bench.json
	holds '(.defaults.median_hours | numbers) < .median_cross_validated.median_hours' bench.json
}

# Four hours of node_exporter's counters, for the disks on standard input. Each line has a host,
# a device, a model, the latency in us, and the share of reads. Every counter restarts halfway.
exporter_history() {
	awk -v began=$BEGAN '
		{ host[NR] = $1; device[NR] = $2; model[NR] = $3; latency[NR] = $4 / 1e6; reads[NR] = 1000 * $5 }
		function series(name, d, device_name, labels, rate,    t) {
			for (t = 0; t <= 4 * 3600; t += 60)
				printf "%s{instance=\"%s\",device=\"%s\"%s} %.3f %d\n", name, host[d], device_name, labels,
					labels ? 1 : rate * (t % 7260), began + t
		}
		END {
			for (d = 1; d <= NR; d++) {
				writes = latency[d] ? 1000 - reads[d] : 0
				series("node_disk_reads_completed_total", d, device[d], "", reads[d])
				series("node_disk_writes_completed_total", d, device[d], "", writes)
				series("node_disk_read_bytes_total", d, device[d], "", 8192 * reads[d])
				series("node_disk_written_bytes_total", d, device[d], "", 8192 * writes)
				series("node_disk_read_time_seconds_total", d, device[d], "", latency[d] * reads[d])
				series("node_disk_write_time_seconds_total", d, device[d], "", latency[d] * writes)
				labels = model[d] == "-" ? ",major=\"8\"" : ",model=\"" model[d] "\",serial=\"S" d "\""
				if (device[d] ~ /^nvme/)
					series("node_nvme_info", d, substr(device[d], 1, 5), labels)
				else
					series("node_disk_info", d, device[d], labels)
			}
			print "# EOF"
		}'
}

export_history() {
	no_proxy='*' "$ROOT/packaging/prometheus_history.py" "http://127.0.0.1:$PORT" "$@"
}

# Sets PORT.
start_prometheus() {
	PORT=$(free_port)
	start prometheus --config.file=prometheus.yml --storage.tsdb.path=data --storage.tsdb.retention.time=100y \
		--web.listen-address="127.0.0.1:$PORT" 2>prometheus.log
	within 10 curl --silent --fail --noproxy '*' "http://127.0.0.1:$PORT/-/ready"
}

test_history_from_prometheus_compares_only_like_disks() {
	plain_build_only
	needs_prometheus
	exporter_history >history.txt <<-EOF
		east sda Boot_SSD 900 0.5
		east sdb HDD 8000 0.5
		east sdc HDD 8100 0.5
		east sdd HDD 12000 0.5
		east sde HDD 0 0
		east sdf HDD 20000 0
		east nvme0n1 Flash 100 0.5
		east nvme1n1 Flash 140 0.5
		east nvme2n1 Flash 101 0.5
		east nvme3n1 Flash 102 0.5
		east md0 Flash 500 0.5
		east dm-0 Flash 500 0.5
		cloud sda PersistentDisk 500 0.5
		cloud sdb PersistentDisk 500 0.5
		cloud sdc PersistentDisk 5000 0.5
		old sda - 500 0.5
		old sdb - 100 0.5
		old sdc - 100 0.5
		old sdd - 200 0.5
	EOF
	promtool tsdb create-blocks-from openmetrics history.txt data >/dev/null
	: >prometheus.yml
	start_prometheus
	local end=(--end $((BEGAN + 4 * 3600)) --hours 5)
	export_history "${end[@]}" >fleet.csv 2>log
	grep -q 'left out 4 disks' log
	grep -qx "$((BEGAN + 600)),east,sdd:S4,8192000,12000000,HDD,1000.00,0.500" fleet.csv
	same "$(grep -c ,east,sdd: fleet.csv)" 240
	same "$(grep -Ec ',(md0|dm-0)' fleet.csv)" 0
	same "$(blkcast peers fleet.csv | tail -n +2 | cut -d, -f1,2,4 | xargs)" "east,nvme1n1:S8,1.39 east,sdd:S4,1.49"
	same "$(export_history "${end[@]}" --step 300 --alike --select 'instance="old",device!="sda"' | flagged /dev/stdin)" old,sdd

	exits 1 "found no disk figures" export_history --hours 1
	exits 1 "parse error" export_history "${end[@]}" --select 'job='
	exits 1 "no label named node" export_history "${end[@]}" --host-label node
	halt "$STARTED"
	exits 1 "Connection refused" export_history
}

exported_row_is() {
	export_history --hours 0.01 --step 15 --window 5 | tail -n 1 | grep -E "$1"
}

# Each second adds 300 reads of 2 ms and 100 writes of 6 ms, all of 4 KiB.
count_io() {
	local n
	for ((n = 0; ; n++)); do
		echo "8 16 sdb $((300 * n)) 0 $((2400 * n)) $((600 * n)) $((100 * n)) 0 $((800 * n)) $((600 * n)) 0 0 0" >proc/new
		mv proc/new proc/diskstats
		sleep 1
	done
}

test_the_real_node_exporter_gives_what_the_script_asks_for() {
	plain_build_only
	takes_long
	needs_prometheus
	needs_unpacked prometheus-node-exporter
	mkdir -p proc sys/block udev
	printf 'E:%s\n' ID_MODEL=ST4000 ID_SERIAL_SHORT=Z30 >udev/b8:16
	start count_io
	local exporter
	exporter=127.0.0.1:$(free_port)
	start prometheus-node-exporter --web.listen-address="$exporter" --collector.disable-defaults --collector.diskstats \
		--path.procfs=proc --path.sysfs=sys --path.udev.data=udev 2>exporter.log
	echo "scrape_configs: [{job_name: node, scrape_interval: 1s, static_configs: [{targets: [\"$exporter\"]}]}]" >prometheus.yml
	start_prometheus
	within 60 exported_row_is ",$exporter,sdb:Z30,[1-9][0-9]+,3000000,ST4000,[0-9.]+,0.750$"
}

# with_models DEVICE=MODEL... -- COMMAND...: a loop device has no model, so this runs the command
# in a mount namespace where its folder in sysfs is overlaid with one that has.
with_models() {
	# shellcheck disable=SC2016 # for the inner shell
	exec unshare --mount bash -ec '
		while true; do
			[[ $1 != -- ]] || exec "${@:2}"
			name=${1%%=*} && name=${name#/dev/}
			folder=/sys/devices/virtual/block/$name
			mkdir -p "sysfs/$name"
			mount --bind "$folder" "sysfs/$name"
			mount -t tmpfs none "$folder"
			mkdir "$folder/device" "$folder/.real"
			mount --bind "sysfs/$name" "$folder/.real"
			ln -s "$folder/.real"/* "$folder"
			echo "${1#*=}" >"$folder/device/model"
			shift
		done' bash "$@"
}

# add_drive MODEL LATENCY: an emulated drive under steady reads, which SIGUSR1 brings to 4 ms.
add_drive() {
	make_emulated_ssd --size 16M --gc-every 0 --latency "$2" --sick-latency 4ms
	SERVER=$STARTED
	DRIVES+=("$DISK") MODELS+=("$DISK=$1") JOBS+=(--name="$DISK" --filename="$DISK")
}

# An hour passes in 18 s.
watch_drives() {
	start with_models "${MODELS[@]}" -- blkcast run --state-dir state --run-dir run --smart off --listen off \
		--rule-only --time-scale 200 "${DRIVES[@]}" 2>>agent.log
	AGENT=$STARTED
	within 20 agent_answers_or_is_gone
}

peer_events_are() {
	[[ $(blkcast events --run-dir run --once |
		jq -r 'select(.event | test("peers")) | .name, .event, .reason // .resumed' | xargs) == "$*" ]]
}

evidence_is_over() {
	python3 - "$1" state/disks/*"_$SSD_SEED"-*-peers.safetensors <<-'EOF'
		import json, struct, sys
		data = open(sys.argv[2], "rb").read()
		end = 8 + struct.unpack_from("<Q", data)[0]
		at = json.loads(data[8:end])["evidence"]["data_offsets"][0]
		sys.exit(struct.unpack_from("<f", data, end + at)[0] <= float(sys.argv[1]))
	EOF
}

test_the_agent_flags_a_slow_drive_across_restarts_and_clears_it() {
	needs_root
	takes_long
	measures_latency
	also_under_tsan
	local DRIVES=() MODELS=() JOBS=() latency
	for latency in 4ms 4ms 7ms; do
		add_drive 'MSFT NVMe Accelerator v1.0' $latency
	done
	add_drive Other 7ms
	for latency in 4ms 4ms 4ms 7ms; do
		add_drive 'Amazon EC2 NVMe Instance Storage' $latency
	done
	local name=${DISK#/dev/}
	start fio --thread --direct=1 --rw=randread --time_based --runtime=900 --rate_iops=80 --output=fio.log "${JOBS[@]}"
	local load=$STARTED

	watch_drives
	disk_is '.slower_than_peers == false and has("peer_ratio")'
	# While it is paused, the others are compared and it is not.
	blkcast pause "$DISK" --for 1h --run-dir run
	DISK=${DRIVES[4]} within 10 disk_is '.peer_ratio | numbers'
	sleep 2
	disk_is '.peer_ratio == null'
	blkcast resume --run-dir run
	within 30 evidence_is_over 0.3
	stop_agent
	watch_drives
	disk_is '(.peer_ratio | numbers) > 1.2'
	within 30 disk_is .slower_than_peers
	disk_is '.lasting_slow == false and .peer_ratio > 1.3 and .peer_ratio < 2'
	same "$(jq -r '.devices[] | select(.slower_than_peers) | .name' status.json)" "$name"
	same "$(jq -r '.devices[] | select(.peer_ratio) | "/dev/" + .name' status.json | sort)" "$(printf '%s\n' "${DRIVES[@]:4}" | sort)"
	peer_events_are "$name" slower_than_peers_start false
	blkcast status --run-dir run | grep "^$name has been 1\..* times slower than its peers"

	within 5 evidence_is_over 0.9
	kill -KILL "$AGENT"
	wait "$AGENT" || true
	local record
	record=$(echo state/disks/*"_$SSD_SEED"-*-peers.safetensors)
	cp -p "$record" flagged
	watch_drives
	disk_is .slower_than_peers
	kill -USR1 "$SERVER"
	within 60 disk_is '.slower_than_peers == false'
	peer_events_are "$name" slower_than_peers_start true "$name" slower_than_peers_end recovered
	stop_agent

	# Reading a pipe hangs, as on a stalled disk, and then gives a damaged record.
	rm "$record"
	mkfifo -m 666 "$record"
	watch_drives
	within 10 disk_is '.peer_ratio | numbers'
	if grep 'cannot use the stored' agent.log; then fail "the load did not hang"; fi
	echo damaged >"$record"
	within 5 grep -q "$name: cannot use the stored .*peers" agent.log
	stop_agent

	cp -p flagged "$record"
	watch_drives
	within 5 peer_events_are "$name" slower_than_peers_start true
	blkcast accept "$DISK" --run-dir run
	within 5 peer_events_are "$name" slower_than_peers_start true "$name" slower_than_peers_end accepted
	sleep 2
	disk_is '.accepted and .peer_ratio == null'
	blkcast accept "$DISK" --keep-peers --run-dir run
	within 10 disk_is '.peer_ratio | numbers'
	stop_agent

	cp -p flagged "$record"
	halt "$load" || true
	watch_drives
	within 5 peer_events_are "$name" slower_than_peers_start true
	halt "$SERVER"
	within 10 peer_events_are "$name" slower_than_peers_start true "$name" slower_than_peers_end the disk has gone
	stop_agent
}

run_tests "$@"
