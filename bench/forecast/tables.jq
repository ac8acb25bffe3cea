# From all of bench-forecast's lines: the tables, and then one line of JSON.
def mean: map(values) | if length > 0 then add / length else null end;
def over($whole): if $whole > 0 then . / $whole else null end;
def fixed($n): if . == null then "-" else (fabs * pow(10; $n) | round | tostring) as $digits |
	(("0" * ($n + 1 - ($digits | length)) // "") + $digits) as $all |
	(if . < 0 then "-" else "" end) + if $n > 0 then $all[:-$n] + "." + $all[-$n:] else $all end end;
def line: (.[0] + " " * 24)[:24] + (.[1:] | map(tostring | (" " * (11 - length) // " ") + .) | add);
def names: reduce .[].name as $name ([]; if index([$name]) then . else . + [$name] end);
def f1: (2 * .hits) as $twice | .false_alarms as $wrong | .misses as $missed | $twice | over($twice + $wrong + $missed);

def figures: .verdicts as $v | ($v | add) as $all | {
	ap, onset_ap, ns,
	precision: ($v.hits | over($v.hits + $v.false_alarms)),
	recall: ($v.hits | over($v.hits + $v.misses)),
	false_positives: $v.false_alarms,
	accuracy: ($v.hits + $v.quiet | over($all)),
	never_slow: ($v.false_alarms + $v.quiet | over($all))};
def means: . as $rows | reduce (.[0] | keys_unsorted[]) as $key ({}; .[$key] = ($rows | map(.[$key]) | mean));
def by_name(f): . as $rows | [names[] as $name | {($name): ($rows | map(select(.name == $name)) | f)}] | add // {};

def quality($title): "\n== \($title)",
	(["FORECASTER", "AP", "ONSET AP", "PRECISION", "RECALL", "FALSE POS", "ACCURACY", "NEVER SLOW", "ns"] | line),
	(to_entries[] | [.key] + (.value | [(.ap, .onset_ap, .precision, .recall | fixed(3)), (.false_positives | fixed(0)),
		(.accuracy, .never_slow | fixed(3)), (.ns | fixed(0))]) | line);

# Each is a mean over the traces, so that the one with the most alarms does not decide.
def effect(choice): map(.by_share["1"] as $off | choice as $on | {
	false_removed: ($off.false_alarms - $on.false_alarms | over($off.false_alarms)),
	true_removed: ($off.hits - $on.hits | over($off.hits)), f1: ($on | f1)}) | means;
def filter: {tuned: effect(.verdicts)} + ([(.[0].by_share | keys_unsorted[]) as $share | {($share): effect(.by_share[$share])}] | add);

def best_rule($all): . as $net | [$all[] | select(.trace == $net.trace and .beside == $net.name) | .ap] | max;
def variants($all): map(select(.beside | not)) | by_name(map({ap, best_rule: best_rule($all), slow_share, slow_in_runs}) | means + {traces: length});
def variant_table($title): select(length > 0) | "\n== \($title)",
	(["VARIANT", "AP", "BEST RULE", "SLOW I/O", "IN RUNS", "TRACES"] | line),
	(to_entries[] | [.key] + (.value | [(.ap, .best_rule, .slow_share, .slow_in_runs | fixed(3)), .traces]) | line);

. as $all | map(select(.group == "nets")) as $nets | {
	traces: ($nets | group_by(.trace) | map({(.[0].trace): by_name(.[0] | figures)}) | add),
	mean: ($nets | by_name(map(figures) | means)),
	filter: ($nets | map(select(.name == "mobilenet" or .name == "paper")) | by_name(filter)),
	ablations: (map(select(.group == "ablations" or (.group == "nets" and .name == "mobilenet"))) | variants($all)),
	features: (map(select(.group == "features")) | variants($all))
} |
(.traces | to_entries[] | .key as $trace | .value | quality($trace)),
(.mean | quality("The mean over the traces")),
"\n== The filter, by the share of fast I/Os above which it acts (1 is off)",
(["NET AND SHARE", "FALSE GONE", "TRUE GONE", "F1"] | line),
(.filter | to_entries[] | .key as $net | .value | to_entries[] |
	["\($net), \(.key)", (.value | .false_removed, .true_removed, .f1 | fixed(3))] | line),
(.ablations | variant_table("Ablations. IN RUNS is the share of the slow I/Os that are in runs of five")),
(.features | variant_table("Space used and threads, on emulated traces")),
(walk(if type == "number" then (. * 1e4 | round) / 1e4 else . end) | tojson)
