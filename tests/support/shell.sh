# shellcheck shell=bash
# For the test scripts. Each function named test_* runs in a subshell, in an empty folder, and what
# it started is undone when it ends. Name tests as arguments to run only those.

ROOT=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=${BUILD:-build}
# shellcheck disable=SC2034 # for the test scripts
SHARED=${BLKCAST_SHARED:-$ROOT/../shared}
PATH=$ROOT/$BUILD:$PATH:/usr/sbin:/sbin
SKIPPED=77
LEFT_OUT=78

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

skip() {
	[[ -z ${CI:-} ]] || fail "in CI nothing may be skipped: $*"
	echo "$*"
	exit $SKIPPED
}

# The marks. A test calls those that apply to it, and tests/run finds them in its text, to choose
# its builds and what may run beside it.

needs_root() {
	((EUID == 0)) || skip "needs root"
	[[ -r /sys/kernel/btf/vmlinux ]] || skip "needs a kernel with BTF"
}

# A test that asks runs twice: under AddressSanitizer, and with the plain build.
is_sanitized() {
	[[ $BUILD != build ]]
}

# For a test that a sanitizer adds nothing to. It runs, and is counted, with the plain build.
plain_build_only() {
	! is_sanitized || exit $LEFT_OUT
}

# It is about threads, and runs once more under ThreadSanitizer.
also_under_tsan() { :; }

# It starts early, and `make check` leaves it out. If it needs no root, it must have no deadline.
takes_long() { :; }

# It needs root, but may be kept waiting for the processor as long as other tests want it.
has_no_deadline() { :; }

# It judges how fast a device is, so no test that keeps a core busy may run beside it.
measures_latency() { MEASURES_LATENCY=yes; }

# No other test may make a loop device meanwhile, as when this one frees a name and watches it.
runs_alone() { :; }

# A test in tests/vm that gains nothing from a second kernel.
on_one_kernel() { :; }

# Runs a command when the test ends, before those deferred earlier.
defer() {
	UNDO="$(printf '%q ' "$@") 2>/dev/null; ${UNDO:-}"
}

halt() {
	kill -CONT "$1" && kill "$1" && wait "$1"
}

# Runs a command in the background until the test ends. Sets STARTED to its process id.
start() {
	"$@" &
	STARTED=$!
	defer halt $STARTED
}

# strictly_within SECONDS COMMAND...: returns once the command succeeds, in a time that the product
# promises. It asks less often as time passes, to leave the cores to what it is waiting for.
strictly_within() {
	local deadline=$((SECONDS + $1)) pause_ms=50
	until "${@:2}" >/dev/null 2>&1; do
		((SECONDS <= deadline)) || fail "not within $1 s: ${*:2}"
		sleep "${pause_ms}e-3"
		pause_ms=$((pause_ms < 400 ? pause_ms * 3 / 2 : 500))
	done
}

# The same, where SECONDS is only what an idle machine needs. A busy one gets several times that.
within() {
	strictly_within $(($1 * ${PATIENCE:-5})) "${@:2}"
}

same() {
	[[ $1 == "$2" ]] || fail "expected \"$2\", got \"$1\""
}

# holds [JQ_OPTION...] FILTER [FILE...]: the filter gives answers, and none is false or null.
# `jq -e` would not do: it succeeds on empty input, and looks at the last answer only.
holds() {
	local answers
	answers=$(jq -c "$@") || return
	[[ -n $answers && ! $'\n'$answers$'\n' =~ $'\n'(false|null)$'\n' ]] && return
	echo "does not hold: $*" >&2
	return 1
}

# The command succeeds, with no output.
prints_nothing() {
	local output
	output=$("$@") || fail "status $?: $*"
	same "$output" ""
}

# exits STATUS WORDS COMMAND...: the command exits so, and says so on standard error.
exits() {
	local status=0
	"${@:3}" >out 2>err || status=$?
	same "$status: $(grep -oF -m1 -- "$2" err || cat err)" "$1: $2"
}

# ends_with STATUS PID
ends_with() {
	local status=0
	wait "$2" || status=$?
	same "$status" "$1"
}

