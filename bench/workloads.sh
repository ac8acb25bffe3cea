# shellcheck shell=bash
# bench/run workloads

JOBS=$ROOT/bench/workloads
SMALL_FILES_MB=64 # the most that a job needs beyond its one large file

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

# Sets COMMAND and TOOL: filebench's own workload if it is installed, or else the fio job.
choose_command() {
	local script
	for script in "${FILEBENCH_WORKLOADS:-/usr/local/share/filebench/workloads}/$1.f" "/usr/share/filebench/workloads/$1.f"; do
		if command -v filebench >/dev/null && [[ -r $script ]]; then
			# shellcheck disable=SC2016 # filebench's variable
			sed -e 's/^set $dir=.*/set $dir=./' -e '/^run/d' -e "\$a run $seconds" "$script" >"$WORK/job.f"
			grep -q '^set .dir=\.$' "$WORK/job.f" || die "$script does not say which directory it writes to"
			TOOL=filebench COMMAND=(filebench -f "$WORK/job.f")
			return
		fi
	done
	TOOL=fio COMMAND=(fio --output="$WORK/fio.log" "$JOBS/$1.fio")
	"${COMMAND[@]}" --create_only=1 && sync -f .
}

run_workload() {
	mkdir "$1" && cd "$1" || exit 1
	choose_command "$1"
	echo "== $1, by $TOOL"
	blkcast record "$mount" -o "$traces/$1.csv.gz" -- "${COMMAND[@]}" >&2
	cd .. && rm -r "$1"
	if blkcast eval "$traces/$1.csv.gz" 2>"$WORK/why"; then
		blkcast eval "$traces/$1.csv.gz" --json 2>/dev/null >"$WORK/score"
	else
		tail -n 1 "$WORK/why" | tee /dev/stderr | jq -R '{not_scored: .}' >"$WORK/score"
	fi
	jq --arg name "$1" --arg tool $TOOL '{($name): ({$tool} + .)}' "$WORK/score" >>"$WORK/results"
	echo
}

benchmark() {
	local folder='' names=() fill='' seconds=30 megabytes=1024 traces='' mount name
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
	jq -sc add "$WORK/results"
}
