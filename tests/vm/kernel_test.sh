#!/bin/bash
# What loop devices cannot show: NVMe, SCSI faults, md, dm and hot-plugging. tests/vm/boot runs it.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"

test_nvme_counts_are_exact_and_admin_commands_are_not_io() {
	nvme_with_serial single
	start_agent "$DISK"
	read_blocks 2000
	nvme smart-log "$DISK" >/dev/null
	nvme read "$DISK" --data-size=512 --data=/dev/null
	dd if=/dev/zero of="$DISK" bs=4k count=300 oflag=direct,dsync status=none
	blkdiscard --force --length 1M "$DISK"
	within 3 disk_is '.completed >= 2300 and .pending == 0'
	local probed
	probed=$(jq '.devices[0].completed' status.json)
	read_blocks 100
	nvme read "$DISK" --data-size=512 --data=/dev/null
	within 3 disk_is ".completed == $probed + 100 and $SOUND"
	# The namespace says that it is full, but is not thinly provisioned.
	nvme id-ns "$DISK" -o json | holds '.nuse == .ncap and .nsfeat % 2 == 0'
	sleep 6
	disk_is '.space_used == null and (.id | startswith("wwid:"))'
	stop_agent
}

test_both_paths_of_a_multipath_namespace_are_one_disk() {
	nvme_with_serial dual
	echo round-robin >"/sys/block/${DISK#/dev/}/device/iopolicy"
	start_agent "$DISK"
	read_blocks 2000
	within 3 disk_is ".completed == 2000 and $SOUND"
	same "$(awk '$1 > 900' /sys/block/"$(basename "${DISK%n*}")"c*/stat | wc -l)" 2
	stop_agent
}

flap() {
	while sleep 0.1; do
		echo inaccessible >"$1"
		sleep 0.1
		echo optimized >"$1"
	done
}

# The kernel's own NVMe target, over the virtual machine's loopback, can take a path away on demand.
# shellcheck disable=SC2016 # the dollars are jq's
test_a_failover_is_not_a_fast_read() {
	modules -a configfs nvmet-tcp nvme-tcp
	mount_at none config -t configfs
	local subsystem=config/nvmet/subsystems/failover port paths
	truncate -s 64M backing
	mkdir "$subsystem" "$subsystem/namespaces/1"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo failover >"$subsystem/attr_serial"
	echo -n "$PWD/backing" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/buffered_io"
	echo 1 >"$subsystem/namespaces/1/enable"
	defer nvme disconnect --nqn=failover
	for port in 1 2; do
		mkdir config/nvmet/ports/$port
		for setting in trtype=tcp adrfam=ipv4 traddr=127.0.0.1 trsvcid=442$port; do
			echo "${setting#*=}" >"config/nvmet/ports/$port/addr_${setting%=*}"
		done
		ln -s "$PWD/$subsystem" config/nvmet/ports/$port/subsystems/
		echo "transport=tcp,traddr=127.0.0.1,trsvcid=442$port,nqn=failover" >/dev/nvme-fabrics
	done
	within 5 nvme_with_serial failover
	nvme_with_serial failover
	echo round-robin >"/sys/block/${DISK#/dev/}/device/iopolicy"
	paths=config/nvmet/ports/1/ana_groups/1/ana_state

	start flap "$paths"
	blkcast record "$DISK" -o trace.csv -- fio --name=load --filename="$DISK" --direct=1 \
		--rw=randread --ioengine=libaio --iodepth=32 --number_ios=5000 --output=fio.log
	halt "$STARTED" || true
	same "$(grep -Ec ',R,4096,.*,(ok|lost),' trace.csv)" 5000
	grep -q ,failover, trace.csv

	start_agent
	holds --arg name "${DISK#/dev/}" '.devices[].name != $name' status.json || fail "a network disk is not local"
	stop_agent

	start_agent "$DISK"
	echo inaccessible | tee config/nvmet/ports/[12]/ana_groups/1/ana_state
	within 3 disk_is '.unresponsive == "no path"'
	echo optimized | tee config/nvmet/ports/[12]/ana_groups/1/ana_state
	within 3 disk_is '.unresponsive == null'
	rm config/nvmet/ports/[12]/subsystems/failover
	within 3 disk_is '.unresponsive == "connecting" and .state == "slow"'
	stop_agent
}

test_scsi_requeues_and_errors_are_counted_once() {
	start_scsi
	start_agent "$DISK"
	# The host says that it is busy for every tenth command.
	echo 0x8000 >$SCSI/opts
	echo 10 >$SCSI/every_nth
	read_blocks 300
	within 3 disk_is '.completed == 300 and .errors == 0 and .untimed == 0 and .lost == 0 and .pending == 0'

	# Sector 0x1234 is unreadable, so a read across it completes in pieces, the last of which fails.
	echo 0 >$SCSI/every_nth
	echo 2 >$SCSI/opts
	exits 1 "error reading" dd if="$DISK" of=/dev/null bs=64k skip=36 count=1 iflag=direct
	within 3 disk_is '.completed == 301 and .errors == 1 and .untimed == 0 and .lost == 0 and .pending == 0'
	stop_agent
}

