#!/bin/bash
# RAID1 steering on real md, and peers. Members are loops on dm-delay, whose delay can be changed.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"
# shellcheck source=tests/support/recipes.sh
source "$ROOT/tests/support/recipes.sh"

MD=/sys/block/md0/md
# Far more than the noise of a busy host adds, so that a healthy member never looks slow.
HEALTHY_MS=4

set_delay() {
	echo "0 65536 delay /dev/${BACKING[$1]} 0 $2" | dmsetup reload "delay$1"
	dmsetup resume "delay$1" --noudevsync --nolockfs
}

make_mirror() {
	BACKING=(vda vdb)
	local i
	for i in 0 1; do
		echo "0 65536 delay /dev/${BACKING[i]} 0 $HEALTHY_MS" | dmsetup create "delay$i" --noudevsync
		defer dmsetup remove --retry "delay$i" --noudevsync
		losetup --direct-io=on "/dev/loop$i" "/dev/dm-$i"
		defer losetup --detach "/dev/loop$i"
	done
	mdadm --create /dev/md0 --quiet --run --assume-clean --level=1 --raid-devices=2 --bitmap=internal /dev/loop0 /dev/loop1
	defer mdadm --quiet --stop /dev/md0
	DISK=/dev/loop0
	read_members
}

# Reads of the members themselves keep both in view, wherever md sends its own.
read_members() {
	start fio --thread --direct=1 --rw=randread --size=16M --time_based --runtime=900 --rate_iops=60 --output=fio.log \
		--name=first --filename=/dev/loop0 --name=second --filename=/dev/loop1
	READERS=$STARTED
}

flags_are() {
	cat $MD/dev-loop{0,1}/state >states && [[ $(grep -n write_mostly states | cut -c1 | xargs) == "$1" ]]
}

logged() {
	grep -q "$1" agent.log
}

has_problem() {
	status && holds '.steer_problem | test("^md0 cannot be changed")' status.json
}

reads_from_the_first() {
	awk '{ print $3 }' /sys/block/loop0/stat
}

watch_mirror() {
	start_agent /dev/md0 --rule-only --time-scale 3 --steer-gap 90s "$@"
}

restart() {
	halt "$AGENT" || true
	: >agent.log
	watch_mirror "$@"
}

# tests/vm/boot throttles two drives from the start: one of a pair, and one of another size.
test_a_disk_is_compared_with_its_own_model_and_no_other() {
	on_one_kernel
	local disk jobs=()
	for disk in $(cd /sys/block && echo nvme*); do
		grep -qs '^\(peer\|other\)' "/sys/block/$disk/device/serial" || continue
		jobs+=(--name="$disk" --filename="/dev/$disk")
	done
	start_agent --rule-only
	start fio --thread --direct=1 --rw=randread --time_based --runtime=900 --rate_iops=60 --output=fio.log "${jobs[@]}"
	nvme_with_serial peer-slow
	within 30 disk_is .lasting_slow
	sleep 10
	same "$(blkcast events --run-dir run --once | jq -r '"\(.name) \(.basis)"')" "${DISK#/dev/} peers"
	stop_agent
}

test_a_slow_member_is_steered_round_and_every_flag_is_undone() {
	on_one_kernel
	make_mirror
	recipe_options md-options
	watch_mirror "${OPTIONS[@]}"
	within 10 disk_is '.completed > 400'
	set_delay 0 40
	within 30 flags_are 1
	grep -q ',0,' state/disks/md-flags.csv
	cp state/disks/md-flags.csv flagged.csv
	within 2 disk_is '.steered == [{target: "md0", reason: "lastingly slow", action: "write-mostly", dry_run: false}]'
	local before
	before=$(reads_from_the_first)
	dd if=/dev/md0 of=/dev/null bs=1M count=24 iflag=direct status=none
	(($(reads_from_the_first) - before < 4096)) || fail "md still reads from the slow member"
	halt "$READERS" || true
	within 30 disk_is '.condition == "unproven" and .lasting_slow == false'
	sleep 1
	flags_are 1
	set_delay 0 $HEALTHY_MS
	read_members
	within 30 flags_are ""
	within 2 logged 'steer_clear.*recovered'
	blkcast events --run-dir run --once | jq -cM 'select(.pause_us) | {event, pause_us}' >/dev/console

	set_delay 0 40
	restart --steer-md on
	within 30 flags_are 1
	# The flag comes back with a member that has failed, and is still the agent's.
	mdadm --quiet /dev/md0 --fail /dev/loop0
	within 10 mdadm --quiet /dev/md0 --remove /dev/loop0
	mdadm --quiet /dev/md0 --re-add /dev/loop0
	within 30 grep -qx 0 $MD/degraded
	stop_agent
	flags_are ""

	restart --steer-md on
	within 30 flags_are 1
	kill -KILL "$AGENT"
	restart
	within 5 flags_are ""
	within 2 logged 'steer_clear.*left by an earlier run'

	restart --steer-md dry-run
	within 30 logged 'steer_set.*"dry_run":true'
	flags_are ""
	stop_agent

	# A row in the agent's own file is not enough to clear the operator's flag.
	prints_nothing ls state/md-receipts
	echo writemostly >$MD/dev-loop0/state
	cp flagged.csv state/disks/md-flags.csv
	restart --steer-md on
	within 5 logged 'blkcast did not set that flag'
	within 2 has_problem
	stop_agent
	flags_are 1

	# It is when release 0.1.0, which kept no receipts, has left it.
	rmdir state/md-receipts
	restart
	within 5 flags_are ""
	stop_agent
}

test_steering_keeps_off_an_array_that_is_not_safe_and_an_operators_flag() {
	on_one_kernel
	make_mirror
	watch_mirror --steer-md on --steer-gap 3s
	within 10 disk_is '.completed > 400'
	echo writemostly >$MD/dev-loop0/state
	set_delay 0 40
	within 30 logged 'someone else has already flagged it'
	restart --steer-md on --steer-gap 3s
	within 30 logged 'someone else has already flagged it'
	flags_are 1

	echo 256 >$MD/bitmap/backlog
	echo -writemostly >$MD/dev-loop0/state
	within 5 logged 'write-behind is on'
	echo writemostly >$MD/dev-loop1/state
	echo 0 >$MD/bitmap/backlog
	within 5 logged 'the last member that takes reads'
	echo 1 >$MD/sync_speed_max
	echo repair >$MD/sync_action
	echo -writemostly >$MD/dev-loop1/state
	within 5 logged 'the array is syncing'
	mdadm --quiet /dev/md0 --fail /dev/loop1
	within 5 logged 'the array is degraded'
	stop_agent
	! logged steer_set || fail "a flag was set"
}

export MDADM_NO_UDEV=1
modules -a raid1 dm-delay loop
run_tests "$@"
