#!/bin/bash
# How the agent starts, whom it runs as, and which disks it takes.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

as_nobody() {
	if ((EUID == 0)); then
		setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	else
		"$@"
	fi
}

# The checkout may lie where only its owner can go.
lend_program() {
	cp "$ROOT/$BUILD/blkcast" .
	chmod 755 .
}

test_without_root_it_says_what_to_do() {
	lend_program
	exits 1 "run blkcast with sudo" as_nobody ./blkcast run
	exits 1 "run blkcast with sudo" as_nobody ./blkcast record /dev/null -o trace.csv
	exits 1 "no agent is running in run" blkcast status --run-dir run
}

test_without_btf_or_a_disk_it_says_what_is_missing() {
	needs_root
	runs_alone
	local run=(blkcast run --state-dir state --run-dir run)
	# shellcheck disable=SC2016 # the inner shell expands them
	local hide=(unshare --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"')
	exits 1 "CONFIG_DEBUG_INFO_BTF" "${hide[@]}" /sys/kernel/btf "${run[@]}"
	exits 1 "no disk to trace" "${hide[@]}" /sys/block "${run[@]}"
	exits 1 "/dev/absent: No such file or directory; \`lsblk\`" "${run[@]}" /dev/absent
	exits 1 "a character device, not a disk" "${run[@]}" /dev/null
	exits 1 "tmpfs filesystem shows no block device" "${run[@]}" /dev/shm
	exits 1 "neither a block device nor a mount point" "${run[@]}" .
	exits 1 "is empty, with no medium or backing file" "${run[@]}" "$(losetup --find)"
	make_loop 256M
	exits 1 "--exclude leaves none" "${run[@]}" "$DISK" --exclude "$DISK"
	exits 1 "absent.safetensors: No such file" "${run[@]}" "$DISK" --model absent.safetensors
	[[ ! -e state && ! -e run ]] || fail "a refused start made directories"
}

test_only_the_helper_stays_root() {
	needs_root
	make_loop 256M
	start_agent "$DISK"
	same "$(awk '/^(Cap(Prm|Eff)|Uid)/ { print $1 ($2 + 0 == 0 && $2 !~ /[a-f]/) }' /proc/"$AGENT"/task/*/status | sort -u | xargs)" \
		"CapEff:1 CapPrm:1 Uid:0"
	local helper
	helper=$(pgrep -P "$AGENT")
	# CAP_BPF, CAP_SYS_ADMIN and CAP_DAC_READ_SEARCH.
	same "$(awk '/^CapPrm/ { print $2 }' "/proc/$helper/status")" 0000008000200004

	same "$(grep -h NoNewPrivs /proc/{"$AGENT","$helper"}/status | xargs)" "NoNewPrivs: 1 NoNewPrivs: 1"
	prints_nothing find state run -perm /007

	lend_program
	exits 1 "use sudo, or join the agent's group" as_nobody ./blkcast status --run-dir run
	exits 1 "another blkcast agent" blkcast run "$DISK" --state-dir state --run-dir other --listen off
	exits 1 "another blkcast agent" blkcast run "$DISK" --state-dir other --run-dir run --listen off
	blkcast status --run-dir run | grep -E "^${DISK#/dev/} +fast +rule"

	kill -KILL "$helper"
	ends_with 1 "$AGENT"
	grep -q "helper has died" agent.log
}

test_the_group_may_ask_and_a_killed_agent_takes_its_helper_along() {
	needs_root
	make_loop 256M
	start_agent "$DISK"
	stop_agent
	start_agent "$DISK" --group nogroup
	lend_program
	as_nobody ./blkcast status --run-dir run | grep "${DISK#/dev/}"
	local helper
	helper=$(pgrep -P "$AGENT")
	kill -KILL "$AGENT"
	within 5 test ! -e "/proc/$helper/fd/3"
	exits 1 "no agent is running" blkcast status --run-dir run
	start_agent "$DISK"
	stop_agent
}

test_a_partition_a_link_and_a_mount_lead_to_their_disks() {
	needs_root
	local disks=()
	for _ in 1 2 3 4; do
		make_loop 32M
		disks+=("$DISK")
	done
	addpart "${disks[0]}" 1 2048 20000
	ln -s "${disks[1]}" by-id-link
	mkfs.ext4 -q "${disks[2]}"
	mount_at "${disks[2]}" "my data"
	start_agent "${disks[0]}p1" "${disks[0]#/dev/}" by-id-link "my data/" "${disks[3]}" --exclude "${disks[3]}"
	agent_traces "$(printf '%s\n' "${disks[@]:0:3}" | sed 's|/dev/||' | sort | xargs)"
	stop_agent
}

test_a_disk_is_followed_to_a_new_name() {
	needs_root
	runs_alone
	local file=$PWD/$'odd "name"\xff.img' id
	truncate -s 16M "$file"
	defer detach_loops "$file"
	DISK=$(losetup --find --show "$file")
	start_agent "$DISK"
	id=$(jq -r '.devices[0].id' status.json)
	same "$id" "loop:$PWD/odd \"name\"%FF.img"

	local first=$DISK
	DISK=$(losetup --find)
	losetup --detach "$first"
	within 7 agent_traces ""
	losetup "$DISK" "$file"
	within 7 agent_traces "${DISK#/dev/}"
	load --number_ios=100
	within 3 disk_is '.completed >= 100'
	same "$(jq -r '.devices[0].id' status.json)" "$id"
	stop_agent
}

test_a_disk_that_comes_later_can_be_excluded() {
	needs_root
	make_loop 16M
	chmod 755 .
	start_agent "$DISK" --exclude "$PWD/link"
	agent_traces "${DISK#/dev/}"
	ln -s "$DISK" link
	within 7 agent_traces ""
	stop_agent
}

test_with_no_arguments_loops_are_left_out() {
	needs_root
	make_loop 256M
	start_agent
	holds '.devices | length > 0 and all(.name | startswith("loop") | not)' status.json
	stop_agent
}

run_tests "$@"
