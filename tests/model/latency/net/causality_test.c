#include <stdlib.h>

#include "model/latency/net/estimator.h"
#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"
#include "tests/support/support.h"

TestSuite(causality, .init = enter_scratch, .fini = leave_scratch);

#define ROWS 2000

struct probe {
	struct forecaster *forecaster;
	size_t index;
	struct forecast forecast;
};

static void ask_once(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct probe *probe = context;

	if (index == probe->index)
		probe->forecast = forecaster_ask(probe->forecaster, window, now_ns);
}

/* By way of a file, so that what the loader derives, such as the thread count, is covered too. */
static struct forecast forecast_for(struct forecaster *forecaster, const struct io *ios,
				    size_t index, int64_t delay_ns)
{
	struct probe probe = {forecaster, index};
	char *text = malloc((size_t)ROWS * TRACE_MAX_ROW_BYTES), *end = stpcpy(text, TRACE_HEADER);
	struct trace_encoder encoder = {0};
	struct trace trace;
	struct error err;

	for (size_t i = 0; i < ROWS; i++)
		end += trace_encode(&encoder, &ios[i], end);
	write_file("t.csv", text, (size_t)(end - text));
	assert_ok(trace_load(&trace, "t.csv", &err));
	assert_ok(replay_each(trace, 0, delay_ns, ask_once, &probe, &err));
	trace_free(&trace);
	free(text);
	return probe.forecast;
}

/* Returns how many I/Os were in flight. */
static size_t alter_the_future(struct io *ios, size_t index, int64_t now_ns, struct random *random)
{
	int64_t shift_ns = 0;
	size_t in_flight = 0;

	for (struct io *io = ios; io < ios + ROWS; io++) {
		int64_t change_ns = (int64_t)random_below(random, 3) *
				    (int64_t)random_below(random, 2 * NS_PER_MS);

		if (io->issue_ns + io->latency_ns < now_ns)
			continue;
		io->outcome = (uint8_t)random_below(random, IO_UNFINISHED + 1);
		if (io->issue_ns < now_ns) {
			io->latency_ns = now_ns - io->issue_ns + change_ns;
			in_flight++;
			continue;
		}
		shift_ns += io > ios + index ? change_ns : 0;
		io->issue_ns += shift_ns;
		io->latency_ns = change_ns;
		io->op = (uint8_t)random_below(random, io == ios + index ? 2 : 4);
		io->bytes = (uint32_t)random_below(random, 1 << 20);
		io->tid = (uint32_t)random_below(random, 1000);
		io->space = (uint16_t)random_below(random, IO_SPACE_FULL);
		io->lost = (uint32_t)random_below(random, 2);
	}
	return in_flight;
}

Test(causality, a_score_ignores_all_that_had_not_yet_happened)
{
	const int64_t delays_ns[] = {DEFAULT_DELAY_NS, 0, NS_PER_MS};
	struct trace trace = made_up_trace(6000, 5, true);
	struct latency_model *model = quick_model(trace, 1);
	struct random random = {6};
	struct error err;
	size_t in_flight = 0, moved_by_the_past = 0, rounds = 0;

	/* No feature is switched off for having been constant in training. */
	for (size_t i = 0; i < SCALING_COUNT; i++)
		model->scale[i] += 0.1F;
	struct forecaster *forecaster = forecaster_new(model, &err);
	struct io *altered = malloc(ROWS * sizeof(*altered));
	for (size_t index = 100; index < ROWS; index += 13) {
		int64_t delay_ns = delays_ns[index % 3],
			now_ns = trace.ios[index].issue_ns - delay_ns;

		if (!io_moves_data(&trace.ios[index]))
			continue;
		struct forecast expected = forecast_for(forecaster, trace.ios, index, delay_ns);
		memcpy(altered, trace.ios, ROWS * sizeof(*altered));
		in_flight += alter_the_future(altered, index, now_ns, &random);
		struct forecast got = forecast_for(forecaster, altered, index, delay_ns);
		cr_assert(got.score == expected.score && got.verdict == expected.verdict, "row %zu",
			  index);

		/* The check can fail: the same kind of change a little earlier does show. */
		alter_the_future(altered, index, now_ns - NS_PER_MS, &random);
		moved_by_the_past +=
			forecast_for(forecaster, altered, index, delay_ns).score != expected.score;
		rounds++;
	}
	cr_assert_gt(in_flight, 50);
	cr_assert_gt(moved_by_the_past, rounds * 3 / 4);
	free(altered);
	forecaster_free(forecaster);
	latency_model_free(model);
	trace_free(&trace);
}

static float slowdown_for(const struct latency_model *model, struct io *ios, size_t index,
			  int64_t delay_ns)
{
	struct error err;
	struct estimator *estimator = estimator_new(model, (struct trace){ios, ROWS}, &err);
	struct io_estimate estimate;

	assert_ok(estimator_ask(estimator, index, delay_ns, &estimate, &err));
	estimator_free(estimator);
	return estimate.expected_ns / estimate.usual_ns;
}

/* It may use the I/O's own size and direction. */
static float slowdown_after_altering(const struct latency_model *model, const struct io *ios,
				     size_t index, int64_t delay_ns, int64_t from_ns,
				     struct random *random)
{
	static struct io altered[ROWS];

	memcpy(altered, ios, sizeof(altered));
	alter_the_future(altered, index, from_ns, random);
	altered[index].op = ios[index].op;
	altered[index].bytes = ios[index].bytes;
	return slowdown_for(model, altered, index, delay_ns);
}

Test(causality, a_slowdown_ignores_all_that_had_not_happened_1_us_before_the_read)
{
	const int64_t delays_ns[] = {500 * NS_PER_US, 0, 3 * NS_PER_MS};
	struct trace trace = made_up_trace(6000, 5, true);
	struct latency_model *model = quick_model(trace, 1);
	struct random random = {6};
	size_t moved_by_the_counters = 0, rounds = 0;

	cr_assert_not_null(latency_model_head(model));
	/* So that many I/Os are issued, or end, within that last microsecond. */
	for (size_t i = 2; i < ROWS; i += 2) {
		trace.ios[i - 1].issue_ns =
			trace.ios[i].issue_ns - (int64_t)random_below(&random, 1001);
		if (trace.ios[i - 1].issue_ns < trace.ios[i - 2].issue_ns)
			trace.ios[i - 1].issue_ns = trace.ios[i - 2].issue_ns;
		if (i % 3 == 0)
			trace.ios[i - 2].latency_ns =
				trace.ios[i - 1].issue_ns - trace.ios[i - 2].issue_ns;
	}
	for (size_t index = 100; index < ROWS; index += 7) {
		int64_t delay_ns = delays_ns[index / 7 % 3], issue_ns = trace.ios[index].issue_ns;

		if (!io_moves_data(&trace.ios[index]))
			continue;
		float expected = slowdown_for(model, trace.ios, index, delay_ns);
		cr_assert_eq(slowdown_after_altering(model, trace.ios, index, delay_ns,
						     issue_ns - NS_PER_US, &random),
			     expected, "row %zu", index);
		/* The check can fail: what the agent had not yet seen, but the counters had, does
		 * show. */
		moved_by_the_counters +=
			slowdown_after_altering(model, trace.ios, index, delay_ns,
						issue_ns - 490 * NS_PER_US, &random) != expected;
		rounds++;
	}
	cr_assert_gt(moved_by_the_counters, rounds / 2);
	latency_model_free(model);
	trace_free(&trace);
}
