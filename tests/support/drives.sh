# shellcheck shell=bash
# For the test scripts about drive health.
# shellcheck source=tests/support/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/shell.sh"

needs_data() {
	[[ -d $SHARED/data/smart ]] || skip "needs real SMART data; see BLKCAST_SHARED in docs/testing.md"
}

import() {
	blkcast smart import --state-dir "${STATE:-state}" "$@"
}

export_history() {
	blkcast smart export --state-dir "${STATE:-state}"
}

# nvme_fleet SEED DRIVES DAYS
nvme_fleet() {
	awk -v seed="$1" -v drives="$2" -v days="$3" -f "$ROOT/tests/support/nvme_fleet.awk"
}

drive_is() {
	status && holds --arg device "$1" "first(.drives[] | select(.device == \$device) | $2)" status.json
}

# replay NAME: turns Backblaze rows, header first, into that drive's reports from smartctl.
replay() {
	mkdir -p bin drives
	chmod 777 drives
	cp "$ROOT/tests/programs/smartctl" bin/
	jq -Rsc 'split("\n") | map(split(",")) | .[0] as $names | .[1:-1][] | [$names, .] | transpose |
		map({(.[0]): (.[1] | tonumber? // .)}) | add |
		{smartctl: {}, model_name: .model, serial_number, smart_status: {passed: true},
			local_time: {time_t: (.date + "T12:00:00Z" | fromdate)}} +
		if .media_errors then {device: {protocol: "NVMe"}, nvme_smart_health_information_log: del(.failure)}
		else {rotation_rate: 5900, ata_smart_attributes: {table: [to_entries[] | select(.value != "") |
			{id: (.key | capture("smart_(?<id>.*)_raw").id | tonumber), raw: {value}}]}} end' >"drives/$1"
}
