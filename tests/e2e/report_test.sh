#!/bin/bash
# The report, as Chromium shows it. With SCREENSHOTS set, they are kept in that folder.
# shellcheck source=tests/support/drives.sh
source "$(dirname "$0")/../support/drives.sh"

# Leaves in `seen` what the browser made of a page: a line for each fact, and then its text.
look_at() {
	command -v chromium >/dev/null || skip "needs Chromium; run \`sudo make deps\`"
	! grep -Ei '<script|<link|<img|src=|href=|url\(|["ML ]-?(nan|inf)' "$1" || fail "the page is not self-contained, or has a bad number"
	sed '/Content-Security-Policy/d' "$1" - >probed.html <<-'EOF'
		<script>
		const outside = [...document.querySelectorAll("svg text")].filter(text => {
			const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
			return own.left < frame.left - 1 || own.right > frame.right + 1;
		});
		const facts = [`plots ${document.querySelectorAll("svg").length}`, `clipped ${outside.length}`,
			`shapes ${document.querySelectorAll("rect").length}`, `injected ${document.querySelectorAll("b").length}`,
			`sideways ${document.documentElement.scrollWidth > innerWidth}`, document.body.innerText];
		document.body.textContent = "\n" + facts.join("\n");
		</script>
	EOF
	local browser=(chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking
		--user-data-dir="$PWD/profile" "--window-size=1160,1500")
	HOME=$PWD "${browser[@]}" --dump-dom "file://$PWD/probed.html" >seen 2>browser.log
	[[ -z ${SCREENSHOTS:-} ]] || HOME=$PWD "${browser[@]}" --screenshot="$SCREENSHOTS/${1%.html}.png" "file://$PWD/$1" 2>>browser.log
	same "$(grep -E '^(clipped|injected|sideways) ' seen | xargs)" "clipped 0 injected 0 sideways false"
}

test_a_traces_report_has_its_plots_and_the_scores_of_eval() {
	stalling_trace >'<b>trace.csv'
	blkcast report '<b>trace.csv' -o trace.html
	look_at trace.html
	grep -qx 'plots 4' seen
	grep -Eqx 'shapes [0-9]{3,}' seen
	grep -q 'blkcast: &lt;b&gt;trace.csv' seen
	blkcast eval '<b>trace.csv' >eval.txt
	awk '$1 == "mobilenet" { print $1 "\t" $2 "\t" $3 "\t" $6 }' eval.txt >row
	grep -qxFf row seen
	same "$(grep -A4 '^READS' seen | xargs)" "$(grep -A4 '^READS' eval.txt | xargs)"
	grep -q '^steered by the net' seen
}

test_a_trace_with_no_slow_run_still_gets_a_report() {
	stalling_trace | awk -F, -v OFS=, 'NR > 1 { $2 = 50000 } NR < 300' >calm.csv
	blkcast report calm.csv -o calm.html
	grep -q 'no net was trained' calm.html
	grep -q 'too few reads to steer' calm.html
	same "$(grep -c '<svg' calm.html) $(grep -Eci '["ML ]-?(nan|inf)' calm.html)" "2 0"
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
	same "$(grep -E $'\t(ok|warning)\t' seen | cut -f1 | xargs)" "&lt;b&gt;C-sick B-scuffed NV1-000 A-well"
	grep -q 'pending sectors 0 to 144 in 9 days; change point on 2026-01-23' seen
	same "$(grep -c '<title>SiaDFP' health.html)" 3
	grep -E 'C-sick\s.*warning(\s[0-9.]+%\*?){4}\s' seen
	same "$(grep -c 'other opinions: siadfp .*, asldp .*, earlybird ' health.html)" 3

	exits 1 "would overwrite" blkcast report --state-dir state -o state/disks/smart.sqlite
	blkcast smart mark '<b>C-sick' retired --state-dir state
	blkcast report --state-dir state -o health.html
	same "$(grep -o '<td class="[a-z]*"' health.html | cut -d'"' -f2 | xargs)" "warning warning ok retired"

	nvme_fleet 2 36 40 >fleet.csv
	blkcast smart train fleet.csv --method siadfp -o nvme
	exits 1 "would overwrite" blkcast report --state-dir state --smart-model nvme -o nvme
	blkcast report --state-dir state --smart-model nvme -o health.html
	same "$(grep -c '<title>SiaDFP' health.html) $(grep -c 'second opinion' health.html)" "4 3"
}

run_tests "$@"
