# shellcheck shell=bash
# bench/run nvme

benchmark() {
	local argument folder=("$DATA/nvme")
	for argument; do
		[[ ! -d $argument ]] || folder=()
	done
	exec bench-nvme "$@" "${folder[@]}"
}
