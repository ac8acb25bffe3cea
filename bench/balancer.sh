# shellcheck shell=bash
# Two PostgreSQL servers behind HAProxy, each with an emulated disk and an agent of its own. HAProxy
# and the agents are set up by the recipe in docs/moving-reads.md.

# shellcheck source=tests/support/postgres.sh
source "$ROOT/tests/support/postgres.sh"
# shellcheck source=tests/support/recipes.sh
source "$ROOT/tests/support/recipes.sh"

LONGEST_WAIT_S=90 # for a weight to change
ROWS=8             # that a transaction reads, each at a random place
declare -A PORTS DRIVES

unused_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_replica NUMBER: the server dbNUMBER, on a loopback address of its own.
start_replica() {
	local name=db$1 address=127.0.0.1$1
	# Real-time priority keeps the emulated disk's time on a busy machine.
	start chrt --fifo 1 blkcast-emussd --size 512MiB --gc-every 0 --seed $((SRANDOM >> 1)) \
		--latency "$latency" --sick-latency "$sick_latency" >"$WORK/$name.device"
	DRIVES[$name]=$STARTED
	await test -s "$WORK/$name.device"
	mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=1 -O ^has_journal "$(<"$WORK/$name.device")"
	mkdir "$WORK/$name"
	mount -o noatime "$(<"$WORK/$name.device")" "$WORK/$name"
	mounts+=("$WORK/$name")
	start_postgres "$WORK/$name/data" -h "$address" -c fsync=off -c autovacuum=off 2>>"$WORK/postgres.log"
	fill_postgres "$scale" 2>>"$WORK/postgres.log"
	keep_postgres_uncached
	recipe_options haproxy-agent 10.0.0.1:9565 "$address:$agent_port"
	start_agent "$name-agent" "$WORK/$name" "${OPTIONS[@]}" --time-scale "$time_scale"
}

# The recipe as it stands is the policy blkcast. The others leave out its checks, or balance otherwise.
section_for() {
	local edits=(-e "s/^listen replicas/listen $1/")
	[[ $1 == blkcast* ]] || edits+=(-e 's/ agent-check//')
	[[ $1 != *leastconn ]] || edits+=(-e 's/balance roundrobin/balance leastconn/')
	recipe haproxy 127.0.0.1:5433 "127.0.0.1:${PORTS[$1]}" 9565 "$agent_port" :5432 ":$PGPORT" \
		10.0.0.1 127.0.0.11 10.0.0.2 127.0.0.12 /srv/ "$WORK/" | sed "${edits[@]}"
}

start_haproxy() {
	local policy
	for policy in none leastconn blkcast blkcast-leastconn; do
		PORTS[$policy]=$(unused_port)
		section_for $policy
	done >"$WORK/haproxy.cfg"
	cat >>"$WORK/haproxy.cfg" <<-EOF
		frontend stats
		    bind $WORK/stats
		    mode http
		    timeout client 5s
		    stats uri /
		global
		    maxconn 256
	EOF
	start haproxy -db -f "$WORK/haproxy.cfg" 2>"$WORK/haproxy.log"
	await servers_of blkcast
}

# servers_of POLICY: each server's weight and connections so far, as HAProxy has them.
servers_of() {
	curl --silent --fail --noproxy '*' --unix-socket "$WORK/stats" 'http://localhost/;csv' | awk -F, -v pool="$1" '
		NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		$1 == pool && $2 ~ /^db/ {
			printf "%s{\"weight\": %d, \"connections\": %d}", n++ ? ", " : "[", $at["weight"], $at["stot"]
		}
		END { print "]" }'
}

reads_so_far() {
	awk '{ sum += $1 } END { print sum }' "/sys/block/$(basename "$(<"$WORK/db1.device")")/stat" \
		"/sys/block/$(basename "$(<"$WORK/db2.device")")/stat"
}

write_transaction() {
	local row
	for ((row = 0; row < ROWS; row++)); do
		echo "\\set aid$row random(1, $((100000 * scale)))"
	done
	echo "select sum(abalance) from pgbench_accounts where aid in ($(seq -s, -f ':aid%g' 0 $((ROWS - 1))));"
}

# start_load POLICY SECONDS: a time counts from when the transaction was due, so it includes connecting.
start_load() {
	start pgbench --host 127.0.0.1 --port "${PORTS[$1]}" --no-vacuum --connect --client 32 --jobs 4 --rate "$rate" \
		--time "$2" --file "$WORK/transaction.sql" --log --log-prefix "$WORK/times" >"$WORK/pgbench.log" 2>&1
}

