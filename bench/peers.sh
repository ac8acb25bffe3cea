# shellcheck shell=bash
# bench/run peers

benchmark() {
	(($#)) || set -- "$DATA/failslow/perseus.csv.xz" "$DATA/failslow/perseus-labels.csv"
	exec bench-peers "$@"
}
