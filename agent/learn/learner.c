#include "agent/learn/learner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "agent/learn/store.h"
#include "base/clock.h"
#include "base/log.h"
#include "model/latency/train/model_selection.h"
#include "model/trace/trace.h"

#define LOWEST_PRIORITY 19
#define LOOK_NS NS_PER_S
#define OBSERVE_NS (5 * NS_PER_S)
#define FIRST_BASELINE_NS (30 * NS_PER_S)
#define BASELINE_NS (600 * NS_PER_S) /* between two saves of one */
#define CALIBRATION_IOS 500
#define LATER_SHARE 0.3 /* of the history, held back to judge on */

/* Whatever the number of disks: a tenth of a core, which can be saved up for a start or a shift. */
#define CPU_SHARE 0.1
#define CPU_SAVINGS_NS (60 * NS_PER_S)

/* What it takes for a live score to call a round. */
#define LOSING_MARGIN 0.05
#define LOSING_MIN_ERRORS 200

static void put_in_use(struct watched *watched, struct latency_model *model)
{
	struct error err;

	if (monitor_offer(watched->monitor, model, &err) < 0)
		log_line("%s: cannot change the forecaster: %s", watched->disk.name, err.text);
	latency_model_free(watched->model);
	watched->model = model;
}

static void resume(struct learner *learner, struct watched *watched)
{
	const struct learner_settings *settings = &learner->settings;
	struct error err;

	struct baseline usual;
	if (store_load_baseline(&watched->disk, &usual, &watched->stored_as_slow))
		slowness_resume(&watched->slowness, &usual, watched->stored_as_slow);
	watched->baseline_due_ns = clock_now_ns() + FIRST_BASELINE_NS;
	watched->schedule.period_ns = settings->retrain_ns;
	if (settings->pinned) {
		if (monitor_offer(watched->monitor, settings->pinned, &err) < 0)
			log_line("%s: cannot use the model: %s", watched->disk.name, err.text);
		return;
	}
	struct latency_model *stored =
		settings->rule_only ? NULL : store_load(&watched->disk, settings->task);
	if (!stored)
		return;
	/* A time given on the command line holds from the start, and needs no I/O to fit. */
	if (settings->method.kind == THRESHOLD_FIXED)
		threshold_fit(&stored->threshold, settings->method, (struct trace){0}, &err);
	put_in_use(watched, stored);
	schedule_restart(&watched->schedule, stored->net, 0, clock_now_ns());
	log_line("%s: resumed the stored %s; slow is over %s", watched->disk.name,
		 latency_model_kind(stored), format_duration(stored->threshold.typical_ns).text);
}

static void calibrate(struct learner *learner, struct watched *watched)
{
	struct latency_model *rule = NULL;
	struct threshold threshold;
	struct trace history;
	struct error ignored; /* it is tried again at the next look */
	uint64_t added;

	if (history_added(&watched->history) < CALIBRATION_IOS ||
	    history_copy(&watched->history, &history, &added, &ignored) < 0)
		return;
	if (trace_summarise(history).reads_and_writes >= CALIBRATION_IOS &&
	    threshold_fit(&threshold, learner->settings.method, history, &ignored) == 0)
		rule = latency_model_new(learner->settings.task, &threshold);
	trace_free(&history);
	if (!rule)
		return;
	put_in_use(watched, rule);
	schedule_restart(&watched->schedule, false, added, clock_now_ns());
	log_line("%s: calibrated; slow is over %s, and the rule forecasts until a net beats it",
		 watched->disk.name, format_duration(threshold.typical_ns).text);
}

static void observe(struct watched *watched)
{
	struct live_score score = monitor_status(watched->monitor).score;
	struct workload lately;

	bool losing = watched->model->net &&
		      score.published.misses + score.published.false_alarms >= LOSING_MIN_ERRORS &&
		      confusion_f1(&score.published) + LOSING_MARGIN < confusion_f1(&score.rule);
	if (history_take_workload(&watched->history, &lately))
		schedule_observe(&watched->schedule, &lately, losing);
}

static void report(const struct watched *watched, const char *why, const struct contest *contest)
{
	static const char *const outcomes[] = {"kept the", "promoted a new", "handed back to the"};
	char scores[96];

	if (contest->runs < CONTEST_MIN_RUNS) {
		snprintf(scores, sizeof(scores), "too few slow runs to judge by (%" PRIu64 ")",
			 contest->runs);
	} else {
		int length = snprintf(scores, sizeof(scores), "F1 on later I/O: rule %.2f",
				      contest->rule_f1);

		if (!isnan(contest->old_f1))
			length += snprintf(scores + length, sizeof(scores) - (size_t)length,
					   ", old net %.2f", contest->old_f1);
		if (!isnan(contest->new_f1))
			snprintf(scores + length, sizeof(scores) - (size_t)length, ", new net %.2f",
				 contest->new_f1);
	}
	log_line("%s: %s %s (%s); %s; slow is over %s", watched->disk.name,
		 outcomes[contest->outcome], latency_model_kind(contest->winner), why, scores,
		 format_duration(contest->winner->threshold.typical_ns).text);
}

static bool keep_training(void *context, double done, double loss)
{
	const struct learner *learner = context;

	return !learner->worker.stopping;
}

