#!/bin/bash
# The agent learns an emulated SSD by itself, and keeps what it learned.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# start_load [SECONDS]
start_load() {
	EMULATED_SSD=$DISK LOAD_SECONDS=${1:-600} start fio --thread "$ROOT/bench/emussd/load.fio" --output=fio.log
	LOAD=$STARTED
}

test_it_learns_within_a_minute_and_resumes_after_a_restart() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	make_emulated_ssd
	start_agent "$DISK"
	disk_is '.forecaster == "rule" and .precision == null'
	start_load
	strictly_within 60 disk_is '.forecaster == "mobilenet" and .scored > 25000 and
		.precision > 0.6 and .recall > 0.6 and .rule.recall > 0'
	keeps_its_net
}

# A sanitized agent needs most of a core for the full load, so that comes in bursts: one for each
# round to learn from. A light load goes on meanwhile, so that tracing and training overlap.
test_a_net_is_trained_put_in_use_and_resumed_under_the_sanitizers() {
	needs_root
	also_under_tsan
	measures_latency
	takes_long
	local rounds
	make_emulated_ssd
	start_agent "$DISK"
	disk_is '.forecaster == "rule" and .precision == null'
	start fio --thread --name=light --filename="$DISK" --direct=1 --rw=randread --time_based --runtime=900 \
		--rate_iops=50 --output=light.log
	for ((rounds = 0; rounds < 8; rounds++)); do
		start_load 8
		wait "$LOAD"
		within 60 disk_is ".rounds > $rounds"
		! disk_is '.forecaster == "mobilenet"' || break
	done
	start_load
	within 20 disk_is '.forecaster == "mobilenet" and .hits > 0'
	keeps_its_net
}

# For an agent that has just learned one.
keeps_its_net() {
	local kernels=portable
	! grep -qw asimd /proc/cpuinfo || kernels=neon
	! grep -qw avx2 /proc/cpuinfo || kernels=avx2+fma
	! grep -qw avx512f /proc/cpuinfo || kernels=avx512
	disk_is ".kernels == \"$kernels\""
	grep -qF "with $kernels kernels" agent.log
	stop_agent
	halt "$LOAD" || true
	prints_nothing find state/disks -perm /077

	start_agent "$DISK"
	holds '.devices[0] | .forecaster == "mobilenet" and .rounds == 0' status.json
	stop_agent

	# A damaged model is set aside, whole.
	local model=(state/disks/*-k5.safetensors)
	cp "${model[0]}" good.safetensors
	truncate -s 5000 "${model[0]}"
	start_agent "$DISK"
	disk_is '.forecaster == "rule"'
	grep -q 'cannot use the stored .*cut short' agent.log
	same "$(stat -c %s "${model[0]}.bad1")" 5000
	stop_agent

	start_agent "$DISK" --model good.safetensors
	start_load
	within 20 disk_is '.forecaster == "mobilenet" and .hits > 500 and .rounds == 0'
	stop_agent
	[[ ! -e ${model[0]} ]] || fail "a pinned model was stored"
}

test_a_change_of_workload_brings_a_new_round() {
	needs_root
	plain_build_only
	make_emulated_ssd --gc-every 0
	start_agent "$DISK"
	load --time_based --runtime=7 --rate_iops=2000
	start fio --thread --name=writes --filename="$DISK" --direct=1 --rw=randwrite --bs=4k --time_based \
		--runtime=300 --rate_iops=2000 --output=fio.log
	within 30 disk_is '.last_round | contains("the share of writes has changed")'
	stop_agent
	same "$(grep -c 'the share of writes\|lateness dodged' agent.log)" 0
}

test_the_demo_shows_both_scores_and_cleans_up_on_ctrl_c() {
	needs_root
	plain_build_only
	runs_alone
	mkdir tmp
	# As a terminal does it: the signal goes to the whole process group.
	WORK_PARENT=$PWD/tmp start env --default-signal=INT setsid "$ROOT/bench/demo" >agent.log 2>&1
	within 20 grep -Eq 's +(rule|mobilenet) +[0-9]+( +[0-9]+%){6} +[0-9]+us' agent.log
	DISK=$(grep -om1 '^/dev/loop[0-9]*' agent.log)
	kill -INT -- "-$STARTED"
	ends_with 130 "$STARTED"
	same "$(pgrep --session "$STARTED" -r DRS)$(ls tmp)" ""
	[[ ! -e /sys/block/${DISK#/dev/}/loop ]] || fail "$DISK is still attached"
}

run_tests "$@"
