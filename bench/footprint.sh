# shellcheck shell=bash
# All the memory that a tracer costs, for the benchmarks and the tests.

# bpf_maps PID...: a JSON array of the maps that they hold, and of the maps within those.
bpf_maps() {
	local pid id ids inner
	ids=$(for pid; do cat "/proc/$pid"/fdinfo/* 2>/dev/null || true; done | awk '/^map_id:/ { print $2 }' | jq -sc .)
	inner=$(for id in $(bpftool --json map show | jq --argjson ids "$ids" '.[] | select(.type == "array_of_maps" and IN(.id; $ids[])) | .id'); do
		bpftool --json map dump id "$id"
	done | jq -sc '[.[][] | .inner_map_id // (.value | arrays | reverse |
		reduce (.[][2:] | explode[] | if . > 96 then . - 87 else . - 48 end) as $digit (0; 16 * . + $digit))]')
	bpftool --json map show | jq --argjson ids "$ids" --argjson inner "$inner" 'map(select(IN(.id; $ids[], $inner[])))'
}

# footprint_bytes PID: its and its children's share of resident memory, their page tables, and their BPF maps.
# A map counts once, in full, however much of it a process has touched.
footprint_bytes() {
	local pids pid
	mapfile -t pids < <(echo "$1" && pgrep -P "$1")
	for pid in "${pids[@]}"; do cat "/proc/$pid"/{smaps,status} 2>/dev/null || true; done |
		awk -v maps="$(bpf_maps "${pids[@]}" | jq 'map(.bytes_memlock) | add // 0')" '/^[0-9a-f]+-/ { is_map = /bpf-map$/ }
			/^Pss:/ && !is_map || /^VmPTE:/ { kb += $2 } END { printf "%.0f\n", kb * 1024 + maps }'
}
