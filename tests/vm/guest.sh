# shellcheck shell=bash
# For the scripts that tests/vm/boot runs in the virtual machine.
# shellcheck source=tests/support/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/shell.sh"

[[ -d ${KERNEL:-} ]] || fail "this writes to the disks that it finds, so only tests/vm/boot may run it"

modules() {
	modprobe -d "$KERNEL" "$@"
}

nvme_with_serial() {
	local disk
	for disk in /sys/block/nvme*; do
		if [[ -e $disk/dev ]] && grep -qs "^$1 *$" "$disk/device/serial"; then
			DISK=/dev/${disk##*/}
			return
		fi
	done
	return 1
}

read_blocks() {
	dd if="$DISK" of=/dev/null bs=4k count="$1" iflag=direct status=none
}

start_scsi() {
	modules -a sd_mod
	modules scsi_debug dev_size_mb=32 delay=0
	defer modules -r scsi_debug
	# shellcheck disable=SC2034 # for the test scripts
	SCSI=/sys/bus/pseudo/drivers/scsi_debug
	DISK=/dev/sda
	within 5 read_blocks 1
}

KERNEL_RELEASE=$(uname -r)
modules -a nvme virtio_blk
within 10 nvme_with_serial dual
within 10 nvme_with_serial single
