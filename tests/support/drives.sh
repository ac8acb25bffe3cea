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