# Sets DISK to a new loop device of that size, on a file in memory.
make_loop() {
	local file
	file=$(mktemp -p /dev/shm blkcast-test-XXXXXX)
	defer rm -f "$file"
	truncate -s "$1" "$file"
	DISK=$(losetup --find --show --partscan "$file")
	defer detach_loops "$file"
	set_scheduler none
	# A loop's scheduler outlasts its file.
	defer set_scheduler none "$DISK"
	settle
}

# set_scheduler NAME [DEVICE]
set_scheduler() {
	echo "$1" >"/sys/block/$(basename "${2:-$DISK}")/queue/scheduler"
}

detach_loops() {
	losetup --associated "$1" --noheadings --output NAME | xargs -r losetup --detach
}

# Sets DISK to a new emulated SSD, made with these options. Its seed is its identity, and an agent
# would take another test's disk with the same seed for its own.
make_emulated_ssd() {
	SSD_SEED=$(cksum <<<"$BUILD $TEST ${SSD_SEED:-}" | cut -d' ' -f1)
	rm -f emussd.out
	start blkcast-emussd --seed "$SSD_SEED" "$@" >emussd.out
	within 10 test -s emussd.out
	DISK=$(<emussd.out)
	settle
}

# Sets CGROUP to a new, empty cgroup v2, which goes with all that is made beneath it.
make_cgroup() {
	local root
	root=$(findmnt --types cgroup2 --noheadings --first-only --output TARGET) || skip "needs cgroup v2"
	CGROUP=$(mktemp -d -p "$root" blkcast_test_XXXXXX.slice)
	defer find "$CGROUP" -depth -type d -delete
}

# in_cgroup NAME COMMAND...: runs it in that cgroup, which is made beneath CGROUP.
in_cgroup() (
	mkdir -p "$CGROUP/$1"
	echo "$BASHPID" >"$CGROUP/$1/cgroup.procs"
	"${@:2}"
)

# For each owner in a trace: its requests of that op, its kind, its name, and its cgroup within CGROUP.
# owners_in TRACE OP
owners_in() {
	awk -F, -v op="$2" -v top="/$(basename "${CGROUP:-none}")/" 'NR > 1 {
		if ($13 != "") owner[$12] = $13 " " $11 (sub("^" top, "", $14) ? " " $14 : "")
		if ($3 == op) count[$12]++
	} END { for (id in count) print count[id], (id in owner) ? owner[id] : "unknown" }' "$1" | LC_ALL=C sort -k2
}

# Where udev runs, it reads each new disk.
settle() {
	! command -v udevadm >/dev/null || udevadm settle || true
}

mount_at() {
	mkdir -p "$2"
	mount "$@"
	defer umount "$PWD/$2"
}

status() {
	blkcast status --run-dir run --json >status.new && mv status.new status.json
}

# Sets AGENT. It leaves the machine's own drives alone, and opens no port, unless told otherwise.
start_agent() {
	start blkcast run --state-dir state --run-dir run --smart off --listen off "$@" 2>>agent.log
	AGENT=$STARTED
	within 20 agent_answers_or_is_gone
	status
	[[ -n ${MEASURES_LATENCY:-} ]] || hurry_learner
}

# At its own priority the learner would wait for every other test, and the agent gives up on a
# thread that is slow to stop.
hurry_learner() {
	local thread name
	for thread in "/proc/$AGENT"/task/*; do
		read -r name 2>/dev/null <"$thread/comm" || continue
		[[ $name != blkcast-learner ]] || renice --priority 0 --pid "${thread##*/}" >/dev/null
	done
}

agent_answers_or_is_gone() {
	status || ! kill -0 "$AGENT"
}

# It must exit cleanly, which under a sanitizer also means that nothing was found.
stop_agent() {
	hurry_learner
	halt "$AGENT" || fail "the agent exited with status $?"
}

# Whether a jq condition holds for DISK, as the agent sees it now.
disk_is() {
	status && holds --arg name "${DISK#/dev/}" ".devices[] | select(.name == \$name) | $1" status.json
}

all_disks() {
	status && holds ".devices[] | $1" status.json
}

