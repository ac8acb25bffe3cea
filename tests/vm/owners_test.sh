#!/bin/bash
# Whose I/O it is with cgroup v2 alone, and through what stacks on a disk. tests/vm/boot runs it.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"

make_cgroup_with_controllers() {
	mount_at none cgroups -t cgroup2
	echo +io +memory >cgroups/cgroup.subtree_control
	make_cgroup
	echo +io +memory >"$CGROUP/cgroup.subtree_control"
}

start_recording() {
	rm -f record.log
	start blkcast record "$1" -o trace.csv 2>record.log
	within 10 grep -q blkcast: record.log
	grep -q recording record.log || fail "$(tail -n 30 record.log)"
}

test_writeback_goes_to_the_cgroup_that_dirtied_the_pages() {
	modules -a crc32c_generic ext4
	nvme_with_serial single
	make_cgroup_with_controllers
	mkfs.ext4 -qF -E lazy_itable_init=0,nodiscard "$DISK"
	defer wipefs -qa "$DISK"
	mount_at "$DISK" data
	start_recording "$DISK"
	in_cgroup backup.service dd if=/dev/zero of=data/large bs=1M count=8 status=none
	# This one has no controllers of its own.
	in_cgroup jobs.slice/log.service dd if=/dev/zero of=data/small bs=1M count=2 status=none
	sync --file-system data
	halt "$STARTED"
	same "$(awk -F, '$13 == "writeback" { cgroup[$12] = $14; sub(".*/", "", cgroup[$12]) }
		cgroup[$12] != "" { bytes[cgroup[$12]] += $4 }
		END { print bytes["backup.service"], bytes["jobs.slice"] }' trace.csv)" "$((8 << 20)) $((2 << 20))"
	owners_in trace.csv F | grep "kernel jbd2/"
}

test_an_owner_is_followed_through_multipath_dm_and_a_throttle() {
	modules dm-mod
	nvme_with_serial dual
	make_cgroup_with_controllers
	echo "0 65536 linear $DISK 0" | dmsetup create owned --noudevsync
	defer dmsetup remove owned --noudevsync
	mkdir "$CGROUP/capped.service"
	start_recording "$DISK"
	in_cgroup direct.service dd if="$DISK" of=/dev/null bs=2M count=4 iflag=direct status=none
	DISK=/dev/dm-0 in_cgroup stacked.service read_blocks 50
	halt "$STARTED"
	same "$(owners_in trace.csv R | cut -d' ' -f2- | xargs)" "process dd direct.service process dd stacked.service"
	same "$(awk -F, 'NR > 1 && $9 == 0' trace.csv | wc -l)" 0

	DISK=/dev/vdc
	# One read is more than a time slice allows, however slow the machine is.
	echo "$(</sys/block/vdc/dev) rbps=65536" >"$CGROUP/capped.service/io.max"
	start_recording "$DISK"
	in_cgroup capped.service dd if="$DISK" of=/dev/null bs=32k count=2 iflag=direct status=none
	halt "$STARTED"
	owners_in trace.csv R >owners
	same "$(awk '$4 == "capped.service" { n += $1 } END { print n }' owners)" 2
	grep -q "kernel kthrotld" owners || fail "$(<owners)"
}

run_tests "$@"
