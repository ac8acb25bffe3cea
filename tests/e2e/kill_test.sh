#!/bin/bash
# SIGKILL at random moments.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

train_for_ever() {
	while blkcast smart train fleet.csv --method rule -o model 2>/dev/null; do :; done
}

has_begun() {
	grep -q "running as" agent.log
}

# Each start polls eight drives and stores their readings; every tenth lasts until a model is due.
test_a_hundred_kills_lose_no_reading_and_break_no_model() {
	needs_root
	plain_build_only
	takes_long
	local round name trainer
	RANDOM=1
	nvme_fleet 1 2 400 | grep -e ^date -e NV1-001 | replay sda
	for name in b c d e f g h; do
		sed "s/NV1-001/NV1-00$name/g" drives/sda >drives/sd$name
	done
	nvme_fleet 1 30 12 >fleet.csv
	blkcast smart train fleet.csv --method rule -o model
	head -n 2 fleet.csv | import /dev/stdin
	export_history | tail -n +2 | cut -d, -f1,2 | sort >before
	make_loop 16M
	for round in {1..100}; do
		PATH=$PWD/bin:$PATH blkcast run "$DISK" --state-dir state --run-dir run --listen off --smart 1s --retrain 1s 2>agent.log &
		AGENT=$!
		until has_begun; do
			kill -0 $AGENT
			sleep 0.01
		done
		if ((round % 10 == 0)); then
			load --number_ios=600
			within 60 under_load disk_is '.threshold_ns > 0'
			load --number_ios=4000
			sleep "$((round % 30 == 0)).$((RANDOM % 10))"
			((round != 10)) || within 60 under_load disk_is '.rounds > 0'
		fi
		set -m
		train_for_ever &
		trainer=$!
		set +m
		sleep "$(printf 0.%03d $((RANDOM % 120)))"
		kill -KILL -- $AGENT -$trainer
		wait $AGENT $trainer 2>/dev/null || true

		! grep -e "damaged" -e "cannot use" agent.log || fail "in round $round"
		export_history | tail -n +2 | cut -d, -f1,2 | sort >after
		same "$(comm -23 before after)" ""
		mv after before
		head -n 2 fleet.csv | blkcast smart predict /dev/stdin --model model >/dev/null
	done
	(($(wc -l <before) > 80)) || fail "too little was stored for the test to mean much"
	python3 -c 'import sqlite3; assert sqlite3.connect("state/disks/smart.sqlite").execute("PRAGMA integrity_check").fetchall() == [("ok",)]'
	compgen -G 'state/disks/*-k5.safetensors' || fail "the agent never stored a model"
	start_agent "$DISK"
	prints_nothing find state -name '*.bad*' -o -name '*.part'
	stop_agent
}

run_tests "$@"
