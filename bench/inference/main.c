/* For `bench/run inference`: one verdict at a time, from the window to the filter, on one thread.
 */
#include "base/json.h"
#include "base/log.h"
#include "bench/inference/runtime.h"
#include "bench/verdict_time.h"
#include "model/trace/trace.h"

#define ROUNDS 31
#define IOS_A_ROUND 4000
#define TOLERANCE 1e-3

enum { OURS, PORTABLE, RUNTIME, CONTENDERS };

struct agreement {
	struct forecaster *const *forecasters;
	double worst;
	uint64_t count, differing;
};

static void compare(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct agreement *agreement = context;
	struct forecast theirs = runtime_ask(window, now_ns);

	for (size_t i = OURS; i <= PORTABLE; i++) {
		struct forecast own = forecaster_ask(agreement->forecasters[i], window, now_ns);
		double gap = fabsf(own.score - theirs.score);

		agreement->worst = gap <= agreement->worst ? agreement->worst
				   : isnan(gap)		   ? INFINITY
							   : gap;
		agreement->differing += own.verdict != theirs.verdict;
	}
	agreement->count++;
}

static void visit_with_runtime(void *context, size_t index, const struct window *window,
			       int64_t now_ns)
{
	runtime_ask(window, now_ns);
}

static size_t multiply_adds(const struct nn_net *net)
{
	size_t count = 0;

	for (const struct nn_layer *layer = net->layers; layer <= nn_net_output(net); layer++)
		count += nn_shape_positions(layer->shape) * layer->tensors[0].rows *
			 layer->tensors[0].cols;
	return count;
}

#ifdef __x86_64__
#define PEAK_TURNS 200000
#define PEAK_SUMS 12

/* Multiply-adds a nanosecond, from sums that wait neither on memory nor on each other. */
#define PEAK_FUNCTION(name, isa, lanes)                                                          \
	__attribute__((target(isa))) static double name(void)                                    \
	{                                                                                        \
		float __attribute__((vector_size(4 * (lanes)))) sums[PEAK_SUMS] = {{0}},         \
								zero = {0};                      \
		int64_t start_ns = clock_now_ns();                                               \
                                                                                                 \
		for (size_t turn = 0; turn < PEAK_TURNS; turn++) {                               \
			_Pragma("GCC unroll 12") for (                                           \
				size_t i = 0; i < PEAK_SUMS;                                     \
				i++) __asm__ volatile("vfmadd231ps %1, %1, %0" : "+v"(sums[i]) : \
						      "v"(zero));                                \
		}                                                                                \
		return (double)(lanes)*PEAK_SUMS * PEAK_TURNS /                                  \
		       (double)(clock_now_ns() - start_ns);                                      \
	}

PEAK_FUNCTION(peak_avx2, "avx2,fma", 8)
PEAK_FUNCTION(peak_avx512, "avx512f", 16)
#endif

static double peak(void)
{
#ifdef __x86_64__
	if (nn_kernels_best() != &nn_kernels_portable)
		return nn_kernels_best() == &nn_kernels_avx512 ? peak_avx512() : peak_avx2();
#endif
	return NAN;
}

static void put_spread(json_object *results, const char *key, const char *label,
		       double values[ROUNDS])
{
	json_object *range = json_object_new_object();
	double median = median_of(values, ROUNDS);
	char name[64];

	printf("%-42s %9.2f  (%.2f-%.2f)\n", label, median, values[0], values[ROUNDS - 1]);
	json_put_figure(results, key, median);
	json_put_figure(range, "low", values[0]);
	json_put_figure(range, "high", values[ROUNDS - 1]);
	snprintf(name, sizeof(name), "%s_range", key);
	json_object_object_add(results, name, range);
}

static void race(struct forecaster *const *forecasters, struct trace trace, json_object *results)
{
	double ns[CONTENDERS][ROUNDS], speedups[CONTENDERS][ROUNDS], rates[ROUNDS], shares[ROUNDS];
	size_t work = multiply_adds(forecaster_model(forecasters[OURS])->net);
	size_t count = trace.count < IOS_A_ROUND ? trace.count : IOS_A_ROUND;

	for (size_t round = 0; round < ROUNDS; round++) {
		struct trace part = {trace.ios + (trace.count - count) * round / ROUNDS, count};

		for (size_t turn = 0; turn < CONTENDERS; turn++) {
			size_t i = (round + turn) % CONTENDERS;

			ns[i][round] = verdict_time_ns(
				part, i == RUNTIME ? visit_with_runtime : visit_with_forecaster,
				forecasters[i]);
		}
		for (size_t i = 0; i < CONTENDERS; i++)
			speedups[i][round] = ns[i][round] / ns[OURS][round];
		rates[round] = (double)work / ns[OURS][round];
		shares[round] = rates[round] / peak();
	}
	printf("%zu multiply-adds a verdict, with %s kernels and ONNX Runtime %s.\n", work,
	       nn_kernels_best()->name, runtime_version());
	printf("Medians (and ranges) of %d interleaved rounds; ratios are within a round.\n",
	       ROUNDS);
	put_spread(results, "blkcast_ns", "blkcast, ns", ns[OURS]);
	put_spread(results, "scalar_ns", "its portable kernels, ns", ns[PORTABLE]);
	put_spread(results, "onnxruntime_ns", "ONNX Runtime, ns", ns[RUNTIME]);
	put_spread(results, "speedup_vs_scalar", "times as fast as the portable kernels",
		   speedups[PORTABLE]);
	put_spread(results, "speedup_vs_onnxruntime", "times as fast as ONNX Runtime",
		   speedups[RUNTIME]);
	put_spread(results, "multiply_adds_per_ns", "billion multiply-adds a second", rates);
	put_spread(results, "share_of_peak", "as a share of the core's measured peak", shares);
}

static int run(const struct latency_model *model, struct trace trace, struct error *err)
{
	struct forecaster *forecasters[CONTENDERS] = {
		forecaster_new(model, err), forecaster_new_on(model, &nn_kernels_portable, err)};
	struct agreement agreement = {forecasters};
	int result = forecasters[OURS] && forecasters[PORTABLE]
			     ? replay_each(trace, 0, DEFAULT_DELAY_NS, compare, &agreement, err)
			     : -1;

	if (result == 0 && agreement.worst > TOLERANCE)
		result = fail(err, "a score differs from ONNX Runtime's by %g", agreement.worst);
	if (result == 0) {
		json_object *results = json_object_new_object();

		printf("All %zu scores agree with ONNX Runtime's to %.1e; %zu verdicts on the cut differ.\n",
		       (size_t)agreement.count, agreement.worst, (size_t)agreement.differing);
		race(forecasters, trace, results);
		json_object_object_add(results, "largest_difference",
				       json_object_new_double(agreement.worst));
		puts(json_object_to_json_string_ext(results, JSON_C_TO_STRING_PLAIN));
		json_object_put(results);
	}
	forecaster_free(forecasters[OURS]);
	forecaster_free(forecasters[PORTABLE]);
	return result;
}

int main(int argc, char **argv)
{
	struct error err = {"usage: bench-inference MODEL MODEL.onnx TRACE"};
	struct latency_model *model = argc == 4 ? latency_model_load(argv[1], &err) : NULL;
	struct trace trace;
	int result = model ? trace_load(&trace, argv[3], &err) : -1;

	if (result == 0) {
		runtime_start(model, argv[2]);
		result = run(model, trace, &err);
		trace_free(&trace);
	}
	latency_model_free(model);
	if (result < 0)
		log_line("%s", err.text);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
