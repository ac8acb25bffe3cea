# shellcheck shell=bash
# bench/run workloads

JOBS=$ROOT/bench/workloads
SMALL_FILES_MB=64 # the most that a job needs beyond its one large file
MIN_IOS=500       # reads and writes in a trace; fewer cannot both train and test a net

# shellcheck source=bench/workloads/filebench.sh
source "$JOBS/filebench.sh"

free_mb() {
	df --block-size=1M --output=avail . | tail -n 1
}

# Real data, since an SSD does not count as used what was only reserved.
fill_to() {
	local size used
	read -r size used < <(df --block-size=1M --output=size,used . | tail -n 1)
	local wanted=$((size * $1 / 100 - used)) spare=$(($(free_mb) - megabytes - SMALL_FILES_MB))
	((wanted < spare)) || wanted=$spare
	((wanted > 0)) || return 0
	echo "filling the filesystem with $wanted MiB" >&2
	fio --name=ballast --rw=write --bs=1m --size="${wanted}m" --fallocate=none --end_fsync=1 --output="$WORK/fio.log"
}

# record_fio NAME TRACE: sets PROBLEM if it fails.
record_fio() {
	local command=(fio --output="$WORK/fio.log" "$JOBS/$1.fio")
	if ! "${command[@]}" --create_only=1 >&2 || ! sync -f .; then
		PROBLEM="fio could not make its files"
	elif ! blkcast record "$mount" -o "$2" -- "${command[@]}" >&2; then
		PROBLEM="fio or its recording failed"
	fi
}

# Prints the evaluation and puts it in $WORK/score, or sets PROBLEM. A busy disk that was never slow
# leaves nothing to forecast, which is a finding and not a failure.
evaluate() {
	local ios why
	ios=$(zgrep -c ',[RW],' "$1") || true
	if ((ios < MIN_IOS)); then
		PROBLEM="only $ios reads and writes reached the disk, and scoring needs $MIN_IOS; try more --seconds"
	elif ! { blkcast eval "$1" && blkcast eval "$1" --json >"$WORK/score"; } 2>"$WORK/why"; then
		why=$(tail -n 1 "$WORK/why")
		if [[ $why == *"so there is nothing to "@(learn|score)* ]]; then
			echo "not scored: $why"
			jq -n --arg why "$why" '{not_scored: $why}' >"$WORK/score"
		else
			PROBLEM="the evaluation failed: $why"
		fi
	fi
}

run_workload() {
	local trace=$traces/$1.csv.gz tool=fio
	PROBLEM=''
	find_filebench "$1"
	[[ -z $SCRIPT ]] || tool=filebench
	echo "== $1, by $tool, because $CHOICE"
	mkdir "$1" && cd "$1" || exit 1
	if [[ $SCRIPT ]]; then
		record_filebench "$mount" "$trace" "$seconds"
	else
		record_fio "$1" "$trace"
	fi
	cd .. && rm -r "$1"
	[[ $PROBLEM ]] || evaluate "$trace"
	if [[ $PROBLEM ]]; then
		echo "$1 failed: $PROBLEM" >&2
		failed+=("$1")
		jq -n --arg why "$PROBLEM" '{failed: true, not_scored: $why}' >"$WORK/score"
	fi
	jq --arg name "$1" --arg tool $tool --arg tool_reason "$CHOICE" '{($name): ({$tool, $tool_reason} + .)}' \
		"$WORK/score" >>"$WORK/results"
	echo
}

benchmark() {
	local folder='' names=() failed=() fill='' seconds=30 megabytes=1024 traces='' mount name
	while (($#)); do
		case $1 in
		--fill | --seconds | --megabytes)
			[[ ${2:-} =~ ^[1-9][0-9]{0,8}$ ]] || usage 2 >&2
			printf -v "${1#--}" %s "$2" && shift
			;;
		--keep)
			[[ -d ${2:-} ]] || die "--keep needs a directory"
			traces=$(readlink -e "$2") && shift
			;;
		-*) usage 2 >&2 ;;
		*) if [[ -z $folder ]]; then folder=$1; else names+=("$1"); fi ;;
		esac
		shift
	done
	[[ -n $folder && ${fill:-0} -lt 100 ]] || usage 2 >&2
	[[ -d $folder ]] || die "$folder is not a directory; the workloads write only to files"
	((${#names[@]})) || names=(random mixed varmail webserver fileserver oltp)
	for name in "${names[@]}"; do
		[[ $name =~ ^[a-z]+$ && $name != common && -r $JOBS/$name.fio ]] || die "there is no workload \"$name\""
	done
	mount=$(findmnt --noheadings --first-only --output TARGET --target "$folder")
	if [[ ${FILEBENCH_WORKLOADS:-} ]]; then
		[[ -d $FILEBENCH_WORKLOADS ]] || die "FILEBENCH_WORKLOADS: $FILEBENCH_WORKLOADS is not a directory"
		FILEBENCH_WORKLOADS=$(readlink -f "$FILEBENCH_WORKLOADS")
	fi

	make_work_dir_as_root
	traces=${traces:-$WORK}
	scratch_files+=("$(mktemp -d -p "$(readlink -f "$folder")" blkcast-workloads-XXXXXX)")
	cd "${scratch_files[-1]}" || exit 1
	blkcast record "$mount" -o "$WORK/probe.csv" -- true 2>"$WORK/why" || die "$(<"$WORK/why")"
	(($(free_mb) >= megabytes + SMALL_FILES_MB)) ||
		die "$folder has under $((megabytes + SMALL_FILES_MB)) MiB free; give a smaller --megabytes"
	[[ -z $fill ]] || fill_to "$fill"
	export SECONDS_TO_RUN=$seconds MEGABYTES=$megabytes
	for name in "${names[@]}"; do
		run_workload "$name"
	done
	((${#failed[@]} == 0)) || echo "bench/run: these workloads failed: ${failed[*]}" >&2
	jq -sc add "$WORK/results"
	((${#failed[@]} == 0))
}
