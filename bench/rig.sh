# shellcheck shell=bash
# For the demo and the benchmarks: starts emulated SSDs and agents in the folder $WORK, and leaves
# nothing behind, also after Ctrl-C.

ROOT=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
PATH=$ROOT/build:$PATH
started=()
scratch_files=()
loops=()
mounts=()

# Last started, first stopped: loads and agents let go of a disk before it goes.
clean_up() {
	trap '' INT TERM HUP
	((${#mounts[@]} == 0)) || umount --lazy "${mounts[@]}" || true
	for ((i = ${#started[@]} - 1; i >= 0; i--)); do
		kill "${started[i]}" 2>/dev/null || true
		wait "${started[i]}" 2>/dev/null || true
	done
	((${#loops[@]} == 0)) || losetup --detach "${loops[@]}"
	rm -rf "$WORK" "${scratch_files[@]}"
}

make_work_dir_as_root() {
	if ((EUID != 0)); then
		echo "This needs root, for BPF and loop devices: use sudo." >&2
		exit 1
	fi
	make_work_dir
}

make_work_dir() {
	# In memory, like /run, since the board is there.
	WORK=$(mktemp -d -p "${WORK_PARENT:-/dev/shm}" blkcast-XXXXXX)
	trap clean_up EXIT
	trap 'exit 130' INT TERM HUP
}

# Sets STARTED to its process id.
start() {
	"$@" &
	STARTED=$!
	started+=("$STARTED")
}

# Waits for a command to succeed, as long as the last process started is alive.
await() {
	until "$@" >/dev/null 2>&1; do
		kill -0 "$STARTED" 2>/dev/null || exit 1
		sleep 0.1
	done
}

# Runs a command, and all that it starts, ahead of the machine's other work. Otherwise a wait for the
# processor would look like a slow disk. The agent gets no such help.
in_real_time() {
	chrt --fifo --pid 1 $$ || echo "without real-time priority, other work will make the disks pause" >&2
	"$@"
	chrt --other --pid 0 $$
}

# A virtual core that halts must wait for its host to run it again, which can take milliseconds, and
# every emulated disk on it waits too. Until this script ends, idle cores poll, as under cyclictest.
keep_cores_awake() {
	local request
	if [[ -c /dev/cpu_dma_latency ]] && exec {request}>/dev/cpu_dma_latency; then
		echo -n 0 >&"$request"
	else
		echo "idle cores may halt, which makes the disks pause" >&2
	fi
}

# Sets DISK.
start_emulated_ssd() {
	rm -f "$WORK/device"
	start blkcast-emussd "$@" >"$WORK/device"
	await test -s "$WORK/device"
	# shellcheck disable=SC2034 # for the caller
	DISK=$(<"$WORK/device")
}

# make_loop SIZE: sets DISK, to a device in memory with no scheduler.
make_loop() {
	local file
	file=$(mktemp -p "$WORK")
	truncate -s "$1" "$file"
	DISK=$(losetup --find --show "$file")
	loops+=("$DISK")
	echo none >"/sys/block/${DISK#/dev/}/queue/scheduler"
}

# stop PID
stop() {
	kill "$1" 2>/dev/null || true
	wait "$1" || true
	forget "$1"
}

# forget PID: for one that has ended, since its id may be given to another process.
forget() {
	for ((i = 0; i < ${#started[@]}; i++)); do
		[[ ${started[i]} != "$1" ]] || started=("${started[@]:0:i}" "${started[@]:i+1}")
	done
}

# start_agent NAME ARGUMENT...: its run directory is $WORK/NAME.
start_agent() {
	start blkcast run --run-dir "$WORK/$1" --state-dir "$WORK/$1-state" --smart off --listen off "${@:2}"
	await status_of "$1"
}

status_of() {
	blkcast status --run-dir "$WORK/$1" --json
}
