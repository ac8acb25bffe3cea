/* The estimate for a second disk, on made-up disks whose answer is known. */
#include "model/latency/train/second_disk.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "tests/support/support.h"

#define USUAL_NS (100 * NS_PER_US)
#define SLOW_NS (5 * NS_PER_MS)
#define READS ((size_t)24000)

/* A read every 6 ms, so that none is in flight when the next is sent. */
static struct trace calm_trace(size_t count)
{
	struct trace trace = {calloc(count, sizeof(struct io)), count};

	cr_assert_not_null(trace.ios);
	for (size_t i = 0; i < count; i++)
		trace.ios[i] = (struct io){(int64_t)(i + 1) * 6 * NS_PER_MS, USUAL_NS, 4096};
	return trace;
}

/* By the rule, on the second half. It frees the trace. */
static struct second_disk estimate_of(struct trace trace, int64_t delay_ns)
{
	struct latency_model rule = {LATENCY_TASK_DEFAULTS, fixed_threshold(3 * USUAL_NS)};
	struct second_disk estimate;
	struct error err;

	rule.task.delay_ns = delay_ns;
	assert_ok(second_disk_estimate(&estimate, &rule, trace, trace.count / 2, &err));
	trace_free(&trace);
	return estimate;
}

Test(second_disk, a_disk_with_no_tail_gains_nothing_whatever_its_sizes_or_its_past)
{
	struct trace trace = calm_trace(READS);

	for (size_t i = 0; i < READS; i += 4) {
		trace.ios[i].bytes = 1 << 20;
		trace.ios[i].latency_ns = 9 * USUAL_NS;
	}
	for (size_t i = 1; i < READS / 4; i += 20)
		trace.ios[i].latency_ns = SLOW_NS;
	struct second_disk estimate = estimate_of(trace, 0);

	cr_assert_eq(estimate.reads, READS / 2);
	cr_assert(isnan(estimate.outcomes[READ_BY_NET].mean_ns));
	cr_assert(isnan(estimate.outcomes[READ_BY_RULE].dodged));
	for (size_t policy = 0; policy < READ_POLICIES; policy++) {
		const struct read_outcome *outcome = &estimate.outcomes[policy];

		if (policy == READ_BY_NET)
			continue;
		cr_assert_eq(outcome->mean_ns, 3 * USUAL_NS);
		cr_assert_eq(outcome->p999_ns, 9 * USUAL_NS);
		cr_assert_eq(outcome->extra, 0);
	}
}

Test(second_disk, a_random_tail_is_cut_by_hedging_and_not_by_forecasts)
{
	struct trace trace = calm_trace(READS);
	struct random random = {1};

	for (size_t i = 0; i < READS; i++)
		if (random_unit(&random) < 0.02)
			trace.ios[i].latency_ns = SLOW_NS;
	struct second_disk estimate = estimate_of(trace, 0);
	const struct read_outcome *rule = &estimate.outcomes[READ_BY_RULE],
				  *hedged = &estimate.outcomes[READ_HEDGED];

	cr_assert_float_eq(rule->mean_ns / estimate.outcomes[READ_AS_RECORDED].mean_ns, 1, 0.05);
	cr_assert_eq(rule->p99_ns, SLOW_NS);
	cr_assert_float_eq(rule->dodged, 0.1, 0.06);
	cr_assert_lt(hedged->p99_ns, 0.2 * SLOW_NS);
	cr_assert_float_eq(hedged->moved, 0.02, 0.006);
	/* The rule distrusts a disk after a slow read, so the next few are hedged too. */
	cr_assert(hedged->extra > hedged->moved && hedged->extra < 0.1);
}

/* Both disks are stalled for a tenth of the reads, so both at once for a hundredth. */
Test(second_disk, long_stalls_are_dodged_except_when_both_disks_stall)
{
	struct trace trace = calm_trace(READS);

	for (size_t i = 0; i < READS; i++) {
		trace.ios[i].issue_ns /= 30;
		if (i % 2000 >= 1800)
			trace.ios[i].latency_ns = SLOW_NS;
	}
	struct second_disk estimate = estimate_of(trace, 0);
	const struct read_outcome *rule = &estimate.outcomes[READ_BY_RULE];

	cr_assert_eq(estimate.outcomes[READ_AS_RECORDED].mean_ns, 0.9 * USUAL_NS + 0.1 * SLOW_NS);
	cr_assert_lt(rule->mean_ns, 0.97 * USUAL_NS + 0.03 * SLOW_NS);
	cr_assert_gt(rule->mean_ns, 0.991 * USUAL_NS + 0.009 * SLOW_NS);
	cr_assert_eq(rule->p999_ns, SLOW_NS);
	cr_assert_float_eq(rule->moved, 0.1, 0.04);
	cr_assert_gt(rule->dodged, 0.7);
}

Test(second_disk, a_figure_needs_enough_reads)
{
	struct trace writes = calm_trace(READS);

	for (size_t i = 0; i < READS; i++)
		writes.ios[i].op = i % 20 ? IO_WRITE : IO_READ;
	struct second_disk few = estimate_of(writes, 0);
	struct second_disk some = estimate_of(calm_trace(2000), 2 * NS_PER_MS);

	cr_assert_eq(few.reads, 600);
	for (size_t policy = 0; policy < READ_POLICIES; policy++)
		cr_assert(isnan(few.outcomes[policy].mean_ns));
	cr_assert_eq(some.outcomes[READ_HEDGED].p99_ns, USUAL_NS);
	cr_assert(isnan(some.outcomes[READ_HEDGED].p999_ns));
	cr_assert_eq(few.age_ns, 750 * NS_PER_US);
	cr_assert_eq(some.age_ns, 2 * NS_PER_MS);
}
