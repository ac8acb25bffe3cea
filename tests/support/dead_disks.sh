# shellcheck shell=bash
# For the tests of disks that stop answering or vanish.

# library_says COPY OTHER FILTER: see tests/programs/asker.c.
library_says() {
	"$ROOT/$BUILD/tests/programs/asker" run "$1" "$2" >library.json && holds "$3" library.json
}

# shellcheck disable=SC2034 # for the test scripts
AVOIDED='.state == "slow" and .expected_ns > 1e9 and .picked == 0' IN_USE='.state == "fast" and .picked > 0.5'

host_is() {
	status && holds "$1" status.json
}

# raised KINDS [PREFIX]: those are the events so far that begin so, apart from lasting slowness. They
# are left in events.json.
raised() {
	blkcast events --run-dir run --once |
		jq -c --arg prefix "${2:-}" 'select(.event | startswith($prefix) and (test("^slow_") | not))' >events.json &&
		[[ $(jq -r .event events.json | xargs) == "$1" ]]
}

# The kernel too takes away the capacity of a drive that has died.
lose_capacity() {
	truncate -s 0 "$(<"/sys/block/${DISK#/dev/}/loop/backing_file")"
	losetup --set-capacity "$DISK"
}

# Makes every reader of that file wait, as a hung disk can, until `unblock`.
block_file() {
	[[ -p blocker ]] || mkfifo -m 666 blocker
	mount --bind blocker "$1"
	defer umount --lazy "$1"
}

# unblock FILE TEXT: the reader that waits gets the text.
unblock() {
	umount --lazy "$1"
	echo "$2" >blocker
}