test_md_dm_and_btrfs_lead_to_the_disks_beneath() {
	modules -a raid1 dm-mod crc32c_generic btrfs zram
	MDADM_NO_UDEV=1 mdadm --create /dev/md0 --quiet --run --assume-clean --level=1 --raid-devices=2 /dev/vda /dev/vdb
	echo "0 65536 linear /dev/md0 0" | dmsetup create volume --noudevsync
	start_agent /dev/dm-0
	agent_traces "vda vdb"
	DISK=/dev/dm-0 read_blocks 500
	status
	same "$(jq '[.devices[].completed] | add' status.json)" 500
	stop_agent
	blkcast record /dev/md0 -o member.csv --duration 100ms
	same "$(echo member*)" "member-vda.csv member-vdb.csv"
	dmsetup remove volume --noudevsync
	MDADM_NO_UDEV=1 mdadm --quiet --stop /dev/md0

	mkfs.btrfs -qf /dev/vdb /dev/vdc
	mount_at /dev/vdb pool -o device=/dev/vdc
	start_agent "$PWD/pool"
	agent_traces "vdb vdc"
	stop_agent

	echo 16M >/sys/block/zram0/disksize
	exits 1 "zram0 is sent no block requests" blkcast run /dev/zram0
}

test_disks_that_come_and_go_are_followed_and_keep_their_identity() {
	local id fixed
	fixed="$(cd /dev && echo nvme*n1) vda vdb"
	start_agent --exclude /dev/vdc
	agent_traces "$fixed"
	same "$(jq '[.devices[].id] | unique | length' status.json)" 7

	start_scsi
	within 7 disk_is '.id | startswith("wwid:")'
	id=$(jq -r '.devices[] | select(.name == "sda") | .id' status.json)

	# Pulled out under load. An open descriptor keeps its name taken, so it comes back as sdb.
	exec 9<"$DISK"
	start read_blocks 8000
	within 7 disk_is '.completed > 100'
	echo 1 >/sys/block/sda/device/delete
	within 7 agent_traces "$fixed"
	echo "- - -" >"$(echo $SCSI/adapter0/host*/scsi_host/*/scan)"
	DISK=/dev/sdb
	within 7 disk_is ".id == \"$id\""
	exec 9<&-
	stop_agent
}

# tests/vm/boot sets the reliability warning on one drive, and the temperature warning on another.
test_the_real_smartctl_reads_nvme_and_scsi_drives_and_the_clock_may_jump() {
	start_scsi
	start_agent --smart 3s
	nvme_with_serial peer-quick
	within 10 disk_is '.health == "failing" and (.reasons[0] | test("reliability is degraded"))'
	nvme_with_serial other
	within 10 disk_is '.health == "warning" and (.reasons[0] | test("temperature"))'
	nvme_with_serial dual
	within 10 disk_is '.health == "ok"'
	DISK=/dev/sda
	within 10 disk_is '.health == "ok"'

	local today jump count=0
	today=$(date +%s)
	for jump in 400000000 -400000000 0; do
		date --set "@$((today + jump))" >/dev/null
		within 10 has_reading_for "$(date -u +%F)" peer-quick
		read_blocks 10
		count=$((count + 10))
		within 3 disk_is ".completed >= $count and .state == \"fast\" and .health == \"ok\" and .lasting_slow == false"
	done
	same "$(blkcast smart export --state-dir state | grep -c ,peer-quick,)" 3
	same "$(blkcast events --run-dir run --once | jq -r .health | sort | xargs)" "failing warning"
	stop_agent
}

test_the_real_smartctl_learns_types_joins_two_paths_and_misses_a_drive() {
	on_one_kernel
	modules -a sd_mod
	modules scsi_debug dev_size_mb=32 delay=0 add_host=2 vpd_use_hostno=0
	defer modules -r scsi_debug
	within 5 test -b /dev/sda -a -b /dev/sdb
	modules ata_piix
	defer modules -r ata_piix
	within 10 test -b /dev/sdc
	local serial excluded=()
	# A namespace stands for its controllers.
	for serial in peer-quick peer-slow other; do
		nvme_with_serial $serial
		excluded+=(--smart-exclude "$DISK")
	done
	start_agent --smart 3s "${excluded[@]}"
	within 20 drives_are '["ok nvme", "ok nvme nvme", "ok sat", "ok scsi scsi"]'
	holds '.drives[] | select(.type == "sat") | .serial == "QA7731"' status.json
	holds '[.devices[] | select(.name == "sda" or .name == "sdb").drive | strings] | length == 2 and .[0] == .[1]' status.json

	echo 1 >/sys/block/sda/device/delete
	echo 1 >/sys/block/sdc/device/delete
	within 20 drives_are '["ok nvme", "ok nvme nvme", "ok scsi", "unknown"]'
	same "$(blkcast events --run-dir run --once | jq -r 'select(.serial) | .event + " " + .id')" "drive_missing QA7731"
	same "$(blkcast smart export --state-dir state | tail -n +2 | cut -d, -f2 | sort -u | wc -l)" 4
	stop_agent

	nvme_with_serial dual
	start_agent --smart 3s "${excluded[@]}" --smart-exclude "$DISK"
	within 20 drives_are '["ok nvme", "ok scsi", "unknown"]'
	stop_agent
}

