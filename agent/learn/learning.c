#include "agent/learn/learning.h"

#include <math.h>
#include <stdio.h>

#include "agent/learn/model_store.h"
#include "base/log.h"
#include "model/latency/train/model_selection.h"
#include "model/trace/trace.h"

#define CALIBRATION_IOS 500
#define LATER_SHARE 0.3 /* of the history, held back to compare the forecasters on */

/* What it takes for a live score to call a round. */
#define LOSING_MARGIN 0.05
#define LOSING_MIN_LATE_READS 200

static void put_in_use(struct disk_learning *disk, struct latency_model *model)
{
	struct error err;

	if (monitor_offer(disk->monitor, model, &err) < 0)
		log_line("%s: cannot change the forecaster: %s", disk->info->name, err.text);
	latency_model_free(disk->model);
	disk->model = model;
}

void learning_load_or_store(const struct learning_context *learner, struct disk_learning *disk)
{
	const struct learner_settings *settings = &learner->settings;

	if (!disk->loaded && !settings->pinned && !settings->rule_only)
		disk->stored = model_store_load(learner->state_dir, disk->info, settings->task);
	disk->loaded = true;
	struct latency_model *model = atomic_exchange(&disk->to_store, NULL);
	if (model)
		model_store_save(learner->state_dir, disk->info, model);
	latency_model_free(model);
}

static void have_stored(const struct learning_context *learner, struct disk_learning *disk)
{
	struct error err;

	if (learner->settings.rule_only)
		return;
	struct latency_model *copy = latency_model_copy(disk->model, &err);
	if (copy)
		latency_model_free(atomic_exchange(&disk->to_store, copy));
	else
		log_line("%s: the model will not survive a restart: %s", disk->info->name,
			 err.text);
}

void learning_resume(const struct learning_context *learner, struct disk_learning *disk)
{
	const struct learner_settings *settings = &learner->settings;
	struct error err;

	if (settings->pinned) {
		if (monitor_offer(disk->monitor, settings->pinned, &err) < 0)
			log_line("%s: cannot use the model: %s", disk->info->name, err.text);
		return;
	}
	struct latency_model *stored = disk->stored;
	disk->stored = NULL;
	if (!stored && disk->rounds)
		have_stored(learner, disk);
	if (!stored)
		return;
	/* A time given on the command line holds from the start, and needs no I/O to fit. */
	if (settings->method.kind == THRESHOLD_FIXED)
		threshold_fit(&stored->threshold, settings->method, (struct trace){0}, &err);
	put_in_use(disk, stored);
	schedule_restart(&disk->schedule, stored->net, disk->schedule.added_at_round,
			 worker_now_ns(learner->worker));
	log_line("%s: resumed the stored %s; slow is over %s", disk->info->name,
		 latency_model_kind(stored), format_duration(stored->threshold.typical_ns).text);
}

void learning_calibrate(const struct learning_context *learner, struct disk_learning *disk)
{
	struct latency_model *rule = NULL;
	struct threshold threshold;
	struct trace history;
	struct error ignored; /* it is tried again at the next look */
	uint64_t added;

	if (history_added(&disk->history) < CALIBRATION_IOS ||
	    history_copy(&disk->history, &history, &added, &ignored) < 0)
		return;
	if (trace_summarise(history).reads_and_writes >= CALIBRATION_IOS &&
	    threshold_fit(&threshold, learner->settings.method, history, &ignored) == 0)
		rule = latency_model_new(learner->settings.task, &threshold);
	trace_free(&history);
	if (!rule)
		return;
	put_in_use(disk, rule);
	schedule_restart(&disk->schedule, false, added, worker_now_ns(learner->worker));
	log_line("%s: calibrated; slow is over %s, and the rule forecasts until a net beats it",
		 disk->info->name, format_duration(threshold.typical_ns).text);
}

void learning_observe(struct disk_learning *disk)
{
	struct dodging_score dodged = monitor_status(disk->monitor).dodged;
	bool losing = dodged.late_reads >= LOSING_MIN_LATE_READS &&
		      dodged.published + LOSING_MARGIN < dodged.rule;
	struct workload lately;

	if (history_take_workload(&disk->history, &lately))
		schedule_observe(&disk->schedule, &lately, losing);
}

/* A round is routine, so it goes in the status and not in the log. */
static void report(struct disk_learning *disk, const char *why,
		   const struct model_selection *selection)
{
	static const char *const outcomes[] = {"kept the", "promoted a new", "handed back to the"};
	char scores[96];

	if (!selection->had_evidence) {
		snprintf(scores, sizeof(scores), "too few late I/Os to compare them on");
	} else {
		int length =
			snprintf(scores, sizeof(scores), "lateness dodged on later I/O: rule %.2f",
				 selection->rule_dodged);

		if (!isnan(selection->old_dodged))
			length += snprintf(scores + length, sizeof(scores) - (size_t)length,
					   ", old net %.2f", selection->old_dodged);
		if (!isnan(selection->new_dodged))
			snprintf(scores + length, sizeof(scores) - (size_t)length, ", new net %.2f",
				 selection->new_dodged);
	}
	pthread_mutex_lock(&disk->lock);
	snprintf(disk->last_round, sizeof(disk->last_round), "%s %s (%s); %s",
		 outcomes[selection->outcome], latency_model_kind(selection->winner), why, scores);
	pthread_mutex_unlock(&disk->lock);
}

void learning_describe(struct disk_learning *disk, json_object *object)
{
	json_put_count(object, "rounds", disk->rounds);
	json_put_count(object, "promotions", disk->promotions);
	pthread_mutex_lock(&disk->lock);
	json_put_text(object, "last_round", disk->last_round[0] ? disk->last_round : NULL);
	pthread_mutex_unlock(&disk->lock);
}

static bool keep_training(void *context, double done, double loss)
{
	const struct learning_context *learner = context;

	return !learner->worker->stopping;
}

static int select_model(const struct learning_context *learner, struct disk_learning *disk,
			uint64_t *added, struct model_selection *selection, struct error *err)
{
	struct train_options options = {TRAIN_EXAMPLES_ON_NODE, disk->rounds + 1, keep_training,
					(void *)learner};
	struct trace history;

	if (history_copy(&disk->history, &history, added, err) < 0)
		return -1;
	/* Only on what came after the last round, which the net in use cannot have trained on. */
	size_t compared = (size_t)fmin(LATER_SHARE * (double)history.count,
				       (double)(*added - disk->schedule.added_at_round));
	int result = model_selection_run(selection, disk->model, learner->settings.method, history,
					 history.count - compared,
					 learner->settings.rule_only ? NULL : &options, err);
	trace_free(&history);
	return result;
}

void learning_run_round(const struct learning_context *learner, struct disk_learning *disk,
			const char *why)
{
	uint64_t added = disk->schedule.added_at_round;
	int64_t started_ns = worker_now_ns(learner->worker);
	struct model_selection selection;
	struct error err;

	if (select_model(learner, disk, &added, &selection, &err) == 0) {
		put_in_use(disk, selection.winner);
		if (disk->resumed)
			have_stored(learner, disk);
		disk->promotions += selection.outcome == SELECTION_PROMOTED;
		report(disk, why, &selection);
		disk->failing = false;
	} else if (!learner->worker->stopping && !disk->failing) {
		disk->failing = true;
		log_line("%s: cannot learn: %s", disk->info->name, err.text);
	}
	disk->rounds++;
	schedule_restart(&disk->schedule, disk->model->net, added, started_ns);
}
