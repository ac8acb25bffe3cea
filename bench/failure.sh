# shellcheck shell=bash
# bench/run failure

benchmark() {
	local files=$DATA/smart/st4000dm000-2018
	[[ $# -gt 0 && $1 != --no-papers && $1 != --method ]] ||
		set -- "$@" "$DATA/smart/six-families-2013-2016.csv.xz" "$files-train.csv.xz" \
			--test "$files-test.csv.xz" --papers "$files-train.csv.xz"
	exec bench-failure "$@"
}
