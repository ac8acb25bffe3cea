# shellcheck shell=bash
# bench/run ceph
# shellcheck source=tests/support/ceph.sh
source "$ROOT/tests/support/ceph.sh"

OPERATORS=0.875 # the affinity of the OSD whose disk falls sick
LOWERED=0.00011

say() {
	echo "$SECONDS s: $*" >&2
}

# The disks are as slow as hard disks, so that they limit the rate and the processor does not. They
# keep time at real-time priority, and nothing else gets it.
start_cluster() {
	local osd
	start_monitor "$WORK/ceph"
	for osd in 0 1 2; do
		start_emulated_ssd --size 1GiB --seed $((RANDOM << 15 | RANDOM)) --gc-every 0 --latency 8ms --sick-latency 80ms
		chrt --all-tasks --fifo --pid 1 "$STARTED" || say "without real-time priority, other work will slow the disks"
		disks+=("$DISK") drives+=("$STARTED")
		make_osd $osd "$DISK"
		start_osd $osd
	done
	fill_pool
	ceph osd primary-affinity osd.0 $OPERATORS 2>/dev/null
	admit_agent
	start_reads 4 >"$WORK/reads"
}

# Its own count of seconds, and the reads that it had finished by then.
progress() {
	awk 'NF == 8 && $1 ~ /^[0-9]+$/ { last = $1 " " $4 } END { print last ? last : "0 0" }' "$WORK/reads"
}

# rate_over SECONDS
rate_over() {
	local before
	before=$(progress)
	sleep "$1"
	awk '$3 > $1 { printf "%.1f", ($4 - $2) / ($3 - $1); exit } { exit 1 }' <<<"$before $(progress)" ||
		die "rados bench has stopped"
}

# shows FILTER: for the first disk's status.
shows() {
	[[ $(status_of agent | jq --arg name "${disks[0]#/dev/}" ".devices[] | select(.name == \$name) | $1") == true ]]
}

# wait_until FILTER: sets WAITED to the seconds that it took.
wait_until() {
	local began=$SECONDS
	until shows "$1"; do
		((SECONDS - began < 300)) || die "the status never showed $1; the log ends: $(tail -n 20 "$WORK/log")"
		sleep 0.5
	done
	WAITED=$((SECONDS - began))
}

# expect AFFINITY WHEN: that of the first OSD. The others must never be touched.
expect() {
	local found
	found=$(affinities)
	[[ $found == "$1 1 1" ]] || die "$2, the affinities were $found, and not $1 1 1"
	say "$2, the affinity is $1"
}

# watch_disks TIME_SCALE
watch_disks() {
	start_agent agent "${disks[@]}" --rule-only --time-scale "$1" "${OPTIONS[@]}" 2>>"$WORK/log"
	agent=$STARTED
}

count_in_log() {
	grep -c "\"event\":\"$1\"" "$WORK/log" || true
}

measure_unsteered() {
	sleep $((window / 4))
	healthy=$(rate_over "$window")
	kill -USR1 "${drives[0]}"
	sleep 1
	unsteered=$(rate_over "$window")
	kill -USR2 "${drives[0]}"
	sleep 1
}

# The long window takes in the first trial, which comes after a minute and costs the most.
measure_steered() {
	watch_disks "$scale"
	wait_until '.osds == ["osd.0"] and .condition == "healthy" and .completed > 600'
	expect $OPERATORS "while all is well"
	kill -USR1 "${drives[0]}"
	wait_until '.steered != []'
	lowered_after=$WAITED
	expect $LOWERED "once the disk is sick"
	steered=$(rate_over "$long_window")
	trials=$(count_in_log steer_trial)
	wait_until '.steered[0].action == "primary affinity lowered"'
}

check_restart_and_recovery() {
	kill -KILL "$agent"
	stop "$agent" 2>/dev/null
	watch_disks "$scale"
	wait_until '.steered != []'
	expect $LOWERED "after kill -9 and a restart"
	(($(count_in_log steer_clear) == 0)) || die "the affinity was restored while the disk was sick"
	kill -USR2 "${drives[0]}"
	wait_until '.steered == [] and .condition == "healthy"'
	restored_after=$WAITED
	expect $OPERATORS "on recovery"
}

# Nothing is timed here, so the agent's clock runs fast. Nor does an affinity of 0 leave the disk any
# reads to recover by, so it is read directly.
check_override() {
	stop "$agent"
	watch_disks 8
	kill -USR1 "${drives[0]}"
	wait_until '.steered != []'
	ceph osd primary-affinity osd.0 0 2>/dev/null
	wait_until '.steered == []'
	kill -USR2 "${drives[0]}"
	start fio --name=reads --filename="${disks[0]}" --readonly --direct=1 --rw=randread --time_based --runtime=300 --output=/dev/null
	wait_until '.condition == "healthy" and .not_steered == []'
	expect 0 "after the operator set it and the disk recovered"
}

# shellcheck disable=SC2016 # the dollars are jq's
report() {
	jq -nr --argjson healthy "$healthy" --argjson unsteered "$unsteered" --argjson steered "$steered" \
		--argjson seconds "[$long_window, $lowered_after, $restored_after]" --argjson trials "$trials" "$STATISTICS"'
		{reads_per_s: {$healthy, $unsteered, $steered}, steered_s: $seconds[0], $trials,
			regained: (if $healthy > $unsteered then ($steered - $unsteered) / ($healthy - $unsteered) | places(3) else null end),
			lowered_after_s: $seconds[1], restored_after_s: $seconds[2]} |
		"case                      reads/s  of healthy",
		(["healthy", $healthy], ["sick disk, no steering", $unsteered], ["sick disk, --steer-ceph", $steered] |
			(.[0] + " " * 25)[:25] + (" " * 8 + (.[1] | round | tostring))[-8:] + (" " * 12 + (.[1] / $healthy | places(2) | tostring))[-12:]),
		"",
		"Steering regained \(.regained) of the lost rate, over \(.steered_s) s with \(.trials) trial(s).",
		"It lowered the affinity \(.lowered_after_s) s after the disk fell sick, and restored it \(.restored_after_s) s after it recovered.",
		"The affinity stayed across kill -9, and the values that the operator set were kept.",
		tojson'
}

benchmark() {
	local scale=1 window=12 long_window=75 disks=() drives=() agent
	local healthy unsteered steered trials lowered_after restored_after
	case $* in
	'') ;;
	--short) scale=5 window=2 long_window=3 ;;
	*) usage 2 >&2 ;;
	esac
	command -v ceph-osd >/dev/null || die "this needs Ceph: run \`sudo make deps\`"
	make_work_dir_as_root
	keep_cores_awake
	chmod 755 "$WORK"
	start_cluster
	say "the cluster is serving reads"
	measure_unsteered
	measure_steered
	check_restart_and_recovery
	check_override
	report
}