# Each drive's health, and the type of each of its paths.
drives_are() {
	status && holds ".drives | map([.health, .paths[].type] | join(\" \")) | sort == $1" status.json
}

has_reading_for() {
	blkcast smart export --state-dir state | grep "^$1,$2," >/dev/null
}

# Prints each disk's serial number, threshold and health, in the order of their names.
describe_disks() {
	status && jq -r '.devices | sort_by(.name)[] | "\(.drive) \(.threshold_ns) \(.health)"' status.json
}

test_two_disks_that_swap_names_keep_their_own_models_and_histories() {
	local serial disks=() places=() driver=/sys/bus/pci/drivers/nvme
	for serial in single peer-quick; do
		nvme_with_serial $serial
		disks+=("$DISK")
	done
	mapfile -t disks < <(printf '%s\n' "${disks[@]}" | sort)
	start_agent "${disks[@]}" --history 4 --smart 30m --retrain 3s --time-scale 3
	for DISK in "${disks[@]}"; do
		read_blocks 600
		within 5 under_load disk_is '.threshold_ns > 0'
		read_blocks 2100
		places+=("$(<"/sys/block/${DISK#/dev/}/device/address")")
	done
	for DISK in "${disks[@]}"; do
		within 10 under_load disk_is '.rounds > 0 and .health != "unknown"'
	done
	describe_disks >before
	stop_agent

	echo "${places[0]}" >$driver/unbind
	echo "${places[1]}" >$driver/unbind
	echo "${places[1]}" >$driver/bind
	echo "${places[0]}" >$driver/bind
	within 5 test -e "${disks[0]}" -a -e "${disks[1]}"
	start_agent "${disks[@]}" --history 4 --smart 30m
	within 10 all_disks '.health != "unknown"'
	same "$(describe_disks | tac)" "$(<before)"
	same "$(cut -d' ' -f5 before | sort -u | wc -l)" 2
	same "$(blkcast smart export --state-dir state | cut -d, -f2 | grep -e single -e peer-quick | sort | xargs)" "peer-quick single"
	stop_agent
}

# Here, because a kernel in lockdown does not let blktrace run.
test_blkparse_output_reads_as_our_own_recording_does() {
	DISK=/dev/vdc
	mount -t debugfs none /sys/kernel/debug
	defer umount /sys/kernel/debug
	start blktrace --dev "$DISK" --output theirs >blktrace.log
	within 5 test -e theirs.blktrace.1
	blkcast record "$DISK" -o ours.csv -- sh -c "dd if=$DISK of=/dev/null bs=4k count=300 iflag=direct status=none
		dd if=/dev/zero of=$DISK bs=64k count=100 oflag=direct,dsync status=none"
	halt "$STARTED"
	blkparse theirs >theirs.txt
	blkcast train theirs.txt -o model --threshold p50 --run-length 1 --arch heimdall
	same "$(blkcast predict model theirs.txt | wc -l)" "$(blkcast predict model ours.csv | wc -l)"
	for trace in ours.csv theirs.txt; do
		blkcast eval $trace --model model --json
	done | holds -s '.[0].scored == 160 and .[1].scored == 160 and (.[0].positives - .[1].positives | fabs) < 40'
}

test_a_ring_overflow_is_recovered_from() {
	DISK=/dev/vdc
	start_agent "$DISK" --ring-size 64k
	kill -STOP "$AGENT"
	load --ioengine=libaio --iodepth=32 --number_ios=3000
	kill -CONT "$AGENT"
	within 3 disk_is '.lost > 3000 and .pending == 0 and (.id | test("^path:.*pci0000"))'
	stop_agent
}

test_a_burst_that_overflows_the_small_ring_goes_on_in_a_large_one() {
	on_one_kernel
	DISK=/dev/vdc
	local before
	start_agent "$DISK" --rule-only
	before=$(kernel_count)
	kill -STOP "$AGENT"
	load --ioengine=libaio --iodepth=32 --number_ios=9000
	kill -CONT "$AGENT"
	within 3 disk_is ".completed == $(($(kernel_count) - before)) and .completed > 8192 and $SOUND"
	stop_agent
}

run_tests "$@"
