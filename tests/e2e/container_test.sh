#!/bin/bash
# The image, under podman. tests/occasional/ has it read SMART from emulated drives.
# shellcheck source=tests/support/container.sh
source "$(dirname "$0")/../support/container.sh"

# mount_copy POINT: puts a filesystem on DISK, half filled by `file`, and mounts it on the node.
mount_copy() {
	mkfs.ext4 -q -O ^has_journal -E nodiscard "$DISK" 16M
	mount_at "$DISK" "node$1"
	install -m 644 file "node$1/file"
	sync "node$1/file"
}

# Sets SLOW and DISK, a quick one.
make_disks() {
	head -c 8M /dev/urandom >file
	make_emulated_ssd --gc-every 0 --latency 5ms
	SLOW=$DISK
	make_loop 16M
}

traces_exactly_and_names_a_process_of_the_host() {
	cp "$(command -v dd)" on-the-host
	./on-the-host if="$DISK" of=/dev/null bs=4k count=2000 iflag=direct status=none &
	local reader=$!
	wait $reader
	within 5 disk_is ".completed == 2000 and any(.users[]; .name == \"on-the-host\" and .pid == $reader)"
}

# The volumes are mounted after the agent has started, under a folder that is private to some user.
knows_mounts_and_space() {
	install -d -m 700 -o 1234 node/volumes
	DISK=$SLOW mount_copy /volumes/slow
	mount_copy /volumes/quick
	local used
	used=$(stat --file-system --format '(%b - %f) / %b' node/volumes/quick)
	within 10 under_load disk_is ".mounts == [\"/volumes/quick\"] and ((.space_used | numbers) - $used | fabs) < 0.01"
}

# It prefers the slow copy. It is not root, and has no capability and no device.
blocks_from_the_quick_copy() {
	DISK=$SLOW load --number_ios=200 --ioengine=libaio --iodepth=2
	load --number_ios=200
	pod_run --user 1234:1234 --cap-drop ALL --read-only "$@" --volume "$PWD/node/run/blkcast:/run/blkcast:ro" \
		--volume "$PWD/node/volumes/slow:/slow:ro" --volume "$PWD/node/volumes/quick:/quick:ro" \
		--volume "$ROOT/build/examples/local_copies:/reader:ro" --entrypoint /reader "$IMAGE" \
		/run/blkcast /slow/file /quick/file 2>reader.log | cmp - file
	awk '$NF == "/quick/file" { print $1 }' reader.log
}

is_steered() {
	(($(blocks_from_the_quick_copy --group-add "$(grep -A1 -x -- --group arguments | tail -n 1)") > 100))
}

# A loop device answers no SCSI command, but this shows whether one can be sent.
open_with_smartctl() {
	pod exec agent smartctl --info --device scsi "$DISK" || true
}

test_the_image_traces_names_measures_and_steers_as_the_manifest_runs_it() {
	plain_build_only
	make_disks
	make_node
	start_pod "$MANIFEST" "$DISK" "$SLOW" --rule-only --time-scale 5
	traces_exactly_and_names_a_process_of_the_host
	knows_mounts_and_space
	within 10 is_steered
	same "$(blocks_from_the_quick_copy)" 0

	pod exec agent blkcast status | grep "^${DISK#/dev/} "
	pod exec agent blkcast doctor >findings
	prints_nothing sed -n '/container/p; /smartctl.*missing/p' findings
	pod exec agent blkcast record /volumes/quick -o /var/lib/blkcast/trace.csv --duration 100ms
	open_with_smartctl | grep -F 'Standard Inquiry'
	holds '.smart_problem == null' status.json
	local agent
	agent=$(pod inspect agent --format '{{.State.Pid}}')
	same "$(ps -o uid= -p "$agent" | cut -c1-4) $(awk '/^CapPrm/ { print $2 }' "/proc/$agent/status")" "2100 0000000000000000"
	stop_pod
	test -d node/var/lib/blkcast/disks
}

test_without_privileged_only_smart_is_lost() {
	plain_build_only
	make_disks
	make_node
	sed 's/privileged: true/privileged: false/' "$MANIFEST" >manifest
	start_pod manifest "$DISK" "$SLOW" --rule-only --time-scale 5 --smart off
	traces_exactly_and_names_a_process_of_the_host
	knows_mounts_and_space
	within 10 is_steered
	open_with_smartctl | grep -F 'Operation not permitted'
	ps -L -o ni= -p "$(pod inspect agent --format '{{.State.Pid}}')" | grep -x " *$(($(nice) - 10))"
	stop_pod
	same "$(grep -c namespace agent.log)" 0

	# In a PID namespace of its own it still names the host's processes, and says what it cannot see.
	sed -i /hostPID/d manifest
	make_loop 16M
	start_pod manifest "$DISK" --rule-only --smart off
	traces_exactly_and_names_a_process_of_the_host
	grep -q "PID namespace hides the host's processes" agent.log
	stop_pod

	sed -i 's/^      containers:/      hostIPC: true\n&/' manifest
	exits 1 "hostIPC has no translation" "$ROOT/packaging/container/podman_options.py" manifest --node "$PWD/node"
}

run_tests "$@"
