#!/bin/bash
# The report, as Chromium shows it. With SCREENSHOTS set, they are kept in that folder.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"
# shellcheck source=tests/support/logbook.sh
source "$ROOT/tests/support/logbook.sh"

export TZ=UTC

# Leaves in `seen` what the browser made of a page: a line for each fact, and then its text, first
# as it opens and then unfolded. In `opening` is the first of those. A phone's width is checked too.
look_at() {
	command -v chromium >/dev/null || skip "needs Chromium; run \`sudo make deps\`"
	is_sound "$1"
	sed '/Content-Security-Policy/d' "$1" - >probed.html <<-'EOF'
		<script>
		const all = (root, selector) => [...root.querySelectorAll(selector)];
		const box = element => element.getBoundingClientRect();
		const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
		const faults = page => all(page, "figure").flatMap(figure => {
			const texts = all(figure, "text").filter(text => box(text).width), frame = box(figure),
				width = getComputedStyle(figure).overflowX == "auto" ? figure.scrollWidth : frame.width;
			return texts.filter(text => box(text).left < frame.left - 1 || box(text).right > frame.left + width + 1 ||
				box(text).height < 11 || texts.some(other => other != text && meet(box(text), box(other))));
		}).map(text => text.textContent).concat(page.documentElement.scrollWidth > page.defaultView.innerWidth ? "sideways" : []);
		const opening = document.body.innerText, phone = document.createElement("iframe");
		all(document, "details").forEach(details => details.open = true);
		const facts = [`plots ${all(document, "figure").length}`, `injected ${all(document, "b").length}`,
			`faults ${faults(document)}.`], unfolded = document.body.innerText;
		phone.width = 375;
		phone.srcdoc = document.documentElement.outerHTML.replace(/<script>[^]*/, "");
		phone.onload = () => document.body.textContent =
			["", ...facts, `faults ${faults(phone.contentDocument)}.`, opening, "UNFOLDED", unfolded].join("\n");
		document.body.append(phone);
		</script>
	EOF
	local browser=(chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking
		--user-data-dir="$PWD/profile" "--window-size=1160,1500")
	HOME=$PWD "${browser[@]}" --dump-dom "file://$PWD/probed.html" >dom 2>browser.log
	sed '1,/<body>/d' dom >seen
	sed '/^UNFOLDED/,$d' seen >opening
	[[ -z ${SCREENSHOTS:-} ]] || HOME=$PWD "${browser[@]}" --screenshot="$SCREENSHOTS/${1%.html}.png" "file://$PWD/$1" 2>>browser.log
	same "$(grep -E '^(injected|faults) ' seen | xargs)" "injected 0 faults . faults ."
}

is_sound() {
	! grep -Ei '<script|<link|<img|src=|href=|url\(|["MLV> ]-?(nan|inf)' "$1" || fail "the page is not self-contained, or has a bad number"
}

shows() {
	grep -Eq -- "$1" "${2:-opening}" || fail "no \"$1\" in: $(<"${2:-opening}")"
}

# Five minutes from 03:00:00. A reader is slowed by a writer's surge at 03:01:00, and at 03:03:20 one
# of its reads takes 7 s.
incident_trace() {
	awk 'BEGIN {
		print "issue_ns,latency_ns,op,bytes,tid,pid,command,cgroup,unix_time"
		for (ms = 0; ms < 300000; ms += 10) {
			surge = ms >= 60000 && ms < 66000
			if (ms <= 200000 || ms > 207000)
				printf "%d000000,%d000,R,4096,7,7,postgres,/system.slice/postgresql.service,%s\n", ms,
					ms == 200000 ? 7000000 : surge ? 80000 : 100 + ms % 70, ms ? "" : "1798772400"
			if (surge || ms % 2000 == 0)
				printf "%d100000,%d000,W,1048576,8,8,<b>tar,/system.slice/backup.service,\n", ms, surge ? 90000 : 900
			if (ms % 1000 == 0 && (ms < 200000 || ms > 207000))
				printf "%d200000,2000000,F,0,7,7,postgres,/system.slice/postgresql.service,\n", ms
		}
	}'
}

