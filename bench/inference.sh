# shellcheck shell=bash
# bench/run inference

benchmark() {
	[[ $# -le 1 && ${1:-} != -* ]] || usage 2 >&2
	local trace=${1:-$DATA/traces/virtio-write-bursts.csv.gz}
	make_work_dir
	"$ROOT/packaging/install-packages" python3-onnx >&2
	MAKEFLAGS='' make -s -C "$ROOT" build/bench-inference >&2
	blkcast train "$trace" -o "$WORK/model" --until 0.6 --threshold p90
	# Debian's own Python, which has Debian's packages.
	/usr/bin/python3 "$ROOT/bench/inference/to_onnx.py" "$WORK/model" "$WORK/model.onnx"
	bench-inference "$WORK/model" "$WORK/model.onnx" "$trace"
}
