#include "model/latency/net/estimator.h"
#include "model/latency/replay.h"
#include "tests/support/support.h"

#define FREEZE_NS (3 * NS_PER_MS)

/* A disk that freezes on a timer, and that also has a hiccup after one I/O in `hiccup_every`. */
static struct trace freezing_trace(int64_t period_ns, size_t hiccup_every)
{
	struct trace trace = made_up_trace(40000, 7, false);
	struct random random = {8};

	for (struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		if (period_ns && io->issue_ns % period_ns < FREEZE_NS)
			io->latency_ns += FREEZE_NS - io->issue_ns % period_ns;
		if (random_below(&random, hiccup_every) == 0)
			io->latency_ns += (int64_t)random_below(&random, 3 * NS_PER_MS);
	}
	return trace;
}

static struct stall_outlook outlook_after(struct trace trace, int64_t later_ns)
{
	struct replay *replay = replay_new(trace);
	struct stall_outlook outlook =
		cycles_outlook(&replay_until(replay, INT64_MAX)->cycles,
			       trace.ios[trace.count - 1].issue_ns + later_ns);

	replay_free(replay);
	trace_free(&trace);
	return outlook;
}

Test(cycles, a_timer_is_found_among_random_hiccups)
{
	for (int64_t period_ns = 25 * NS_PER_MS; period_ns < 300 * NS_PER_MS; period_ns *= 3) {
		struct stall_outlook outlook = outlook_after(freezing_trace(period_ns, 3000), 0);

		cr_assert_float_eq(outlook.timer.period_ns, (float)period_ns, 5e5F);
		cr_assert_float_eq(outlook.timer.lasts_ns, FREEZE_NS, 5e5F);
		cr_assert_lt((outlook.timer.start_ns + NS_PER_MS / 2) % period_ns, NS_PER_MS);
	}
}

Test(cycles, one_that_has_stopped_is_forgotten)
{
	cr_assert_eq(
		outlook_after(freezing_trace(40 * NS_PER_MS, 3000), 2 * NS_PER_S).timer.period_ns,
		0);
}

Test(cycles, hiccups_alone_make_none)
{
	struct stall_outlook outlook = outlook_after(freezing_trace(0, 300), 0);

	cr_assert(outlook.timer.period_ns == 0 && outlook.writing.spread_bytes == 0);
}

/* The share of stalls whose very first read was expected to be late, before any I/O had been. */
static double share_foreseen(const struct latency_model *model, struct trace trace, size_t first,
			     double *false_alarms)
{
	struct error err;
	struct estimator *estimator = estimator_new(model, trace, &err);
	double stalls = 0, foreseen = 0, calm = 0, alarms = 0;
	int64_t last_slow_ns = 0;

	for (size_t i = first; i < trace.count; i++) {
		const struct io *io = &trace.ios[i];
		struct io_estimate estimate;

		if (io->op != IO_READ)
			continue;
		assert_ok(estimator_ask(estimator, i, NS_PER_MS, &estimate, &err));
		bool warned = estimate.expected_ns > 4 * estimate.usual_ns;
		bool slow = io->latency_ns > NS_PER_MS;
		if (io->issue_ns - last_slow_ns > 10 * NS_PER_MS) {
			*(slow ? &stalls : &calm) += 1;
			*(slow ? &foreseen : &alarms) += warned;
		}
		last_slow_ns = slow ? io->issue_ns : last_slow_ns;
	}
	estimator_free(estimator);
	cr_assert_gt(stalls, 8);
	*false_alarms = alarms / calm;
	return foreseen / stalls;
}

static void assert_foreseen(struct trace trace)
{
	struct trace head = trace_head(trace, 0.6);
	struct latency_model *model = quick_model(head, 1);
	double false_alarms, by_net = share_foreseen(model, trace, head.count, &false_alarms);

	cr_assert(by_net > 0.75 && false_alarms < 0.05, "%.2f foreseen, %.3f false", by_net,
		  false_alarms);
	model->has_head = false;
	cr_assert_lt(share_foreseen(model, trace, head.count, &false_alarms), 0.5);
	latency_model_free(model);
	trace_free(&trace);
}

Test(cycles, the_head_foresees_a_stall_that_follows_so_many_writes)
{
	struct trace trace = made_up_trace(60000, 3, true);

	/* The drive's buffer takes every write at once, so nothing gives the stall away. */
	for (size_t i = 0; i < trace.count; i++)
		if (trace.ios[i].op == IO_WRITE)
			trace.ios[i].latency_ns = 20000;
	assert_foreseen(trace);
}

Test(cycles, the_head_foresees_a_stall_that_comes_on_a_timer)
{
	assert_foreseen(freezing_trace(40 * NS_PER_MS, 3000));
}
