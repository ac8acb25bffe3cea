# shellcheck shell=bash
# bench/run forecast

# A filesystem fills and empties three times while threads come and go. The emulated SSD's stalls
# depend on neither, except through the writes that they cause.
vary_the_load() {
	local turn
	for turn in 1 4 2 6 1 3 6 2 4; do
		fio --directory="$1" --direct=1 --time_based --runtime=2 --rate_process=poisson --output=/dev/null \
			--name=reads --filename=old --size=16m --rw=randread --numjobs=$turn --rate_iops=800 \
			--name=writes --filename="new$turn" --size=$((12 * turn))m --rw=write --bs=64k --rate_iops=$((60 * turn)) \
			--create_on_open=1
		((turn != 6)) || rm "$1"/new*
	done
}

record_emulated() {
	echo "recording an emulated SSD" >&2
	start_emulated_ssd --seed "$1" --jitter 0.3
	mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 "$DISK"
	mkdir -p "$WORK/mount"
	export -f vary_the_load
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount bash -c 'mount "$1" "$2" && blkcast record "$1" -o "$3" -- bash -c "vary_the_load \"\$0\"" "$2"' \
		bash "$DISK" "$WORK/mount" "$WORK/emulated-$1.csv"
	stop "$STARTED"
}

benchmark() {
	local traces=() ablations=yes argument
	for argument; do
		case $argument in
		--no-ablations) ablations='' ;;
		-*) usage 2 >&2 ;;
		*) traces+=("$argument") ;;
		esac
	done
	((${#traces[@]})) || traces=("$DATA"/traces/*.csv.gz)
	make_work_dir
	bench-forecast nets "${traces[@]}" >"$WORK/rows"
	[[ -z $ablations ]] || bench-forecast ablations "${traces[@]}" >>"$WORK/rows"
	if [[ $ablations ]] && ((EUID == 0)); then
		record_emulated 1
		record_emulated 2
		bench-forecast features "$WORK"/emulated-*.csv >>"$WORK/rows"
	elif [[ $ablations ]]; then
		echo "skipping the ablations of space and threads: recording needs root" >&2
	fi
	jq -rsf "$ROOT/bench/forecast/tables.jq" "$WORK/rows"
}
