#include <math.h>
#include <stdlib.h>

#include "model/latency/label.h"
#include "tests/support/support.h"

static struct threshold fit(const char *how, struct trace trace)
{
	struct threshold_method method;
	struct threshold threshold;
	struct error err;

	cr_assert(threshold_method_parse(how, &method));
	assert_ok(threshold_fit(&threshold, method, trace, &err));
	return threshold;
}

static size_t count_slow(const struct threshold *threshold, struct trace trace)
{
	size_t slow = 0;

	for (const struct io *io = trace.ios; io < trace.ios + trace.count; io++)
		slow += io_moves_data(io) &&
			io->latency_ns > threshold_for(threshold, io->op, io->bytes);
	return slow;
}

Test(threshold, the_tangent_touches_where_the_slope_is_50_degrees)
{
	struct trace trace = made_up_trace(20000, 1, false);

	/* For an exponential of mean m, the density is tan 50 / p99 at m ln(ln 100 / tan 50). */
	for (size_t i = 0; i < trace.count; i++)
		trace.ios[i] = (struct io){
			.latency_ns =
				(int64_t)(-1e6 * log(1 - ((double)i + 0.5) / (double)trace.count))};
	cr_assert_float_eq((double)fit("tangent", trace).typical_ns, 2e6 * log(2) + 10000, 2000,
			   "here the cost of a reroute is higher");

	/* For a Pareto of index 1 from s, the CDF is 1 - s/x and p99 is 100 s. */
	for (size_t i = 0; i < trace.count; i++)
		trace.ios[i].latency_ns =
			(int64_t)(1e5 / (1 - ((double)i + 0.5) / (double)trace.count));
	cr_assert_float_eq((double)fit("tangent", trace).typical_ns,
			   1e5 * sqrt(100 / tan(50 * M_PI / 180)), 5000);
	trace_free(&trace);
}

Test(threshold, lies_between_the_modes_whatever_rare_outliers_do)
{
	struct trace trace = made_up_trace(20000, 2, true);
	int64_t before_ns = fit("tangent", trace).typical_ns;

	cr_assert(before_ns > 60000 && before_ns < 1500000);
	for (size_t i = 0; i < trace.count; i += 500)
		trace.ios[i].latency_ns = 30 * NS_PER_S;
	cr_assert_float_eq((double)fit("tangent", trace).typical_ns, (double)before_ns, 2000);
	trace_free(&trace);
}

Test(threshold, neither_a_tailless_disk_nor_its_ordinary_writes_are_slow)
{
	struct trace trace = made_up_trace(20000, 3, false);

	for (struct io *io = trace.ios; io < trace.ios + trace.count; io++)
		io->latency_ns *= io->op == IO_WRITE ? 10 : 1;
	struct threshold tangent = fit("tangent", trace), p90 = fit("p90", trace);
	cr_assert_eq(count_slow(&tangent, trace), 0);
	cr_assert_float_eq((double)count_slow(&p90, trace), 2000, 20);
	cr_assert_lt(threshold_for(&tangent, IO_READ, 4096),
		     threshold_for(&tangent, IO_WRITE, 65536) / 5);
	cr_assert_geq(threshold_for(&tangent, IO_READ, 1 << 20), 256 * tangent.typical_ns,
		      "an unseen size errs high");
	trace_free(&trace);
}

Test(threshold, a_percentile_goes_by_nearest_rank_over_successful_transfers)
{
	struct io ios[12] = {[10] = {.latency_ns = 999, .op = IO_FLUSH},
			     [11] = {.latency_ns = 999, .outcome = IO_ERROR}};
	struct threshold_method method;

	for (int i = 0; i < 10; i++)
		ios[i].latency_ns = 10 - i;
	cr_assert_eq(fit("p90", (struct trace){ios, 12}).typical_ns, 9);
	cr_assert_eq(fit("250us", (struct trace){ios, 12}).typical_ns, 250000);
	cr_assert_not(threshold_method_parse("p100", &method) ||
		      threshold_method_parse("250", &method));
}

/* s slow, f fast, F a flush, e a quick error, u unfinished and slow, S slow after lost events. */
static void assert_labels(const char *kinds, const char *expected)
{
	struct threshold threshold = fixed_threshold(100);
	struct io ios[32];
	char got[32] = "";
	size_t count = strlen(kinds);

	for (size_t i = 0; i < count; i++)
		ios[i] = (struct io){
			.latency_ns = strchr("fe", kinds[i]) ? 100 : 101,
			.op = kinds[i] == 'F' ? IO_FLUSH : IO_READ,
			.outcome = kinds[i] == 'e'   ? IO_ERROR
				   : kinds[i] == 'u' ? IO_UNFINISHED
						     : IO_OK,
			.lost = kinds[i] == 'S',
		};
	int8_t *labels = label_trace((struct trace){ios, count}, &threshold, 3);
	for (size_t i = 0; i < count; i++)
		got[i] = "?01"[labels[i] + 1];
	cr_assert_str_eq(got, expected);
	free(labels);
}

Test(label, a_run_is_k_slow_transfers_in_issue_order)
{
	assert_labels("fssssfssf", "0110000??");
	assert_labels("sFsFsf", "1?0???");
}

Test(label, what_cannot_be_known_is_not_guessed)
{
	assert_labels("ssesssf", "???10??");
	assert_labels("ssuf", "10??");
	assert_labels("sssSss", "1??1??");
}

Test(threshold, a_trace_with_no_rows_is_refused)
{
	struct threshold threshold;
	struct error err;

	assert_fails(threshold_fit(&threshold, (struct threshold_method){THRESHOLD_TANGENT},
				   (struct trace){0}, &err) < 0,
		     "no completed read or write");
}
