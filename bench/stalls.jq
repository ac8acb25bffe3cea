# The figures and tables of `bench/run stalls`, from `bench-stalls judge`. It follows $STATISTICS.

def count(condition): map(select(condition)) | length;
def is_right: .right_cause and .right_culprit;
def errors(figure): map(figure | values | fabs) | sort |
	{median: (median | places(2)), p90: (.[length * 0.9 | ceil - 1] | places(2))};
def rival(blame): {right_culprit: count(blame == "right"), bystanders_blamed: count(blame == "bystander")};

def score: {
	planted: length, found: count(.found), right_cause: count(.right_cause),
	right_culprit: count(.right_culprit), right: count(is_right), right_victim: count(.right_victim),
	bystanders_blamed: count(.blames_bystander), split: count(.stalls > 1),
	start_error_s: errors(.start_error_s), length_error_s: errors(.length_error_s),
	median_slowdown: (map(.slowdown | values) | median | places(0)),
	rivals: {most_bytes: rival(.most_bytes), bytes_rose: rival(.bytes_rose),
		all_bytes_rose: rival(.all_bytes_rose), ios_rose: rival(.ios_rose)}};

def figures: {seed, minutes, quiet_disks} + (.incidents | score) + {
	right_share: (.incidents | count(is_right) / length | places(3)),
	false_stalls: (.unplanted | count(.real | not)),
	false_stalls_on_quiet_disks: (.unplanted | count(.on_quiet_disk and (.real | not))),
	unplanned_pauses: (.unplanted | count(.real)),
	unplanned_pauses_on_quiet_disks: (.unplanted | count(.on_quiet_disk and .real)),
	bystanders_blamed_for_unplanned_pauses: (.unplanted | count(.real and .blames_bystander)),
	kinds: (.incidents | group_by(.kind) | map({key: .[0].kind, value: score}) | from_entries)};

def left(width): tostring | . + " " * ([width - length, 1] | max);
def right(width): (. // "-") | tostring | " " * ([width - length, 1] | max) + .;
def row(width): (.[0] | left(width)) + (.[1:] | map(right(9)) | add);

def faults: if .found then
	[if .right_cause | not then "wrong cause" else empty end,
	if .right_culprit | not then "wrong culprit" else empty end,
	if .right_victim | not then "wrong victim" else empty end,
	if .blames_bystander then "bystander blamed" else empty end,
	if .stalls > 1 then "split" else empty end] else ["missed"] end;

def place: "\(.disk) (\(.type)) at \(.at_s | places(1)) s for \(.lasted_s | places(1)) s, " +
	"\(.slowdown | places(1))x slower, worst \(.worst_ms | round) ms";

# Each incident that was not wholly right, or with $all every one, and each stall that was not planted.
def cases($all):
	(.incidents[] | faults as $faults | select($all or $faults != []) |
		"\(if $faults == [] then "right" else $faults | join(", ") end): \(.kind)" +
		"\(if .culprit then " by " + .culprit else "" end) on \(place)\(if .said then "; said " + .said else "" end)"),
	(.unplanted[] | "\(if .real then "unplanned pause" else "false stall" end): \(place); said \(.said)");

def tables:
	(["kind", "planted", "slower", "found", "cause", "culprit", "both", "victim", "blamed", "split", "start s", "length s"] | row(12)),
	((.kinds | to_entries[]), {key: "all", value: .} | [.key] + (.value | [.planted, "\(.median_slowdown)x", .found,
		.right_cause, .right_culprit, .right, .right_victim, .bystanders_blamed, .split,
		.start_error_s.median, .length_error_s.median]) | row(12)),
	"\"blamed\" counts incidents in which a bystander was. Slowdowns and errors in time are medians.",
	"",
	(["The culprit, or rightly no one", "right", "blamed"] | row(44)),
	({"blkcast": ., "most bytes, given the times": .rivals.most_bytes,
		"largest rise in bytes, given the times": .rivals.bytes_rose,
		"the same, counting discards": .rivals.all_bytes_rose,
		"largest rise in I/Os, given the times": .rivals.ios_rose} |
		to_entries[] | [.key, .value.right_culprit, .value.bystanders_blamed] | row(44)),
	"",
	"False stalls: \(.false_stalls), of which \(.false_stalls_on_quiet_disks) on the \(.quiet_disks) disks " +
		"that were quiet for \(.minutes | places(1)) minutes.",
	"Real pauses that were not planted: \(.unplanned_pauses), of which " +
		"\(.bystanders_blamed_for_unplanned_pauses) were blamed on a process.";
