# shellcheck shell=bash
# bench/run failure

benchmark() {
	local files=$DATA/smart/st4000dm000-2018
	[[ $# -gt 0 && $* != --no-papers ]] || set -- "$@" "$files-train.csv.xz" --test "$files-test.csv.xz"
	exec bench-failure "$@"
}
