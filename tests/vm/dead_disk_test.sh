#!/bin/bash
# Controllers that reset, go offline or are pulled out, and disks that hang. tests/vm/boot runs it.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"
# shellcheck source=tests/support/dead_disks.sh
source "$ROOT/tests/support/dead_disks.sh"

put() {
	echo "$1" >"$2"
}

# set_for_now VALUE FILE
set_for_now() {
	defer put "$(<"$2")" "$2"
	put "$1" "$2"
}

# With bus mastering off it cannot fetch a command, so its reset lasts until one has timed out.
reset_slowly() {
	printf '\x02' | dd of="$1/device/config" bs=1 seek=4 conv=notrunc status=none
	start put 1 "$1/reset_controller"
}

test_an_nvme_drive_in_reset_is_not_fast_while_no_path_is_left() {
	local spare controllers
	nvme_with_serial single
	spare=$DISK
	nvme_with_serial dual
	controllers=("/sys/block/${DISK#/dev/}/device"/nvme?)
	same ${#controllers[@]} 2
	set_for_now 20 /sys/module/nvme_core/parameters/admin_timeout
	start_agent "$DISK" "$spare" --time-scale 4
	read_blocks 100
	DISK=$spare read_blocks 100

	reset_slowly "${controllers[0]}"
	within 1 grep -q resetting "${controllers[0]}/state"
	sleep 0.6
	disk_is '.state == "fast" and .unresponsive == null'
	reset_slowly "${controllers[1]}"
	within 1 grep -q resetting "${controllers[1]}/state"
	start read_blocks 1
	within 1 disk_is '.state == "slow" and .unresponsive == "resetting" and .pending == 0 and .expected_ns > 1e9'
	library_says "$DISK" "$spare" "$AVOIDED"
	within 5 disk_is '.lasting_slow and .unresponsive == "resetting" and .pending == 0'

	wait "$STARTED"
	within 5 disk_is '.unresponsive == null'
	within 5 raised "unresponsive_start unresponsive_end"
	within 5 grep -q live "${controllers[0]}/state"
	within 5 grep -q live "${controllers[1]}/state"
	within 5 disk_is '.lasting_slow == false'
	blkcast events --run-dir run --once >events.json
	holds -s 'map(select(.event | test("^slow_")) | .basis // .reason) == ["stall", "recovered"]' events.json
	within 5 under_load library_says "$DISK" "$spare" '.state == "fast" and .expected_ns < 1e9'
	stop_agent
}

pull_out() {
	nvme_with_serial "$1"
	put 1 "/sys/block/${DISK#/dev/}/device/device/remove"
}

plug_in() {
	put 1 /sys/bus/pci/rescan
	within 5 nvme_with_serial "$1"
}

test_an_nvme_drive_that_is_pulled_out_vanishes_only_if_it_was_in_use() {
	modules -a crc32c_generic ext4
	defer plug_in single
	nvme_with_serial single
	mkfs.ext4 -qF "$DISK" 16M
	start_agent "$DISK" /dev/vdc
	mount_at "$DISK" data
	within 2 disk_is ".mounts == [\"$PWD/data\"]"
	umount data
	pull_out single
	# A removal that takes over a second is also unresponsive meanwhile.
	within 3 raised disk_detached disk_
	host_is '.vanished == []'

	plug_in single
	nvme_with_serial single
	within 3 disk_is true
	mount "$DISK" data
	pull_out single
	within 3 host_is "[.vanished[] | .name, .why, .mounts] == [\"${DISK#/dev/}\", \"mounted\", [\"$PWD/data\"]]"
	umount data
	plug_in single
	within 3 raised "disk_detached disk_vanished disk_returned" disk_
	host_is '.vanished == []'

	nvme_with_serial single
	within 3 disk_is true
	start sleep 600 9<"$DISK"
	pull_out single
	within 3 host_is '[.vanished[].why] == ["open"]'
	stop_agent
}

delete_scsi() {
	put 1 "/sys/block/${DISK#/dev/}/device/delete"
	within 3 host_is "[.vanished[] | .why, .mounts] == [\"$1\", $2]"
}

find_scsi_again() {
	put "- - -" "$(echo "$SCSI"/adapter0/host*/scsi_host/*/scan)"
	within 5 read_blocks 1
	within 3 host_is '.vanished == []'
}

test_a_scsi_disk_that_is_offline_is_not_fast_and_vanishes_from_under_its_users() {
	modules -a crc32c_generic ext4 dm-mod
	start_scsi
	start_agent "$DISK" /dev/vdc
	read_blocks 100
	put offline /sys/block/sda/device/state
	within 1 disk_is '.state == "slow" and .unresponsive == "offline"'
	library_says "$DISK" /dev/vdc "$AVOIDED"
	put running /sys/block/sda/device/state
	within 1 disk_is '.unresponsive == null'

	addpart "$DISK" 1 2048 40000
	echo "0 40000 linear /dev/sda1 0" | dmsetup create volume --noudevsync
	defer dmsetup remove volume --noudevsync
	mkfs.ext4 -q /dev/dm-0
	mount_at /dev/dm-0 data
	within 2 disk_is ".mounts == [\"$PWD/data\"]"
	delete_scsi mounted "[\"$PWD/data\"]"
	within 1 library_says /dev/dm-0 /dev/vdc "$AVOIDED"
	umount data
	dmsetup remove volume --noudevsync
	find_scsi_again

	echo "0 40000 linear /dev/sda 0" | dmsetup create volume --noudevsync
	delete_scsi held []
	dmsetup remove volume --noudevsync
	find_scsi_again

	# Its reader has been told, and has gone, by the time that the disk does.
	put 2 "$SCSI/opts"
	exits 1 "error reading" dd if="$DISK" of=/dev/null bs=4k skip=582 count=1 iflag=direct
	delete_scsi "in flight" []
	stop_agent
}

# A loop, because swap on a device that is really gone can never be turned off.
test_a_swap_disk_that_goes_has_vanished() {
	on_one_kernel
	modules loop
	make_loop 16M
	mkswap -q "$DISK"
	swapon "$DISK"
	defer swapoff "$DISK"
	start_agent "$DISK"
	lose_capacity
	within 3 host_is '[.vanished[].why] == ["swap"]'
	stop_agent
}

# Changing the scheduler of a queue that cannot drain holds the lock that guards all of queue/.
test_a_hung_disk_holds_up_no_start_new_disk_or_stop() {
	modules -a loop crc32c_generic ext4
	mkfs.ext4 -qF /dev/vdc 32M
	mount_at /dev/vdc frozen
	truncate -s 8M frozen/disk
	local hung
	hung=$(losetup --find --show frozen/disk)
	defer losetup --detach "$hung"
	defer set_scheduler none "$hung"
	fsfreeze --freeze frozen
	defer wait
	defer fsfreeze --unfreeze "$PWD/frozen"
	dd if=/dev/zero of="$hung" bs=4k count=1 oflag=direct status=none &
	within 1 grep -q 1 "/sys/block/${hung#/dev/}/inflight"
	set_scheduler mq-deadline "$hung" &
	within 1 grep -q ') D' /proc/$!/stat

	start_agent
	start_scsi
	within 2 disk_is '.state == "fast"'
	stop_agent
	DISK=$hung
	start_agent "$DISK"
	within 2 disk_is '.unresponsive == "hung"'
	stop_agent
}

# Reading a virtio disk's serial number sends it a command.
test_a_disk_that_will_not_say_what_it_is_is_traced_all_the_same() {
	on_one_kernel
	DISK=/dev/vdc
	block_file /sys/block/vdc/serial
	start_agent "$DISK" /dev/vda
	agent_traces "vda vdc"
	disk_is '.id == "unidentified:vdc"'
	unblock /sys/block/vdc/serial late
	within 7 disk_is '.id == "serial:late"'
	raised ""
	stop_agent
}

test_an_array_is_not_avoided_for_a_member_that_md_has_failed() {
	on_one_kernel
	modules -a raid1 crc32c_generic ext4
	start_scsi
	MDADM_NO_UDEV=1 mdadm --create /dev/md0 --quiet --run --assume-clean --level=1 --raid-devices=2 "$DISK" /dev/vda
	defer mdadm --zero-superblock /dev/vda
	defer env MDADM_NO_UDEV=1 mdadm --quiet --stop /dev/md0
	mkfs.ext4 -qF /dev/md0 4M
	mount_at /dev/md0 data -o ro
	start_agent /dev/md0 /dev/vdc
	same "$(blkcast pause /dev/md0 --for 1h --run-dir run | cut -d' ' -f1 | sort | xargs)" "sda vda"
	blkcast resume "$PWD/data" --run-dir run
	put offline /sys/block/sda/device/state
	within 1 library_says /dev/md0 /dev/vdc "$AVOIDED"
	grep -q 'CRITICAL - 1 of 2' <(blkcast check "$PWD/data" --run-dir run)
	put faulty /sys/block/md0/md/dev-sda/state
	within 7 library_says /dev/md0 /dev/vdc '.state == "fast"'
	within 2 blkcast check "$PWD/data" md0 --run-dir run
	stop_agent
}

test_a_zone_append_is_a_write() {
	modules -a crc32c_generic btrfs
	modules null_blk gb=1 zoned=1 zone_size=16 memory_backed=1
	defer modules -r null_blk
	DISK=/dev/nullb0
	mkfs.btrfs -qf -d single -m single "$DISK"
	mount_at "$DISK" data
	blkcast record "$DISK" -o trace.csv -- dd if=/dev/zero of=data/file bs=64k count=100 oflag=direct status=none
	same "$(grep -c ,W,65536, trace.csv | awk '{ print ($1 >= 100) }') $(grep -c ,D,65536, trace.csv)" "1 0"
}

run_tests "$@"
