#!/bin/bash
# The table of `blkcast stalls`, which folds repeats, and the report on a disk with constant blips.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/support/logbook.sh
source "$ROOT/tests/support/logbook.sh"

export TZ=UTC NOW=1767225600 # 2026-01-01

# keep_stalls FILTER: `blip(SECONDS)` gives one of 60 ms that long after NOW, which `by(NAME)` blames.
keep_stalls() {
	jq -n 'def blip(s): {ago: (-(s + 0.25) / 3600), name: "sda", mounts: ["/srv"], duration_s: 0.1, worst_ns: 6e7,
			lost_ns: 1e8, cause: "device", explanation: "device: nothing", delayed_text: "etcd, 2",
			victims: [{name: "etcd", cgroup: "/", delayed: 2, lost_ns: 1e8}]};
		def by(name): . + {cause: "writes", explanation: "writes: \(name)", culprits: [{name: name, cgroup: "/"}]};'"$1" |
		keep stalls
}

# With no date, and one space between cells.
table() {
	blkcast stalls --state-dir state "$@" | sed 's/2026-01-01 //g; s/  */ /g'
}

test_repeats_fold_though_causes_culprits_and_disks_interleave() {
	keep_stalls 'range(100) | 10 * . | blip(.), (blip(. + 1) | by("tar")), (blip(. + 2) | by("dd")),
		(blip(. + 3) | by("dd") | .culprits[0].cgroup = "/other"), blip(. + 4) + {name: "sdb"},
		blip(. + 5) + {id: "its successor"}'
	same "$(table)" "TIME DISK MOUNT COUNT UNTIL LASTED WORST DELAYED CAUSE
00:00:00 sda /srv 100 00:16:30 10s 60ms etcd, 200 device: nothing
00:00:01 sda /srv 100 00:16:31 10s 60ms etcd, 200 writes: tar
00:00:02 sda /srv 100 00:16:32 10s 60ms etcd, 200 writes: dd
00:00:03 sda /srv 100 00:16:33 10s 60ms etcd, 200 writes: dd
00:00:04 sdb /srv 100 00:16:34 10s 60ms etcd, 200 device: nothing
00:00:05 sda /srv 100 00:16:35 10s 60ms etcd, 200 device: nothing"
	same "$(table --at '2026-01-01 00:00:01' | grep ' UTC ')" "00:00:01 UTC sda writes: tar"
	same "$(table --at '2026-01-01 00:16:31' | grep ' UTC ')" "00:16:31 UTC sda writes: tar"

	table --json | holds 'length == 600'
	same "$(table --evidence | grep -c ' UTC ')" 600
	same "$(table --worst 50 | wc -l)" 51
}

test_a_worse_a_longer_an_unended_and_a_much_later_stall_keep_their_rows() {
	keep_stalls 'blip(0), blip(10) + {duration_s: 30, worst_ns: 3e10}, blip(50), blip(60) + {worst_ns: 9e8},
		blip(70) + {duration_s: 20}, blip(100) + {cut_short: "the agent stopped"}, blip(110),
		blip(7200), blip(7210)'
	same "$(table | cut -d' ' -f1,4-7)" "TIME COUNT UNTIL LASTED WORST
00:00:00 3 00:01:50 300ms 60ms
00:00:10 1 - 30s 30s
00:01:00 1 - 100ms 900ms
00:01:10 1 - 20s 60ms
00:01:40 1 - 100ms+ 60ms
02:00:00 2 02:00:10 200ms 60ms"
}

test_stalls_that_grow_little_by_little_do_not_hide_in_one_row() {
	keep_stalls 'range(10) | blip(.) + {worst_ns: (5e7 * pow(2; .))}'
	same "$(table | cut -d' ' -f7 | xargs)" "WORST 100ms 400ms 1.6s 6.4s 25.6s"
}

test_a_folded_row_has_the_worst_ones_cause_and_whoever_lost_most_in_all() {
	keep_stalls 'def db(ns): {name: "postgres", cgroup: "/system.slice/db.service", delayed: 700, lost_ns: ns};
		blip(0), (blip(1) | .victims += [db(9e7)] | .worst_ns = 1.5e8 | .explanation = "device: the worst"),
		(blip(2) | .victims = [db(1.5e8)])'
	same "$(table | tail -n +2)" "00:00:00 sda /srv 3 00:00:02 300ms 150ms db, 1,400 +1 device: the worst"
}

test_with_no_repeats_there_is_no_count() {
	keep_stalls 'blip(0), (blip(1) | by("tar"))'
	same "$(table)" "TIME DISK MOUNT LASTED WORST DELAYED CAUSE
00:00:00 sda /srv 100ms 60ms etcd, 2 device: nothing
00:00:01 sda /srv 100ms 60ms etcd, 2 writes: tar"
}

test_each_trace_is_a_disk_of_its_own() {
	mkdir a b
	awk 'BEGIN {
		print "issue_ns,latency_ns,op,bytes,tid"
		for (ms = 0; ms < 140000; ms += held + 10) {
			held = ms >= 60000 && ms % 30000 == 0 ? 3000 : 0
			printf "%.0f,%.0f,R,4096,7\n", ms * 1e6, held * 1e6 + 1e5
		}
	}' | tee a/t.csv >b/t.csv
	same "$(blkcast stalls a/t.csv b/t.csv | grep -Ec '^\+60\.0s +t.csv +- +3 +\+123\.[0-9]s ')" 2
}

test_thousands_of_blips_flood_neither_the_table_nor_the_report() {
	keep_stalls 'range(5000) | blip(15 * .) | if .ago < -10 then by("tar") else . end'
	same "$(table | cut -d' ' -f4 | xargs)" "COUNT 2400 2600"
	blkcast report --state-dir state --since "$(((EPOCHSECONDS - NOW) / 3600 + 1))h" -o host.html
	grep -q '>5,*000 stalls' host.html
	(($(stat -c %s host.html) < 100000)) || fail "the report has $(stat -c %s host.html) bytes"
}

run_tests "$@"
