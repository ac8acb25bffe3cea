#!/bin/bash
# The image under podman, with drives that answer SMART and with cgroup v2 alone. It is for
# tests/vm/boot, and takes over a minute there.
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/../vm/guest.sh"
# shellcheck source=tests/support/container.sh
source "$ROOT/tests/support/container.sh"

test_the_image_reads_smart_also_from_a_drive_that_comes_later() {
	if ! mountpoint -q /sys/fs/cgroup; then
		mount -t cgroup2 none /sys/fs/cgroup
		defer umount /sys/fs/cgroup
	fi
	mount -t tmpfs none /var/tmp
	defer umount /var/tmp
	make_node
	start_pod "$MANIFEST" --smart 3s --rule-only
	nvme_with_serial peer-quick
	within 10 disk_is '.health == "failing" and (.reasons[0] | test("reliability is degraded"))'
	nvme_with_serial single
	within 10 disk_is '.health == "ok"'
	start_scsi
	within 10 disk_is '.health == "ok"'
	stop_pod
}

run_tests "$@"