# measure CASE POLICY [CONDITION]: for the time of a run, or until that holds for the weights db1 and db2.
measure() {
	local before reads began=$EPOCHREALTIME aborted=0 db1 db2
	echo "$1: $2" >&2
	before=$(servers_of "$2") reads=$(reads_so_far)
	start_load "$2" $(($# == 2 ? seconds : LONGEST_WAIT_S))
	while (($# == 3)); do
		sleep 1
		read -r db1 db2 < <(servers_of "$2" | jq -r 'map(.weight) | @tsv')
		kill -0 "$STARTED" 2>/dev/null || die "$1: the weights are still $db1 and $db2. $(<"$WORK/pgbench.log")"
		# That is how pgbench tells itself that its time is up.
		if (($3)); then kill -ALRM "$STARTED" && break; fi
	done
	wait "$STARTED" || { aborted=1 && cat "$WORK/pgbench.log" >&2; }
	forget "$STARTED"
	awk '{ print $3 ~ /^[0-9]+$/ ? $3 : "null" }' "$WORK"/times.* | jq -sc --arg case "$1" --arg policy "$2" \
		--argjson before "$before" --argjson after "$(servers_of "$2")" --argjson aborted $aborted \
		--argjson reads $(($(reads_so_far) - reads)) --argjson began "${began/,/.}" "$STATISTICS"'
		(map(numbers / 1000) | sort) as $ms | [0, 1 | $after[.].connections - $before[.].connections] as $sent |
		{$case, $policy, seconds: (now - $began | places(1)), transactions: ($ms | length),
		 failed: (length - ($ms | length) + $aborted), mean_ms: ($ms | add / length | places(2)),
		 p99_ms: ($ms[($ms | length) * 0.99 | floor] | places(2)),
		 disk_reads_each: ($reads / length | places(1)), to_db1: ($sent[0] / ($sent | add) | places(3)),
		 weights: ($after | map(.weight))}' >>"$WORK/results"
	rm "$WORK"/times.*
}

# The rivals' turns on a sick disk come after the recovery, so that only steered load shows it.
play() {
	measure warm-up blkcast
	for policy in none leastconn blkcast; do measure healthy "$policy"; done
	kill -USR1 "${DRIVES[db1]}"
	measure falling-sick blkcast 'db1 < 100'
	measure one-sick blkcast
	measure one-sick blkcast-leastconn
	kill -USR2 "${DRIVES[db1]}"
	measure recovering blkcast 'db1 == 100 && db2 == 100'
	kill -USR1 "${DRIVES[db1]}"
	for policy in none leastconn; do measure one-sick "$policy"; done
	kill -USR1 "${DRIVES[db2]}"
	measure second-falling-sick blkcast
	for policy in none leastconn blkcast; do measure both-sick "$policy"; done
	kill -USR2 "${DRIVES[@]}"
}

report() {
	jq -sr --argjson load "$(cut -d' ' -f1 /proc/loadavg)" "$STATISTICS"'
		def pad(n): tostring | " " * (n - length) + .;
		map(select(.case != "warm-up")) | .[0].mean_ms as $healthy |
		map(.mean_vs_healthy = (.mean_ms / $healthy | places(2))) |
		(["CASE", "POLICY", "SECONDS", "MEAN ms", "x HEALTHY", "P99 ms", "TO DB1", "WEIGHTS", "FAILED"],
		 (.[] | [.case, .policy, .seconds, .mean_ms, .mean_vs_healthy, .p99_ms, .to_db1, (.weights | join("/")), .failed]) |
		 (.[:2] | map(pad(20))) + (.[2:] | map(pad(10))) | add),
		(reduce .[] as $run ({load_average: $load}; .[$run.case][$run.policy] = ($run | del(.case, .policy))) | tojson)
	' "$WORK/results"
}

benchmark() {
	local seconds=15 rate=30 scale=8 time_scale=1 latency=100us sick_latency=20ms agent_port policy
	while (($#)); do
		[[ $1 == --short || $# -gt 1 ]] || usage 2 >&2
		case $1 in
		--short) seconds=2 rate=20 scale=2 time_scale=2 latency=1ms ;;
		--time) seconds=$2 && shift ;;
		--rate) rate=$2 && shift ;;
		--latency) latency=$2 && shift ;;
		--sick-latency) sick_latency=$2 && shift ;;
		*) usage 2 >&2 ;;
		esac
		shift
	done
	[[ $seconds =~ ^[1-9][0-9]*$ && $rate =~ ^[1-9][0-9]*$ ]] || die "--time and --rate take whole numbers"
	PATH=$PATH:/usr/sbin:/sbin
	if ! find_postgres || ! command -v haproxy >/dev/null; then
		die "this needs PostgreSQL and HAProxy: run \`sudo make deps\`"
	fi
	make_work_dir_as_root
	keep_cores_awake
	chmod 755 "$WORK"
	PGPORT=$(unused_port) agent_port=$(unused_port)
	export PGPORT
	start_replica 1
	start_replica 2
	start_haproxy
	write_transaction >"$WORK/transaction.sql"
	play
	report
}
