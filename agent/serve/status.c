#include "agent/serve/status.h"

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

static void put_figures(json_object *device, const struct monitor *monitor,
			const struct score_totals *all)
{
	json_object *latency = json_object_new_object(), *totals = json_object_new_object();

	json_object_object_add(latency, "read",
			       histogram_json(monitor_latencies(monitor) + IO_READ));
	json_object_object_add(latency, "write",
			       histogram_json(monitor_latencies(monitor) + IO_WRITE));
	json_object_object_add(device, "latency", latency);
	put_score(totals, &all->published);
	json_put_count(totals, "quiet", all->published.quiet);
	json_put_count(totals, "slow_runs", all->slow_runs);
	json_object_object_add(device, "totals", totals);
}

static void put_health(json_object *device, struct smart *smart, const struct disk *disk,
		       bool lastingly_slow)
{
	struct smart_id drive;
	struct health health;

	smart_health_of(smart, disk, &health, &drive);
	if (lastingly_slow && health.level == HEALTH_UNKNOWN)
		snprintf(health.basis, sizeof(health.basis), "its latency alone");
	if (lastingly_slow)
		health_add(&health, HEALTH_WARNING,
			   "it has been slower than it should be for some time");
	json_put_text(device, "drive", drive.text[0] ? drive.text : NULL);
	health_put_json(device, &health);
}

static json_object *describe(const struct status_sources *sources, struct watched *watched,
			     enum status_detail detail)
{
	struct monitor_status now = monitor_status(watched->monitor);
	struct slowness_state slowness = slowness_state(&watched->slowness);
	int64_t age_ns = clock_now_ns() - now.verdict_ns;
	json_object *device = json_object_new_object(), *rule = json_object_new_object();

	json_put_text(device, "name", watched->disk.name);
	json_put_text(device, "id", watched->disk.id.text);
	json_put_count(device, "tracer",
		       tracer_thread_of(sources->fleet->tracer, watched->monitor));
	json_put_count(device, "completed", now.completed);
	json_put_count(device, "errors", now.errors);
	json_put_count(device, "lost", now.lost);
	json_put_count(device, "untimed", now.untimed);
	json_put_count(device, "pending", now.pending);
	json_put_count(device, "threads", now.threads);
	json_put_figure(device, "space_used",
			now.space == IO_SPACE_UNKNOWN ? NAN : (double)now.space / IO_SPACE_FULL);
	json_put_text(device, "state",
		      verdict_name(age_ns > BOARD_STALE_NS ? VERDICT_UNKNOWN : now.verdict));
	json_put_count(device, "verdict_age_ns", (uint64_t)age_ns);
	json_put_figure(device, "share", now.share);
	json_put_flag(device, "lasting_slow", slowness.slow);
	json_put_figure(device, "slowness", slowness.ratio);
	json_put_text(device, "forecaster", now.forecaster);
	json_put_text(device, "kernels", now.kernels);
	json_put_count(device, "threshold_ns", (uint64_t)now.threshold_ns);
	json_put_count(device, "scored", confusion_total(&now.score.published));
	put_score(device, &now.score.published);
	put_score(rule, &now.score.rule);
	json_object_object_add(device, "rule", rule);
	json_put_count(device, "rounds", watched->rounds);
	json_put_count(device, "promotions", watched->promotions);
	put_health(device, sources->smart, &watched->disk, slowness.slow);
	if (detail >= STATUS_FIGURES)
		put_figures(device, watched->monitor, &now.totals);
	if (detail >= STATUS_USERS)
		json_object_object_add(device, "users", users_json(&watched->users));
	return device;
}

json_object *status_object(const struct status_sources *sources, enum status_detail detail)
{
	json_object *status = json_object_new_object(), *devices = json_object_new_array();
	struct fleet_view view;

	json_put_text(status, "version", BLKCAST_VERSION);
	json_put_count(status, "uptime_s",
		       (uint64_t)((clock_now_ns() - sources->started_ns) / NS_PER_S));
	json_put_text(status, "kernels", nn_kernels_best()->name);
	json_put_flag(status, "pinned", sources->pinned);
	json_put_flag(status, "board_readers", sources->fleet->board->has_readers);
	json_object_object_add(status, "devices", devices);
	fleet_open_view(sources->fleet, &view);
	for (size_t i = 0; i < view.count; i++)
		json_object_array_add(devices, describe(sources, view.disks[i], detail));
	fleet_close_view(&view);
	smart_put_json(sources->smart, status, detail >= STATUS_FIGURES);
	return status;
}