test_a_traces_report_shows_all_of_it_and_explains_its_stalls() {
	incident_trace >incident.csv
	blkcast report incident.csv -o incident.html --model "$ROOT/tests/release/latency.safetensors"
	same "$(stat -c %a incident.html)" 600
	look_at incident.html
	shows 'over 5m 0s, from 2027-01-01 03:00:00 UTC'
	shows '^2 stalls'
	shows $'^#1\t03:0(1:00|0:59)\t.*\tpostgresql, .*\twrites: backup.service \\(&lt;b&gt;tar\\), 10[0-9] MB/s'
	shows $'^#2\t03:03:20\t7s\t7s\t.*\tdevice: '
	shows '^Reads .*slowest 7s, for postgresql.service \(postgres\)'
	same "$(grep -Eo '^(Reads|Writes|Flushes|Discards) ' opening | xargs)" "Reads Writes Flushes"
	same "$(sed -n '/^Load by process/,/^Would/p' opening | awk '/service/ { print $1, $2, $NF }' | xargs)" \
		"backup.service (&lt;b&gt;tar) writes postgresql.service (postgres) reads postgresql.service (postgres) flushes"
	# The axis covers the part that was trained on, and the forecasts keep to it.
	shows '>03:01<' incident.html
	sed -n '/The part that was forecast/,/figure>/p' incident.html | grep '>03:04:00<'
	# The long read is one line at full strength, across 7 s of the 240 columns.
	shows 'stroke="var\(--blue\)" opacity="1.00" d="M160 [0-9]+\.5h6M' incident.html
	shows '^Stall #2, close up'

	TZ=XST-5:30 blkcast report incident.csv -o incident.html --model "$ROOT/tests/release/latency.safetensors"
	shows '>08:33:20<' incident.html
	shows '>08:31<' incident.html
}

test_a_steady_load_stays_level_where_only_a_sample_was_kept() {
	awk 'BEGIN {
		print "issue_ns,latency_ns,op,bytes,tid,lost"
		for (ms = 0; ms < 10000; ms++)
			if (ms >= 5000 || ms % 1000 < 50)
				printf "%d000000,1000000,R,4000,7,%d\n", ms, (ms > 0 && ms <= 5000 && ms % 1000 == 0) * 1900
	}' >sampled.csv
	blkcast report sampled.csv -o sampled.html
	shows 'Some I/O is missing' sampled.html
	shows 'stroke="var\(--grey\)"[^>]* d="M2 .5h1M3 ' sampled.html
	shows '>4\.[0-2] MB/s<' sampled.html
	shows 'd="M0 100(V[0-9]h1){10}V100z' sampled.html
}

test_a_trace_with_too_little_to_train_on_lacks_only_the_forecasts() {
	local rows
	for rows in 0,7000000000,R,4096,7,ok 0,0,F,0,0,ok '5,90,D,512,1,unfinished 6,90,W,512,1,lost' \
		"$(seq -f '%g000,5000,W,4096,1,error' 20)" \
		'0,5,R,1,1,ok 7000000000000000000,1000000000000000000,W,4294967295,2,ok'; do
		tr ' ' '\n' <<<"issue_ns,latency_ns,op,bytes,tid,outcome $rows" >short.csv
		blkcast report short.csv -o short.html
		is_sound short.html
		shows 'There are no forecasts' short.html
		shows 'class="heat"[^>]* d="M' short.html
		shows '>(thread [0-9]|unknown)<' short.html
	done
	# It names no process, so it is as readable as any other file.
	same "$(stat -c %a short.html)" "$(stat -c %a short.csv)"
}

test_a_reports_size_does_not_grow_with_its_stalls_or_threads() {
	awk 'BEGIN {
		print "issue_ns,latency_ns,op,bytes,tid"
		for (i = 0; i < 90000; i++) {
			printf "%.0f,%.0f,R,4096,%d\n", now, i % 300 == 299 ? 3e9 : 1e5, i + 1
			now += i % 300 == 299 ? 3e9 : 1e8
		}
	}' >many.csv
	blkcast report many.csv -o many.html --model "$ROOT/tests/release/latency.safetensors"
	look_at many.html
	shows '^300 stalls'
	shows 'Only the 20 that lost most'
	shows '^All others .* in 89,992 reads'
	(($(stat -c %s many.html) < 500000))
}

