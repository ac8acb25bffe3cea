#!/bin/bash
# The Grafana dashboard's queries, against real Prometheus.
# shellcheck disable=SC2016 # the dollars are jq's and Grafana's
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

DASHBOARD=$ROOT/packaging/grafana-dashboard.json
HOSTILE='x"} or up{a=`\y'

# api PATH NAME=VALUE
api() {
	curl --silent --noproxy '*' --get "http://127.0.0.1:$PORT/api/v1/$1" --data-urlencode "$2" \
		--data "start=$BEGAN&end=$EPOCHREALTIME&step=1"
}

# As Grafana fills it in, on one line.
filled_in() {
	local query=${1//$'\n'/ }
	query=${query//\$host/$HOST} query=${query//\$disk/${DISK#/dev/}}
	query=${query//\$__rate_interval/10s} query=${query//\$__interval/5s}
	echo "${query//\$__range/10m}"
}

query_of() {
	jq -r --arg title "$1" 'first(.panels[] | select(.title == $title)).targets[0].expr' "$DASHBOARD"
}

# panel_is TITLE FILTER: for the rows of its first query, now.
panel_is() {
	api query "query=$(filled_in "$(query_of "$1")")" |
		holds --arg disk "${DISK#/dev/}" --arg odd "$HOSTILE" "[.data.result[] | .metric + {value: .value[1] | tonumber}] | $2"
}

variable_is() {
	local query
	query=$(jq -r --arg name "$1" '.templating.list[] | select(.name == $name).query' "$DASHBOARD")
	[[ $(filled_in "$query") =~ ^label_values\((.+),\ ([a-z]+)\)$ ]]
	same "$(api "label/${BASH_REMATCH[2]}/values" "match[]=${BASH_REMATCH[1]}" | jq -r '.data[]' | sort | xargs)" "$2"
}

# A NaN is drawn as nothing.
every_query_has_data() {
	local path query
	jq -r '.panels[].targets[]? | "\(if .instant then "query" else "query_range" end) \(.expr | gsub("\n"; " "))"' "$DASHBOARD" >queries
	while read -r path query; do
		api "$path" "query=$(filled_in "$query")" | holds '[.data.result[] | .value // .values[] | .[1]] | any(. != "NaN")' ||
			fail "no data: $query"
	done <queries
	(($(wc -l <queries) > 30))
}

# A wrong name in one branch of an `or` would otherwise go unseen. There is no OSD here to match.
every_selector_matches() {
	local selector
	scrape "${HOST#*:}" | grep '^# TYPE blkcast_disk_osd_info '
	grep -oE '\b(blkcast_[a-z_]+|up)\b(\{[^}]*\})?' queries | sort -u | grep -v ^blkcast_disk_osd_info | while read -r selector; do
		api series "match[]=$(filled_in "$selector")" | holds '.data | length > 0' || fail "no agent gives $selector"
	done
}

# No loop device is a drive, so the scrape says that DISK is the replayed one.
start_prometheus() {
	jq -n --arg host "$HOST" --arg disk "${DISK#/dev/}" --arg drive "ST4 $HOSTILE" '{
		global: {scrape_interval: "1s"},
		scrape_configs: [{job_name: "blkcast", static_configs: [{targets: [$host]}], metric_relabel_configs: [
			{source_labels: ["name"], regex: $disk, target_label: "drive", replacement: $drive}]}]}' >prometheus.yml
	PORT=$(free_port) BEGAN=$EPOCHSECONDS
	start prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address="127.0.0.1:$PORT" 2>prometheus.log
}

test_every_query_has_data_and_leads_from_the_fleet_to_the_disk_that_stalled() {
	needs_root
	plain_build_only
	takes_long
	needs_prometheus
	local gone file=$PWD/$HOSTILE.img
	truncate -s 16M "$file"
	gone=$(losetup --find --show "$file")
	defer losetup --detach "$gone"
	exec 9<"$gone"
	mkfifo control
	make_emulated_ssd --size 64M --gc-every 0 --latency 20ms --control control
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" "$HOSTILE"
	printf '%s\n' date,serial_number,model,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw \
		"2026-01-01,$HOSTILE,ST4,0,0,0,0" "2026-01-02,$HOSTILE,ST4,0,8,64,64" | replay sda
	sed -i 's/^{/{"temperature":{"current":31},/' drives/sda
	HOST=127.0.0.1:$(free_port)
	start_prometheus
	PATH=$PWD/bin:$PATH start_agent "$DISK" "$gone" --smart 1s --listen "$HOST" --rule-only --time-scale 5
	start fio --thread --direct=1 --ioengine=libaio --time_based --runtime=600 --output=fio.log \
		--name=reader --filename="$DISK" --rw=randread --iodepth=16
	echo flushed | dd of="$HOSTILE/file" conv=fsync status=none
	within 20 panel_is Slowness 'length == 1'
	echo flushed | dd of="$HOSTILE/file" conv=fsync status=none

	echo "freeze 3s" >control
	truncate -s 0 "$file"
	losetup --set-capacity "$gone"
	within 20 panel_is "Most time lost in stalls" 'map([.name, (.mounts | endswith($odd)), .value > 16]) == [[$disk, true, true]]'
	within 10 panel_is "Disks that need attention" "map(.name) | sort == ([\$disk, \"${gone#/dev/}\"] | sort)"
	panel_is "Drives that need attention" 'map(.serial) == [$odd]'
	panel_is "Drive health" 'map(.health) == ["warning"]'
	panel_is Temperature 'map(.value) == [31]'
	blkcast pause "$DISK" --for 1h --reason "$HOSTILE" --run-dir run
	within 5 panel_is "Disks paused" 'map(.value) == [1]'
	variable_is host "$HOST"
	variable_is disk "$(printf '%s\n' "${DISK#/dev/}" "${gone#/dev/}" | sort | xargs)"
	every_query_has_data
	every_selector_matches

	# The disk that has gone can still be chosen, and shows nothing of the other.
	DISK=$gone panel_is Identity 'map(.disk | endswith($odd + ".img")) == [true]'
	panel_is IOPS 'any(.op == "read" and .value > 0)'
	DISK=$gone panel_is IOPS 'all(.value == 0)'
	stop_agent
	within 5 panel_is "Agents down" 'map(.value) == [1]'
}

# reasons_are TITLE INFO (REASON SERIES)...: each series gives a row with its reason when it is bad, and
# none when it is good. Of two reasons against one subject, the earlier is shown.
reasons_are() {
	jq --arg title "$1" --arg info "$2" '.panels[] | select(.title == $title) |
		.targets[0].expr as $query |
		(.. | select(.id? == "mappings").value[0].options | with_entries({key: .value.text, value: .key})) as $codes |
		def bad: {series, values: (if .series | test("^up") then "0x3" elif .series | test("_total") then "0+1x3" else "1x3" end)};
		def good: {series, values: (if .series | test("^up") then "1x3" else "0x3" end)};
		def gives($reasons): {interval: "1m", input_series: ([{series: $info, values: "1x3"}] + .),
			promql_expr_test: [{expr: "sum(\($query))", eval_time: "3m", exp_samples: $reasons | map({value: $codes[.] | tonumber})}]};
		[$ARGS.positional | _nwise(2) | {reason: .[0], series: .[1]}] |
		map(select(.series | test("disk=\"d|drive="))) as $own |
		{tests: [(.[] | .reason as $reason | [bad] | gives([$reason])), (map(good) | gives([])),
			(range($own | length) as $i | $own[$i:] | map(bad) | gives([$own[$i].reason]))]}' "$DASHBOARD" --args "${@:3}" >cases.yml
	promtool test rules cases.yml
}

test_the_tables_give_each_reason_its_own_words() {
	plain_build_only
	needs_prometheus
	local disk='instance="h", disk="d"' drive='instance="h", drive="s"'
	reasons_are "Disks that need attention" "blkcast_disk_info{$disk, drive=\"s\", name=\"sda\"}" \
		vanished 'blkcast_disk_vanished{instance="h", disk="e", name="sdb"}' \
		"not answering" "blkcast_disk_unresponsive_seconds{$disk}" \
		sick "blkcast_disk_lasting_slow{$disk}" \
		"drive failing" "blkcast_drive_health{$drive, health=\"failing\"}" \
		"I/O errors" "blkcast_disk_io_errors_total{$disk}" \
		stalled "blkcast_disk_stalled{$disk}" \
		"was sick, unproven since" "blkcast_disk_condition{$disk, condition=\"unproven\"}" \
		"slower than its peers" "blkcast_disk_slower_than_peers{$disk}" \
		"drive warning" "blkcast_drive_health{$drive, health=\"warning\"}" \
		"losing events" "blkcast_disk_lost_events_total{$disk}" \
		"steering blocked" 'blkcast_steering_blocked{instance="h"}' \
		"reads moved away" "blkcast_disk_steered{$disk}" \
		paused "blkcast_disk_paused{$disk}" \
		"agent down" 'up{instance="h", job="blkcast"}'
	reasons_are "Drives that need attention" "blkcast_drive_info{$drive, serial=\"1\"}" \
		failing "blkcast_drive_health{$drive, health=\"failing\"}" \
		missing "blkcast_drive_missing{$drive}" \
		silent "blkcast_drive_poll_failed{$drive}" \
		warning "blkcast_drive_health{$drive, health=\"warning\"}" \
		"SMART cannot be followed" 'blkcast_smart_blind{instance="h"}'
}

test_a_disk_is_listed_with_each_of_its_osds_and_no_other() {
	plain_build_only
	needs_prometheus
	jq -n --arg query "count by (disk, mounts, ceph_daemon) ($(HOST=h DISK=sda filled_in "$(query_of Identity)"))" '{tests: [{
		interval: "1m",
		input_series: [
			"info{instance=`h`, disk=`d`, name=`sda`, mounts=`/m`}", "info{instance=`h`, disk=`e`, name=`sdb`}",
			"osd_info{instance=`h`, disk=`d`, ceph_daemon=`osd.1`}", "osd_info{instance=`h`, disk=`d`, ceph_daemon=`osd.2`}",
			"osd_info{instance=`h`, disk=`e`, ceph_daemon=`osd.3`}", "osd_info{instance=`i`, disk=`d`, ceph_daemon=`osd.4`}"
			| {series: "blkcast_disk_\(.)", values: "1"}],
		promql_expr_test: [{expr: $query, exp_samples: [1, 2 | {labels: "{disk=`d`, mounts=`/m`, ceph_daemon=`osd.\(.)`}", value: 1}]}]}]}' >cases.yml
	promtool test rules cases.yml
}

# Grafana does not escape a quote in a variable, so none may hold an identity, a serial number or a path.
test_only_hosts_and_kernel_names_enter_a_query_and_no_panels_overlap() {
	plain_build_only
	holds '[.templating.list[] | select(.type == "query").query | capture(", (?<l>[a-z]+)[)]$").l] == ["instance", "name"]' "$DASHBOARD"
	holds '.panels[].targets[]?.expr | gsub("instance=\"[$]host\"|name=\"[$]disk\"|[$]__(range|interval|rate_interval)"; "") | contains("$") | not' "$DASHBOARD"
	holds '.. | .url? // empty | [scan("[$]{__data[^}]*}")] | all(endswith(":percentencode}"))' "$DASHBOARD"
	holds '[.panels[].id] | length == (unique | length)' "$DASHBOARD"
	holds '[.panels[].gridPos | {x: range(.x; .x + .w), y: range(.y; .y + .h)}] | length == (unique | length) and all(.x < 24)' "$DASHBOARD"
}

run_tests "$@"
