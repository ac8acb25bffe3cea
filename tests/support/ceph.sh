# shellcheck shell=bash
# A Ceph cluster of one's own, on loopback, from Debian's programs. It needs root, and only `start`
# from its caller, so that a benchmark can use it as a test does.

# shellcheck source=tests/support/recipes.sh
source "$(dirname "${BASH_SOURCE[0]}")/recipes.sh"

# start_monitor FOLDER: makes a cluster in a new folder, which the user nobody must be able to reach,
# and points the clients at it. Sets MONITOR.
start_monitor() {
	mkdir -m 755 "$1"
	CEPH_DIR=$(realpath "$1")
	export CEPH_CONF=$CEPH_DIR/ceph.conf
	local fsid port
	fsid=$(</proc/sys/kernel/random/uuid)
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	local address="[v2:127.0.0.1:$port]"
	# With no cache of data, reads reach the disks as they do when the data is larger than memory.
	install -m 644 /dev/stdin "$CEPH_CONF" <<-EOF
		[global]
		fsid = $fsid
		mon_host = $address
		public_addr = 127.0.0.1
		cluster_addr = 127.0.0.1
		keyring = $CEPH_DIR/ceph.\$name.keyring
		run_dir = $CEPH_DIR
		crash_dir = $CEPH_DIR
		admin_socket = ""
		log_to_file = false
		mon_cluster_log_to_file = false
		osd_crush_chooseleaf_type = 0
		osd_pool_default_pg_autoscale_mode = off
		[mon]
		mon_data = $CEPH_DIR/mon
		mon_data_avail_crit = 0
		paxos_propose_interval = 0.1
		[osd]
		osd_data = $CEPH_DIR/\$name
		osd_class_load_list = ""
		osd_open_classes_on_start = false
		osd_scrub_load_threshold = 0
		bluestore_cache_autotune = false
		bluestore_default_buffered_read = false
		bluestore_fsck_on_mkfs = false
	EOF
	local keyring=$CEPH_DIR/ceph.mon.a.keyring admin=$CEPH_DIR/ceph.client.admin.keyring
	ceph-authtool --create-keyring "$admin" --gen-key --name client.admin --cap mon 'allow *' --cap osd 'allow *' >/dev/null
	ceph-authtool --create-keyring "$keyring" --gen-key --name mon. --cap mon 'allow *' --import-keyring "$admin" >/dev/null
	monmaptool --create --fsid "$fsid" --addv a "$address" "$CEPH_DIR/monmap" >/dev/null
	ceph-mon --mkfs --id a --monmap "$CEPH_DIR/monmap" --keyring "$keyring"
	start ceph-mon --foreground --id a --public-addrv "$address" 2>>"$CEPH_DIR/log"
	# shellcheck disable=SC2034 # for the caller
	MONITOR=$STARTED
}

# make_osd ID DEVICE [DB_DEVICE [WAL_DEVICE]]
make_osd() {
	local data=$CEPH_DIR/osd.$1 keyring=$CEPH_DIR/ceph.osd.$1.keyring uuid
	uuid=$(</proc/sys/kernel/random/uuid)
	mkdir "$data"
	ln -s "$2" "$data/block"
	[[ -z ${3:-} ]] || ln -s "$3" "$data/block.db"
	[[ -z ${4:-} ]] || ln -s "$4" "$data/block.wal"
	ceph-authtool --create-keyring "$keyring" --gen-key --name "osd.$1" >/dev/null
	printf '{"cephx_secret": "%s"}' "$(ceph-authtool --print-key --name "osd.$1" "$keyring")" |
		ceph --connect-timeout 100 osd new "$uuid" "$1" -i - >/dev/null
	ceph-osd --mkfs --id "$1" --osd-uuid "$uuid" 2>>"$CEPH_DIR/log"
}

start_osd() {
	start ceph-osd --foreground --id "$1" 2>>"$CEPH_DIR/log"
}

# Makes the pool "data", with a copy on each of three OSDs. Writing waits until they have started.
fill_pool() {
	ceph osd pool create data 64 2>/dev/null
	timeout 300 rados --pool data bench 300 write -b 4096 --max-objects 1000 --no-cleanup >/dev/null
}

# start_reads IN_FLIGHT: random reads until the end. A line for each second goes to standard output.
start_reads() {
	start rados --pool data bench 3000 rand --concurrent-ios "$1" --no-verify
}

# Follows the docs, with nobody as the agent's user. Sets OPTIONS for the agent.
admit_agent() {
	run_recipe ceph-keyring /etc/ceph "$CEPH_DIR" '-o blkcast' '-o nobody'
	recipe_options ceph-options
	OPTIONS+=(--user nobody)
}

# The primary affinity of each OSD, to five places.
affinities() {
	ceph osd dump --format json | jq -r '[.osds[].primary_affinity * 1e5 | round / 1e5] | join(" ")'
}
