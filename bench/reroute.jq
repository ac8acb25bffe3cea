# The figures of `bench/run reroute`, from the lines of blkcast-loadgen. It follows $STATISTICS.
#
# One hiccup of the machine can swamp a mean, so a figure is the median over the rounds. Policies
# meet the same arrivals within a round, so a ratio is taken there. A median would hide harm that is
# done in a few rounds only, so the mean and p99 are also compared over all reads together.

def over($divisor): if . and $divisor then . / $divisor else null end;

# The median's 90% confidence interval, by rank. With under five values it is only their range.
def interval: sort | ([(length - 1.645 * (length | sqrt) - 1) / 2 | floor, 0] | max) as $rank |
	[.[$rank], .[-1 - $rank]] | map(places(3));

def summary($unsteered):
	map(select(.round == 0)) as $totals | map(select(.round > 0 and .reads > 0)) as $runs |
	def total($name): first($totals[] | select(.policy == $name)) // null;
	def ratios($name; $peer; figure): [$runs[] | select(.policy == $name) as $own |
		$runs[] | select(.policy == $peer and .round == $own.round) | ($own | figure) / figure];
	reduce $totals[] as $total ({}; $total.policy as $name | ($runs | map(select(.policy == $name))) as $own |
		def typical(figure; n): $own | map(figure) | median | places(n);
		def versus($peer; figure): ratios($name; $peer; figure) | median | places(3);
		.[$name] = {
			mean_us: typical(.mean_us; 1), p95_us: typical(.p95_us; 1), p99_us: typical(.p99_us; 1),
			p999_us: ($total.p999_us | places(1)),
			extra_reads: typical(.extra_reads; 4), over_1ms: typical(.stalled; 4),
			off_primary: typical(.off_primary; 4), moved: $total.moved,
			mean_us_min: ($own | map(.mean_us) | min | places(1)),
			mean_us_max: ($own | map(.mean_us) | max | places(1)),
			rounds: ($own | length), parameter_us: $total.parameter_us, not_steering: $unsteered,
			mean_vs_primary: versus("primary"; .mean_us),
			mean_vs_not_steering: versus($unsteered; .mean_us),
			p95_vs_not_steering: versus($unsteered; .p95_us),
			p99_vs_not_steering: versus($unsteered; .p99_us),
			p999_vs_not_steering: versus($unsteered; .p999_us),
			mean_ratio_interval: (ratios($name; $unsteered; .mean_us) | interval),
			p99_ratio_interval: (ratios($name; $unsteered; .p99_us) | interval),
			all_reads: ($total | {reads, mean_us, p95_us, p99_us}),
			mean_vs_blkcast: versus("blkcast"; .mean_us),
			p95_vs_blkcast: versus("blkcast"; .p95_us),
			p99_vs_blkcast: versus("blkcast"; .p99_us)});

def with_interval($interval): "\(places(2)) (\($interval | map(places(2)) | join("-")))";

def table:
	(["POLICY", "SETTING", "ROUNDS", "MEAN", "P95", "P99", "P99.9", "MEAN RATIO", "P99 RATIO", "EXTRA", "MOVED"],
	(to_entries[] | .value as $it | [.key, ($it | (.parameter_us | if . > 0 then round else "-" end), .rounds,
		(.mean_us, .p95_us, .p99_us, .p999_us | places(0)),
		(.mean_vs_not_steering | with_interval($it.mean_ratio_interval)),
		(.p99_vs_not_steering | with_interval($it.p99_ratio_interval)),
		(.extra_reads, .moved | "\(100 * (. // 0) | places(1))%"))])) | @tsv;

def comparisons:
	def inverse: . as $ratio | 1 | over($ratio) | places(2);
	(to_entries[] | .key as $case | .value | select(.blkcast) | .[.blkcast.not_steering].all_reads as $unsteered |
		(.blkcast | "\($case): blkcast has \(.mean_vs_not_steering | places(2)) times the mean and " +
			"\(.p99_vs_not_steering | places(2)) times the p99 of not steering (over all reads, " +
			"\(.all_reads.mean_us | over($unsteered.mean_us) | places(2)) and " +
			"\(.all_reads.p99_us | over($unsteered.p99_us) | places(2)))."),
		(."blkcast-rule" | values | "\($case): blkcast has \(.mean_vs_blkcast | inverse) times the mean and " +
			"\(.p99_vs_blkcast | inverse) times the p99 of blkcast-rule.")),
	(.freezes | select(.blkcast) |
		(to_entries | map(select(.key | IN("primary", "in-turn", "least-outstanding", "peak-ewma"))) |
			min_by(.value.p95_vs_blkcast) |
			"freezes: of the policies that know only their own reads and send no extra ones, \(.key) has " +
			"the lowest p95, which is \(.value.p95_vs_blkcast | places(2)) times that of blkcast."),
		(.ideal | values | "freezes: blkcast has \(.mean_vs_blkcast | inverse) times the mean of the ideal rule."));