static int hold_contest(struct learner *learner, struct watched *watched, uint64_t *added,
			struct contest *contest, struct error *err)
{
	struct train_options options = {TRAIN_EXAMPLES_ON_NODE, watched->rounds + 1, keep_training,
					learner};
	struct trace history;

	if (history_copy(&watched->history, &history, added, err) < 0)
		return -1;
	/* Only on what came after the last round, which the net in use cannot have trained on. */
	size_t judged = (size_t)fmin(LATER_SHARE * (double)history.count,
				     (double)(*added - watched->schedule.added_at_round));
	int result = contest_hold(contest, watched->model, learner->settings.method, history,
				  history.count - judged,
				  learner->settings.rule_only ? NULL : &options, err);
	trace_free(&history);
	return result;
}

static void learn(struct learner *learner, struct watched *watched, const char *why)
{
	uint64_t added = watched->schedule.added_at_round;
	int64_t started_ns = clock_now_ns();
	struct contest contest;
	struct error err;

	if (hold_contest(learner, watched, &added, &contest, &err) == 0) {
		if (!learner->settings.rule_only)
			store_save(&watched->disk, contest.winner);
		put_in_use(watched, contest.winner);
		watched->promotions += contest.outcome == CONTEST_PROMOTED;
		report(watched, why, &contest);
	} else if (!learner->worker.stopping) {
		log_line("%s: cannot learn: %s", watched->disk.name, err.text);
	}
	watched->rounds++;
	schedule_restart(&watched->schedule, watched->model->net, added, started_ns);
}

/* One round at most, for the disk that has waited longest. Returns whether there was one. */
static bool learn_neediest(struct learner *learner, const struct fleet_view *view, int64_t now_ns)
{
	struct watched *neediest = NULL;
	const char *why = NULL;

	learner->credit_ns += (int64_t)(CPU_SHARE * (double)(now_ns - learner->credited_at_ns));
	learner->credited_at_ns = now_ns;
	if (learner->credit_ns > CPU_SAVINGS_NS)
		learner->credit_ns = CPU_SAVINGS_NS;
	for (size_t i = 0; i < view->count; i++) {
		struct watched *watched = view->disks[i];
		const char *due = watched->model
					  ? schedule_due(&watched->schedule,
							 history_added(&watched->history), now_ns)
					  : NULL;

		if (due && (!neediest ||
			    watched->schedule.last_round_ns < neediest->schedule.last_round_ns)) {
			neediest = watched;
			why = due;
		}
	}
	if (!neediest || learner->credit_ns <= 0)
		return false;
	int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	learn(learner, neediest, why);
	learner->credit_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	return true;
}

static void store_baseline(struct watched *watched, int64_t now_ns)
{
	uint64_t completed = monitor_status(watched->monitor).completed;
	struct baseline usual;

	bool slow = slowness_state(&watched->slowness).slow;
	bool due =
		now_ns >= watched->baseline_due_ns && completed != watched->completed_when_stored;
	/*
	 * Also at each event, so that a crash can neither make sickness its normal nor leave it
	 * open.
	 */
	if (!watched->resumed || (!due && slow == watched->stored_as_slow))
		return;
	slowness_get_baseline(&watched->slowness, &usual);
	store_save_baseline(&watched->disk, &usual, slow);
	watched->stored_as_slow = slow;
	watched->completed_when_stored = completed;
	watched->baseline_due_ns = clock_now_ns() + BASELINE_NS;
}

static void store_baselines(void *context)
{
	struct learner *learner = context;
	struct fleet_view view;

	fleet_open_view(learner->fleet, &view);
	for (size_t i = 0; i < view.count; i++)
		store_baseline(view.disks[i], INT64_MAX);
	fleet_close_view(&view);
}

static int64_t look_over(void *context)
{
	struct learner *learner = context;
	int64_t now_ns = clock_now_ns();
	bool observing = now_ns - learner->observed_at_ns >= OBSERVE_NS;
	struct fleet_view view;

	if (observing)
		learner->observed_at_ns = now_ns;
	fleet_open_view(learner->fleet, &view);
	for (size_t i = 0; i < view.count; i++) {
		struct watched *watched = view.disks[i];

		if (!watched->resumed) {
			resume(learner, watched);
			tracer_refresh(learner->fleet->tracer);
			watched->resumed = true;
		} else if (!watched->model && !learner->settings.pinned) {
			calibrate(learner, watched);
		} else if (watched->model && observing) {
			observe(watched);
		}
		store_baseline(watched, now_ns);
	}
	bool busy = learn_neediest(learner, &view, now_ns);
	fleet_close_view(&view);
	return busy ? 0 : LOOK_NS;
}

int learner_start(struct learner *learner, struct fleet *fleet,
		  const struct learner_settings *settings, struct error *err)
{
	*learner = (struct learner){
		.worker = {"blkcast-learner", LOWEST_PRIORITY, -1, look_over, learner,
			   store_baselines},
		.fleet = fleet,
		.settings = *settings,
		.credit_ns = CPU_SAVINGS_NS,
		.credited_at_ns = clock_now_ns(),
	};
	return worker_start(&learner->worker, err);
}
