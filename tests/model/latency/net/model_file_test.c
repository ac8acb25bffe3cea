#include <stdlib.h>

#include "model/latency/train/evaluate.h"
#include "tests/support/support.h"

static struct trace trace;
static struct latency_model *model;
static char *saved;
static size_t saved_size;

static void save_a_model(void)
{
	struct error err;

	enter_scratch();
	trace = made_up_trace(4000, 1, true);
	model = quick_model(trace, 1);
	assert_ok(latency_model_save(model, "m", &err));
	saved = read_file("m", &saved_size);
}

TestSuite(model_file, .init = save_a_model, .fini = leave_scratch);

static void assert_same_forecasts(const struct latency_model *other)
{
	struct evaluation a, b;
	struct error err;

	cr_assert_eq(!latency_model_head(model), !latency_model_head(other));
	if (latency_model_head(model))
		cr_assert_arr_eq(&model->head, &other->head, sizeof(model->head));
	assert_ok(evaluate_model(&a, model, trace, 0, &err));
	assert_ok(evaluate_model(&b, other, trace, 0, &err));
	cr_assert(a.average_precision == b.average_precision &&
		  a.verdicts.hits == b.verdicts.hits &&
		  a.verdicts.false_alarms == b.verdicts.false_alarms);
}

Test(model_file, a_net_and_a_rule_both_come_back_whole)
{
	struct error err;

	for (int round = 0; round < 2; round++) {
		struct latency_model *loaded = latency_model_load("m", &err);

		cr_assert_not_null(loaded, "%s", err.text);
		cr_assert_str_eq(latency_model_kind(loaded), latency_model_kind(model));
		assert_same_forecasts(loaded);
		latency_model_free(loaded);
		nn_net_free(model->net);
		model->net = NULL;
		assert_ok(latency_model_save(model, "m", &err));
	}
}

static void assert_edit_is_refused(const char *from, const char *to, const char *words)
{
	char *at = memmem(saved, saved_size, from, strlen(from));
	struct error err;

	cr_assert_not_null(at, "%s", from);
	for (size_t i = 0; to[i]; i++)
		at[i] = to[i];
	write_file("bad", saved, saved_size);
	for (size_t i = 0; from[i]; i++)
		at[i] = from[i];
	assert_fails(!latency_model_load("bad", &err), words);
}

Test(model_file, a_fault_is_named)
{
	struct error err;

	assert_edit_is_refused("\"format_version\":\"2\"", "\"format_version\":\"9\"",
			       "bad: format_version is 9");
	assert_edit_is_refused("blkcast-latency", "someone-else-is", "not a blkcast-latency file");
	assert_edit_is_refused("\"history\":\"20\"", "\"history\":\"21\"",
			       "no input of 1 rows, 21 steps");
	assert_edit_is_refused("\"run_length\":\"5\"", "\"run_length\":\"6\"", "checksum");
	assert_edit_is_refused("stem.weight", "stem.height", "tensor stem.weight is missing");
	assert_edit_is_refused("F32", "F16", "not of type F32");
	assert_edit_is_refused("{\"__meta", "[\"__meta", "the header is not JSON");
	write_file("bad", saved, saved_size - 1);
	assert_fails(!latency_model_load("bad", &err), "cut short");
	write_text("bad", TRACE_HEADER);
	assert_fails(!latency_model_load("bad", &err), "byte 0: not a safetensors file");
}

Test(model_file, random_damage_is_refused_or_harmless)
{
	struct random random = {8};
	struct error err;

	for (int round = 0; round < 1500; round++) {
		size_t at = random_below(&random, round % 3 ? 2500 : saved_size);
		char flip = (char)(1 << random_below(&random, 7));

		saved[at] = (char)(saved[at] ^ flip);
		write_file("bad", saved, round % 10 ? saved_size : at);
		saved[at] = (char)(saved[at] ^ flip);
		struct latency_model *loaded = latency_model_load("bad", &err);
		if (loaded)
			assert_same_forecasts(loaded);
		latency_model_free(loaded);
	}
}