# Nothing was lost, and nearly every completion was paired with its issue.
# shellcheck disable=SC2034 # for the test scripts
SOUND='.lost == 0 and .pending == 0 and (.untimed | numbers) <= .completed / 100'

# Until its holder ends, whoever opens that file waits.
# shellcheck disable=SC2034 # for the test scripts
hold_lease() {
	LEASED_INODE=$(stat -c %i "$1")
	start python3 -c 'import fcntl, signal, sys, time
signal.signal(signal.SIGIO, signal.SIG_IGN)
file = open(sys.argv[1], "r+")
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
print("held", flush=True)
time.sleep(600)' "$1" >lease.log
	LEASE=$STARTED
	within 5 test -s lease.log
}

agent_traces() {
	status && [[ $(jq -r '[.devices[].name] | sort | join(" ")' status.json) == "$1" ]]
}

# Direct I/O on DISK, of 4 KiB random reads unless the options say otherwise.
load() {
	fio --name=load --filename="$DISK" --direct=1 --rw=randread --bs=4k --io_size=1T \
		--norandommap --randrepeat=0 --output=fio.log "$@"
}

# under_load COMMAND...: for `within`, to wait on the learner. One batch of I/O may not be enough,
# since the agent learns nothing from a second in which the disk looked slow.
under_load() {
	"$@" && return
	dd if="$DISK" of=/dev/null bs=4k count=1000 iflag=direct status=none
	return 1
}

# The reads and writes that the kernel has counted on DISK.
kernel_count() {
	awk '{ print $1 + $5 }' "/sys/block/${DISK#/dev/}/stat"
}

# An I/O every 200 us. After every 500th, a stall of 60 slow ones. Every 97th is a flush.
stalling_trace() {
	awk 'BEGIN {
		srand(1); print "issue_ns,latency_ns,op,bytes,tid"
		for (i = 0; i < 8000; i++)
			printf "%d,%d,%s,4096,7\n", i * 200000, (i % 500 < 60 ? 1500000 : 50000) + rand() * 9000, i % 97 ? "R" : "F"
	}'
}

# needs_unpacked PACKAGE: puts its programs on the path. Installing it would start a server.
needs_unpacked() {
	local folder=$ROOT/build/$1
	if [[ ! -d $folder ]]; then
		apt-get -qq download "$1" 2>/dev/null || skip "apt cannot download $1"
		dpkg -x "$1"_*.deb "$folder.$$"
		# Another test may have got there first.
		mv -T "$folder.$$" "$folder" || rm -r "$folder.$$"
	fi
	PATH=$folder/usr/bin:$PATH
}

needs_prometheus() {
	needs_unpacked prometheus
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

scrape() {
	curl --silent --fail --max-time 5 --noproxy '*' "http://127.0.0.1:$1/metrics"
}

run_test() {
	set -euo pipefail
	TEST=$1 WORK=$(mktemp -d)
	cd "$WORK"
	trap 'finish_test $?' EXIT
	trap 'exit 130' INT TERM
	"$1"
}

finish_test() {
	set +e
	(($1 == 0 || $1 >= SKIPPED && $1 <= LEFT_OUT)) || tail -n 40 agent.log status.json 2>/dev/null
	eval "${UNDO:-}"
	cd / && rm -rf --one-file-system "$WORK"
	exit "$1"
}

run_tests() {
	local name result began failures=0 log
	for name in $(compgen -A function test_); do
		grep -q "^$name() *[{(]" "$0" || fail "tests/run cannot find $name: start a line of $0 with \"$name() {\""
	done
	log=$(mktemp)
	# shellcheck disable=SC2046 # function names hold no spaces
	(($#)) || set -- $(compgen -A function test_)
	for name in "$@"; do
		began=$SECONDS
		(run_test "$name") >"$log" 2>&1
		case $? in
		0) result=passed ;;
		"$SKIPPED") result=skipped ;;
		"$LEFT_OUT") continue ;;
		*) result=failed failures=1 ;;
		esac
		echo "$result $name (${KERNEL_RELEASE:-$BUILD}, $((SECONDS - began)) s)" | tee -a "${RESULTS:-/dev/null}"
		[[ $result == passed ]] || sed 's/^/    /' "$log"
	done
	rm -f "$log"
	return $failures
}
