# shellcheck shell=bash
# bench/run slowness

benchmark() {
	local argument traces=("$DATA"/traces/*.csv.gz)
	[[ -e ${traces[0]} ]] || traces=()
	for argument; do
		[[ ! -f $argument && $argument != --kind* && $argument != --days* ]] || traces=()
	done
	exec bench-slowness "$@" "${traces[@]}"
}
