# shellcheck shell=bash
# For bench/run workloads: finds filebench's own workloads, adapts them, and records them.

FILEBENCH_SLACK_SECONDS=600 # for making its files and stopping; beyond that it has hung

# find_filebench NAME: sets SCRIPT to filebench's workload of that name, or to nothing, and CHOICE
# to the reason.
# shellcheck disable=SC2034 # for the caller
find_filebench() {
	local program folder
	SCRIPT='' CHOICE="filebench is not on the PATH"
	program=$(command -v filebench) || return 0
	CHOICE="filebench has no $1.f"
	for folder in "${FILEBENCH_WORKLOADS:-}" \
		{"$(dirname "$(readlink -f "$program")")/..",/usr/local,/usr}/share/filebench/workloads; do
		[[ $folder && -r $folder/$1.f ]] || continue
		SCRIPT=$(readlink -f "$folder/$1.f")
		CHOICE="it is installed, with $SCRIPT"
		return
	done
}

# adapt_script SCRIPT SECONDS: prints it, changed as follows.
# - It works in ./scratch. filebench's parser takes no path that starts with a dot.
# - It reads with O_DIRECT. Its files fit in the page cache, where reads would never reach the disk.
#   A file that is also appended to stays buffered, since the appends are not aligned.
# - It lacks two attributes that the oltp.f of 1.5-alpha3 has and its parser refuses.
# - Its files are on the disk before the run begins.
adapt_script() {
	# shellcheck disable=SC2016 # filebench's variables
	sed -E -e 's/^set \$dir=.*/set $dir=scratch/' -e 's/^set \$directio=.*/set $directio=1/' \
		-e 's/,(filesizegamma|cached)=[^,]*//g' -e '/^\s*((ps)?run\b|create files)/d' "$1" |
		sed -Ez 's/(flowop openfile [^\n]*)(\n\s*flowop readwholefile [^\n]*)(\n\s*flowop closefile )/\1,directio\2,directio\3/g'
	printf '\n%s' 'create files' 'system "sync -f ."' "run $2"
	echo
}

# filebench needs fixed addresses. It lowers kernel.shmmax for good, and when it fails it leaves
# semaphores and a large file in /tmp, so it gets namespaces of its own. timeout makes it a process
# group, and passes a signal on to all its workers.
start_filebench() {
	local layer
	layer=$(mktemp -d -p "$WORK")
	# shellcheck disable=SC2016 # the inner shell expands them
	start timeout --verbose --kill-after 5 $(($2 + FILEBENCH_SLACK_SECONDS)) unshare --ipc --mount sh -ec '
		mount -t tmpfs none "$1" && mkdir "$1/upper" "$1/work"
		mount -t overlay -o "lowerdir=/tmp,upperdir=$1/upper,workdir=$1/work" none /tmp ||
			echo "filebench may leave a file /tmp/filebench-shm-*"
		exec setarch -R filebench -f /dev/fd/3' sh "$layer" 3<"$1"
}

# record_filebench MOUNT TRACE SECONDS: runs SCRIPT in the working directory, and records the run
# without the making of its files. Sets PROBLEM if it fails.
record_filebench() {
	local log=$WORK/filebench.log status=0
	# shellcheck disable=SC2016 # filebench's variable
	if ! grep -q '^set \$dir=' "$SCRIPT"; then
		PROBLEM="$SCRIPT does not say which directory it writes to"
		return
	fi
	adapt_script "$SCRIPT" "$3" >"$WORK/job.f"
	mkdir scratch
	start_filebench "$WORK/job.f" "$3" >"$log" 2>&1
	while kill -0 "$STARTED" 2>/dev/null && ! grep -q 'Running\.\.\.' "$log"; do
		sleep 0.1
	done
	if kill -0 "$STARTED" 2>/dev/null; then
		blkcast record "$1" -o "$2" --duration "$3s" -- tail --pid "$STARTED" -s 0.1 -f /dev/null >&2 ||
			PROBLEM="the recording failed"
	fi
	wait "$STARTED" || status=$?
	kill -KILL -- "-$STARTED" 2>/dev/null || true # workers that outlived it
	forget "$STARTED"

	# It also exits with 0 after a syntax error, or when it could not start its workers.
	if ((status != 0)); then
		PROBLEM="filebench failed with status $status"
	elif ! grep -q "Run took $3 seconds" "$log" || ! grep 'IO Summary' "$log" >&2; then
		PROBLEM="filebench did not finish its run"
	fi
	[[ -z $PROBLEM ]] || tail -n 20 "$log" >&2
}
