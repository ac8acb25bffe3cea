#include "model/latency/train/evaluate.h"
#include "model/latency/train/model_selection.h"
#include "tests/support/support.h"

static const struct train_options quick = {.max_examples = 4000, .seed = 1};

static bool same_weights(const struct latency_model *a, const struct latency_model *b)
{
	return memcmp(a->net->weights, b->net->weights, a->net->weight_count * sizeof(float)) == 0;
}

Test(train, a_seed_gives_one_model_and_another_seed_another)
{
	struct trace trace = made_up_trace(5000, 1, true);
	struct latency_model *models[] = {quick_model(trace, 1), quick_model(trace, 1),
					  quick_model(trace, 2)};

	cr_assert(same_weights(models[0], models[1]) && models[0]->cut == models[1]->cut);
	cr_assert_not(same_weights(models[0], models[2]));
	for (size_t i = 0; i < COUNT_OF(models); i++)
		latency_model_free(models[i]);
	trace_free(&trace);
}

Test(train, the_net_beats_every_rule_on_later_io)
{
	struct trace trace = made_up_trace(50000, 2, true), head = trace_head(trace, 0.6);
	struct latency_model *model = quick_model(head, 1);
	struct evaluation net, rule;
	struct error err;

	assert_ok(evaluate_model(&net, model, trace, head.count, &err));
	cr_assert_gt(confusion_precision(&net.verdicts), 0.8);
	cr_assert_gt(confusion_recall(&net.verdicts), 0.8);
	for (size_t i = 0; i < PLAIN_RULES; i++) {
		assert_ok(evaluate_plain_rule(&rule, &plain_rules[i], model, trace, head.count,
					      &err));
		cr_assert_gt(net.average_precision, rule.average_precision, "%s",
			     plain_rules[i].name);
	}
	latency_model_free(model);
	trace_free(&trace);
}

static bool refuse(void *context, double done, double loss)
{
	return false;
}

Test(train, says_why_it_made_no_net)
{
	struct trace calm = made_up_trace(3000, 3, false), stalling = made_up_trace(3000, 3, true);
	struct latency_model model = {LATENCY_TASK_DEFAULTS, fixed_threshold(500000)};
	struct error err;

	assert_fails(latency_train(&model, calm, &quick, &err) == TRAIN_NOTHING_TO_LEARN,
		     "no I/O starts a run of 5");
	assert_fails(latency_train(&model, (struct trace){calm.ios, 10}, &quick, &err) ==
			     TRAIN_NOTHING_TO_LEARN,
		     "too few");
	assert_fails(latency_train(&model, stalling, &(struct train_options){3000, 1, refuse},
				   &err) == -1,
		     "stopped");
	cr_assert_null(model.net);
	trace_free(&calm);
	trace_free(&stalling);
}

static struct model_selection select_on(const struct latency_model *incumbent, struct trace history)
{
	struct model_selection selection;
	struct error err;

	assert_ok(model_selection_run(&selection, incumbent,
				      (struct threshold_method){THRESHOLD_TANGENT}, history,
				      history.count * 7 / 10, &quick, &err));
	return selection;
}

Test(model_selection, a_net_is_promoted_only_if_it_wins_on_later_io)
{
	struct trace history = made_up_trace(40000, 4, true);
	struct latency_model rule = {LATENCY_TASK_DEFAULTS};
	struct model_selection selection = select_on(&rule, history);

	cr_assert(selection.outcome == SELECTION_PROMOTED && selection.winner->net &&
		  selection.new_dodged > selection.rule_dodged);
	latency_model_free(selection.winner);

	/* Its later stalls are mild, and like nothing that the net trained on. */
	for (size_t i = history.count * 7 / 10; i < history.count; i++)
		history.ios[i].latency_ns = i % 2000 < 600 ? 150000 : 50000;
	selection = select_on(&rule, history);
	cr_assert(selection.outcome == SELECTION_KEPT && !selection.winner->net &&
		  selection.new_dodged < selection.rule_dodged + 0.05);
	latency_model_free(selection.winner);
	trace_free(&history);
}

Test(model_selection, stalls_too_short_for_a_run_still_get_a_net_but_not_its_verdict)
{
	struct trace history = made_up_trace(12000, 4, false);
	struct latency_model rule = {LATENCY_TASK_DEFAULTS};

	/* 250 I/Os a second, and a freeze of 3 ms every 40. */
	for (struct io *io = history.ios; io < history.ios + history.count; io++) {
		io->issue_ns *= 20;
		if (io->issue_ns % (40 * NS_PER_MS) < 3 * NS_PER_MS)
			io->latency_ns += 3 * NS_PER_MS - io->issue_ns % (40 * NS_PER_MS);
	}
	struct model_selection selection = select_on(&rule, history);
	cr_assert(selection.outcome == SELECTION_PROMOTED && selection.winner->verdict_by_rule);
	cr_assert_gt(selection.new_dodged, selection.rule_dodged + 0.2, "%.2f %.2f",
		     selection.new_dodged, selection.rule_dodged);
	latency_model_free(selection.winner);
	trace_free(&history);
}

Test(model_selection, a_net_is_kept_on_calm_io_unless_it_gives_false_alarms)
{
	struct trace stalling = made_up_trace(10000, 5, true),
		     calm = made_up_trace(10000, 6, false);
	struct latency_model *net = quick_model(stalling, 1);
	struct model_selection selection = select_on(net, calm);

	cr_assert(selection.outcome == SELECTION_KEPT && same_weights(selection.winner, net));
	latency_model_free(selection.winner);

	net->cut = -1e9F;
	selection = select_on(net, calm);
	cr_assert(selection.outcome == SELECTION_BACK_TO_RULE && !selection.winner->net);
	latency_model_free(selection.winner);
	latency_model_free(net);
	trace_free(&stalling);
	trace_free(&calm);
}
