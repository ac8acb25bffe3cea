#!/bin/bash
# Weights for load balancers, and the recipes of docs/moving-reads.md that need no md or Ceph.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/recipes.sh
source "$ROOT/tests/support/recipes.sh"
# shellcheck source=tests/support/sick_disks.sh
source "$ROOT/tests/support/sick_disks.sh"
# shellcheck source=tests/support/dead_disks.sh
source "$ROOT/tests/support/dead_disks.sh"
# shellcheck source=tests/support/postgres.sh
source "$ROOT/tests/support/postgres.sh"

export no_proxy='*'

# ask TEXT: sends exactly that to the agent check on PORT.
ask() (
	exec 3<>"/dev/tcp/127.0.0.1/$PORT"
	printf %s "$1" >&3
	timeout 5 head -n 1 <&3
)

weight_is() {
	[[ $(ask "$1"$'\n') == "$2" ]]
}

# plugin_says STATUS PATTERN COMMAND...
plugin_says() {
	local status=0
	"${@:3}" >out || status=$?
	same "$status $(wc -l <out)" "$1 1"
	grep -q -- "$2" out || fail "no \"$2\" in: $(<out)"
}

start_service_that_takes_weights() {
	start python3 -u -c 'import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_PUT(self):
        print(self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(204)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()' "$1" >weights 2>/dev/null
}

test_every_way_of_asking_gives_the_weight_of_a_sick_disk_and_sees_it_recover() {
	needs_root
	also_under_tsan
	make_loop 16M
	local well=$DISK metrics service text
	make_disk_that_can_sicken
	local name=${DISK#/dev/} point="$PWD/my data"
	mkfs.ext4 -q "$DISK"
	mount_at "$DISK" "my data" -o ro
	PORT=$(free_port) metrics=$(free_port) service=$(free_port)
	start_service_that_takes_weights "$service"
	chmod 755 .
	recipe hook :9564 ":$metrics" :8080 ":$service" >program
	chmod 755 program
	recipe_options hook-agent /usr/local/bin/blkcast-hook "$PWD/program"
	start_agent "$DISK" "$well" "${HURRIED[@]}" "${OPTIONS[@]}" --listen "127.0.0.1:$metrics" --agent-check "127.0.0.1:$PORT"
	local http=(:9564 ":$metrics" /srv/db1 "${point// /%20}") plugin=(run_recipe plugin /srv/db1 "'$point'" /run/blkcast run)
	within 10 disk_is '.condition == "healthy" and .completed > 400'
	same "$(ask "$point"$'\n')" 100%
	same "$(run_recipe http-limit "${http[@]}")" 100%
	plugin_says 0 '^BLKCAST OK - 1 of 1 .* | weight=100% slowness=1' "${plugin[@]}"

	kill -USR1 "$DRIVE"
	within 10 disk_is '.lasting_slow and .slowness > 10'
	within 5 grep -q "^/weights/$name [0-9][0-9]\?%$" weights
	# A pause holds the figures still.
	order pause "$point" --for 1h --reason 'a|b'
	sleep 0.5
	disk_is '(.weight - 100 / .slowness | fabs) <= 0.5 or .weight == 1'
	local weight id
	weight=$(jq -r '.devices[] | select(.paused).weight' status.json)% id=$(jq -r '.pauses[0].id' status.json)
	for text in "$name" "$DISK" "${DISK}p2" "$id" "$point" " $point/"$'\r' ""; do
		same "$text: $(ask "$text"$'\n')" "$text: $weight"
	done
	same "$(ask "$name")" "$weight"
	same "$(ask "")" "$weight"
	same "$(ask "$well"$'\n')" 100%
	ln -s "$DISK" link
	for text in "$PWD/link" "$point/lost+found" "/dev/../dev/$name" "${name}0000" /; do
		same "$(ask "$text"$'\n')" "100% #unknown disk"
	done
	same "$(grep -c 'a check asked about' agent.log)" 1

	same "$(run_recipe http "${http[@]}")" "$weight"
	exits 22 503 run_recipe http-limit "${http[@]}"
	same "$(run_recipe http-limit "${http[@]}" limit=10 limit=10000)" "$weight"
	same "$(run_recipe http-limit :9564 ":$metrics")" "100% #unknown disk"
	exits 22 400 run_recipe http-limit "${http[@]}" limit=10 limit=high
	plugin_says 2 "^BLKCAST CRITICAL - 0 of 1 .*$name is sick.*: a?b | weight=$weight slowness=" "${plugin[@]}"
	plugin_says 1 '^BLKCAST WARNING - 1 of 2' order check --limit 10000
	plugin_says 0 '^BLKCAST OK' order check "$well"
	plugin_says 3 '^BLKCAST UNKNOWN - "sdzz" is no traced disk' order check sdzz
	plugin_says 3 '^BLKCAST UNKNOWN' order check --limit high
	order status | grep "^$name is given a weight of $weight"

	order resume
	kill -USR2 "$DRIVE"
	within 15 weight_is "$point" 100%
	within 5 grep -q "^/weights/$name 100%$" weights
	stop_agent
	plugin_says 3 '^BLKCAST UNKNOWN - no agent is running' "${plugin[@]}"
}

test_a_sick_disk_gets_no_full_weight_while_its_record_is_being_read() {
	needs_root
	also_under_tsan
	make_disk_that_can_sicken
	local metrics
	PORT=$(free_port) metrics=$(free_port)
	local options=("$DISK" "${HURRIED[@]}" --listen "127.0.0.1:$metrics" --agent-check "127.0.0.1:$PORT")
	start_agent "${options[@]}"
	within 10 disk_is '.condition == "healthy" and .completed > 400'
	kill -USR1 "$DRIVE"
	within 10 disk_is .lasting_slow
	stop_agent
	hold_lease state/disks/*-baseline.safetensors
	start_agent "${options[@]}"
	# With no baseline, it takes the sick speed for normal.
	within 10 disk_is '.condition == "healthy" and .weight == null'
	same "$(ask "$DISK"$'\n' | cut -d: -f1)" "#no weight yet"
	same "$(run_recipe http-limit :9564 ":$metrics" /srv/db1 "$DISK" | cut -d: -f1)" "#no weight yet"
	plugin_says 3 '^BLKCAST UNKNOWN - 0 of 1 [^|]*$' order check
	halt "$LEASE" || true
	within 5 disk_is .lasting_slow
	[[ $(ask "$DISK"$'\n') == [1-9]?([0-9])% ]] || fail "the weight is not that of a sick disk"
	stop_agent
}

test_no_client_holds_up_another_and_a_vanished_disk_gets_the_least() {
	needs_root
	also_under_tsan
	runs_alone
	make_loop 16M
	mkfs.ext4 -q "$DISK"
	local point=$PWD/$'caf\xe9\tdata'
	mount_at "$DISK" "${point##*/}" -o ro
	PORT=$(free_port)
	exits 2 "expected HOST:PORT" blkcast run --agent-check "$PORT"
	start_agent "$DISK" --agent-check "127.0.0.1:$PORT"
	exits 1 "cannot answer agent checks" blkcast run "$DISK" --state-dir other --run-dir other-run --listen off --agent-check "127.0.0.1:$PORT"
	python3 - "$PORT" "$DISK" <<-'EOF'
		import contextlib, random, socket, struct, sys
		def connect():
		    return socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=5)
		random.seed(1)
		waiting = []
		for number in range(400):
		    waiting.append(connect())
		    with contextlib.suppress(OSError):
		        waiting[-1].sendall([b"", b"lo", b"x" * 50000, random.randbytes(600)][number % 4])
		    if number % 7 == 0:
		        waiting[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
		        waiting.pop().close()
		    if number % 20 == 0:
		        with connect() as link:
		            link.sendall(sys.argv[2][:4].encode())
		            link.sendall(sys.argv[2][4:].encode() + b"\n")
		            assert link.makefile().read() == "100%\n"
	EOF
	same "$(ask "$point"$'\n')" 100%
	lose_capacity
	within 10 weight_is "$point" 1%
	within 5 weight_is "" 1%
	plugin_says 2 "${DISK#/dev/} has vanished | weight=1%" order check "$point"
	stop_agent
}

test_the_library_recipe_builds_a_program_that_reads_its_copies() {
	needs_root
	plain_build_only
	local copy disks=()
	head -c 300000 /dev/urandom >original
	for copy in a b; do
		make_loop 16M
		mkfs.ext4 -q "$DISK"
		mount_at "$DISK" $copy
		cp original $copy/file
		disks+=("$DISK")
	done
	start_agent "${disks[@]}"
	ln -s "$ROOT/examples" .
	PKG_CONFIG_PATH=$ROOT/build LD_LIBRARY_PATH=$ROOT/build run_recipe library /run/blkcast run /mnt/ "" 2>said
	cmp whole original
	same "$(grep -c 'blocks from' said) $(wc -l <said)" "2 2"
	stop_agent
}

test_haproxy_moves_postgresql_off_a_sick_disk_and_back_and_no_transaction_fails() {
	needs_root
	plain_build_only
	measures_latency
	takes_long
	find_postgres || skip "needs PostgreSQL"
	command -v haproxy || skip "needs HAProxy"
	"$ROOT/bench/run" balancer --short 2>agent.log | tee printed | tail -n 1 >status.json
	holds '[.[] | objects | .[]] | length == 13 and all(.failed == 0 and .transactions > 0 and .disk_reads_each > 2 and (.weights | min) > 0)' status.json
	holds '.healthy.blkcast | .weights == [100, 100] and (.to_db1 - 0.5 | fabs) < 0.1' status.json
	holds '.["one-sick"] | .none.to_db1 > 0.4 and (.blkcast | .to_db1 < 0.25 and .weights[0] < 30 and .weights[1] == 100)' status.json
	holds '.recovering.blkcast.weights == [100, 100] and (.["both-sick"].blkcast.weights | min) < 100' status.json
}

run_tests "$@"