test_a_traces_report_has_its_plots_and_the_scores_of_eval() {
	stalling_trace >'<b>trace.csv'
	blkcast report '<b>trace.csv' -o trace.html
	look_at trace.html
	grep -qx 'plots 8' seen
	shows '^No stall was found'
	grep -q 'blkcast: &lt;b&gt;trace.csv' seen
	blkcast eval '<b>trace.csv' >eval.txt
	awk '$1 == "mobilenet" { print $1 "\t" $2 "\t" $3 "\t" $6 }' eval.txt >row
	grep -qxFf row seen
	same "$(grep -A4 '^READS' opening | xargs)" "$(grep -A4 '^READS' eval.txt | xargs)"
	grep -q '^steered by the net' seen
}

test_a_trace_with_no_slow_run_still_gets_a_report() {
	stalling_trace | awk -F, -v OFS=, 'NR > 1 { $2 = 50000 } NR < 300' >calm.csv
	blkcast report calm.csv -o calm.html
	grep -q 'no net was trained' calm.html
	grep -q 'too few reads to steer' calm.html
	same "$(grep -c '<figure' calm.html)" 6
	is_sound calm.html
	exits 1 "would overwrite" blkcast report calm.csv -o calm.csv
	exits 1 "run the agent" blkcast report --state-dir absent -o calm.html
	exits 2 "expected a TRACE or --state-dir" blkcast report -o calm.html
}

test_a_state_directorys_report_ranks_drives_and_shows_why() {
	awk 'BEGIN {
		print "date,serial_number,model,smart_5_raw,smart_187_raw,smart_188_raw,smart_197_raw,smart_198_raw,smart_194_raw"
		for (day = 1; day <= 31; day++) {
			bad = day > 22 ? 16 * (day - 22) : 0
			printf "2026-01-%02d,A-well,ST4,0,0,0,0,0,%d\n", day, 30 + day % 3
			printf "2026-01-%02d,B-scuffed,ST4,%d,0,0,0,0,31\n", day, (day > 15) * 8
			if (day != 12) printf "2026-01-%02d,<b>C-sick,ST4,%d,%d,0,%d,%d,33\n", day, bad / 2, bad / 8, bad, bad
		}
	}' | import /dev/stdin
	nvme_fleet 1 1 40 | awk -F, '$4 != 1' | import /dev/stdin
	blkcast report --state-dir state -o health.html
	look_at health.html
	same "$(grep $'^warning\t' opening | cut -f2 | xargs)" "&lt;b&gt;C-sick B-scuffed NV1-000"
	same "$(grep -E $'\t(ok|warning)\t' opening | cut -f1 | xargs)" "&lt;b&gt;C-sick B-scuffed NV1-000"
	shows $'^A-well\tST4\tok\t' seen
	grep -q 'pending sectors 0 to 144 in 9 days; change point on 2026-01-23' seen
	same "$(grep -c '<strong>SiaDFP' health.html)" 3
	grep -E 'C-sick\s.*warning(\s[0-9.]+%\*?){4}\s' seen
	same "$(grep -c 'other opinions: siadfp .*, asldp .*, earlybird ' health.html)" 3

	exits 1 "would overwrite" blkcast report --state-dir state -o state/disks/smart.sqlite
	blkcast smart mark '<b>C-sick' retired --state-dir state
	blkcast report --state-dir state -o health.html
	same "$(sed '1,/<h2>Drives/d' health.html | grep -o '<td class="[a-z]*"' | cut -d'"' -f2 | xargs)" "warning warning ok retired"

	nvme_fleet 2 36 40 >fleet.csv
	blkcast smart train fleet.csv --method siadfp -o nvme
	exits 1 "would overwrite" blkcast report --state-dir state --smart-model nvme -o nvme
	blkcast report --state-dir state --smart-model nvme -o health.html
	same "$(grep -c '<strong>SiaDFP' health.html) $(grep -c 'second opinion' health.html)" "4 3"
}

