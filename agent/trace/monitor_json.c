#include "agent/trace/monitor_json.h"

#include "base/clock.h"

static void put_score(json_object *object, const struct confusion *verdicts)
{
	json_put_figure(object, "precision", confusion_precision(verdicts));
	json_put_figure(object, "recall", confusion_recall(verdicts));
	json_put_count(object, "hits", verdicts->hits);
	json_put_count(object, "false_alarms", verdicts->false_alarms);
	json_put_count(object, "misses", verdicts->misses);
}

static json_object *histogram_json(const struct histogram *histogram)
{
	json_object *object = json_object_new_object(), *counts = json_object_new_array();

	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		json_object_array_add(counts, json_object_new_uint64(histogram->counts[i]));
	json_object_object_add(object, "counts", counts);
	json_put_figure(object, "sum_ns", histogram->sum_ns);
	return object;
}

static json_object *by_op_json(const struct histogram *histograms)
{
	json_object *object = json_object_new_object();

	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++)
		json_object_object_add(object, io_op_name(op), histogram_json(&histograms[op]));
	return object;
}

static json_object *bytes_json(const uint64_t *bytes)
{
	json_object *object = json_object_new_object();

	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++)
		if (op != IO_FLUSH)
			json_put_count(object, io_op_name(op), bytes[op]);
	return object;
}

static void put_figures(json_object *device, const struct monitor *monitor,
			const struct score_totals *all)
{
	json_object *totals = json_object_new_object();

	json_object_object_add(device, "latency", by_op_json(monitor_histograms(monitor)->latency));
	json_object_object_add(device, "wait", by_op_json(monitor_histograms(monitor)->wait));
	put_score(totals, &all->published);
	json_put_count(totals, "quiet", all->published.quiet);
	json_put_count(totals, "slow_runs", all->slow_runs);
	json_object_object_add(device, "totals", totals);
}

void monitor_put_json(json_object *device, const struct monitor *monitor, bool with_figures)
{
	struct monitor_status now = monitor_status(monitor);
	int64_t age_ns = clock_now_ns() - now.verdict_ns;
	json_object *rule = json_object_new_object();

	json_put_count(device, "completed", now.completed);
	json_put_count(device, "errors", now.errors);
	json_put_count(device, "lost", now.lost);
	json_put_count(device, "untimed", now.untimed);
	json_object_object_add(device, "bytes", bytes_json(now.bytes));
	json_put_count(device, "pending", now.pending);
	json_put_count(device, "threads", now.threads);
	json_put_figure(device, "space_used",
			now.space == IO_SPACE_UNKNOWN ? NAN : (double)now.space / IO_SPACE_FULL);
	json_put_text(device, "state",
		      verdict_name(age_ns > BOARD_STALE_NS ? VERDICT_UNKNOWN : now.verdict));
	json_put_text(device, "unresponsive", now.unresponsive);
	json_put_figure(device, "unresponsive_s",
			now.unresponsive ? (double)now.unresponsive_ns / NS_PER_S : 0);
	json_put_count(device, "verdict_age_ns", (uint64_t)age_ns);
	json_put_figure(device, "expected_ns", round(now.expected_ns));
	json_put_figure(device, "share", now.share);
	json_put_text(device, "forecaster", now.forecaster);
	json_put_text(device, "kernels", now.kernels);
	json_put_count(device, "threshold_ns", (uint64_t)now.threshold_ns);
	json_put_count(device, "scored", confusion_total(&now.score.published));
	json_put_figure(device, "dodged", now.dodged.published);
	json_put_figure(rule, "dodged", now.dodged.rule);
	put_score(device, &now.score.published);
	put_score(rule, &now.score.rule);
	json_object_object_add(device, "rule", rule);
	if (with_figures)
		put_figures(device, monitor, &now.totals);
}