test_a_state_directorys_report_opens_on_what_needs_attention() {
	mkdir -p state/disks
	blkcast report --state-dir state -o host.html
	shows 'Nothing on record needs attention' host.html
	shows 'no SMART history' host.html

	keep events <<-'EOF'
		{"ago": 400, "event": "slower_than_peers_start", "name": "sda", "ratio": 1.84}
		{"ago": 390, "event": "slow_start", "name": "sdb", "ratio": 3.5}
		{"ago": 380, "event": "slow_end", "name": "sdb", "reason": "recovered"}
		{"ago": 90, "event": "slow_start", "name": "sdc", "ratio": 4.61}
		{"ago": 80, "event": "slow_end", "name": "sdc", "reason": "recovered"}
		{"ago": 60, "event": "disk_vanished", "name": "sdd", "why": "open"}
		{"ago": 58, "event": "disk_returned", "name": "sdx", "old_name": "sdd"}
		{"ago": 30, "event": "slow_start", "name": "sdc", "ratio": 12.3}
		{"ago": 20, "event": "slower_than_peers_start", "name": "sda", "ratio": 1.9, "resumed": true}
		{"ago": 9, "event": "unresponsive_start", "name": "sde", "reason": "resetting"}
		{"ago": 8.99, "event": "unresponsive_end", "name": "sde", "reason": "the disk has gone"}
		{"ago": 8.99, "event": "disk_vanished", "name": "sde", "why": "mounted", "mounts": ["/srv/<b>"]}
		{"ago": 5, "event": "drive_missing", "name": "sdg"}
		{"ago": 2, "event": "a_later_kind", "name": "sdf"}
		{"ago": 1, "event": "missed", "name": null, "count": 3}
	EOF
	jq -n 'range(400; 0; -1) | {ago: (. / 2 - 0.1), name: (if . == 7 then "sdc" else "nvme\(. % 9)n1" end), mounts: ["/srv"],
		duration_s: 4, worst_ns: (2e7 * (. % 13 + 1)), lost_ns: (if . == 7 then 9e11 else 1e9 + . end), delayed_text: "<b>db, 12"} +
		if . % 3 == 0 then {cause: "writes", explanation: "writes: <b>tar"} else {cause: "device", explanation: "device: nothing"} end' |
		keep stalls
	blkcast report --state-dir state -o host.html
	same "$(stat -c %a host.html)" 600
	look_at host.html
	same "$(sed -n '/^State/,/ stalls, by/p' opening | grep $'\t' | cut -f1,2 | tr '\t\n' ' ;')" \
		"State Disk or drive;sick sdc (/srv);vanished sde (/srv/&lt;b&gt;);was unresponsive sde (/srv/&lt;b&gt;);slower than peers sda;missing sdg;had vanished sdd;"
	shows 'It became sick, at 12.3 times .* 2 times'
	shows 'It recovered 2h 0m later'
	shows '^336 stalls, by time lost'
	shows 'the 64 earlier stalls'
	grep -A6 -m1 '^Began' opening | grep '15m 0s'
	shows '^4 more disks'
	shows 'a_later_kind' seen
	! grep -q sdb seen || fail "a spell that ended long ago is shown"
	blkcast report --state-dir state -o host.html --since 30d
	shows 'was sick</td>' host.html
	shows '>400 stalls, by' host.html
	exits 1 "would overwrite" blkcast report --state-dir state -o state/stalls/stalls.db
}

test_a_real_stall_leads_from_the_hosts_report_to_its_own() {
	needs_root
	mkfifo control
	# Slow enough that a busy host does not make it late.
	make_emulated_ssd --gc-every 0 --latency 20ms --control control
	start_agent "$DISK" --rule-only
	ln -s "$(command -v fio)" '<b>reader'
	start ./'<b>reader' --thread --name=r --filename="$DISK" --direct=1 --rw=randread --rate_iops=40 \
		--time_based --runtime=300 --output=fio.log
	within 10 disk_is '.completed > 80'
	echo "freeze 3s" >control
	within 30 compgen -G 'state/stalls/*.csv.gz'
	stop_agent
	mv state "it's state"
	SUDO_UID=65534 blkcast report --state-dir "it's state" -o host.html
	same "$(stat -c '%a %u' host.html)" "600 65534"
	look_at host.html
	shows $'\t&lt;b&gt;reader, [0-9]+\tdevice: '
	eval "$(sed -n 's/^sudo \(blkcast report \)/\1/p' seen | sed -n 1p)"
	look_at stall.html
	shows 'There are no forecasts'
	shows "the agent's record of ${DISK#/dev/}"
	shows '^Reads .*slowest [23](\.[0-9]+)?s, for .*&lt;b&gt;reader'
}

run_tests "$@"
