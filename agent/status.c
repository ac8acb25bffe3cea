#include "agent/status.h"

#include <string.h>

#include "agent/clock.h"
#include "file/json.h"

static void put_score(json_object *object, const struct confusion *verdicts)
{
	json_put_figure(object, "precision", confusion_precision(verdicts));
	json_put_figure(object, "recall", confusion_recall(verdicts));
	json_put_count(object, "hits", verdicts->hits);
	json_put_count(object, "false_alarms", verdicts->false_alarms);
	json_put_count(object, "misses", verdicts->misses);
}

static json_object *describe(const struct fleet *fleet, struct watched *watched,
			     struct smart *smart)
{
	struct monitor_status now = monitor_status(watched->monitor);
	struct slowness_state slowness = slowness_state(&watched->slowness);
	int64_t age_ns = clock_now_ns() - now.verdict_ns;
	json_object *device = json_object_new_object(), *rule = json_object_new_object();

	json_put_text(device, "name", watched->disk.name);
	json_put_text(device, "id", watched->disk.id.text);
	json_put_count(device, "tracer", tracer_thread_of(fleet->tracer, watched->monitor));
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
	struct health health;
	smart_health_of(smart, &watched->disk, &health);
	if (slowness.slow && health.level == HEALTH_UNKNOWN)
		snprintf(health.basis, sizeof(health.basis), "its latency alone");
	if (slowness.slow)
		health_add(&health, HEALTH_WARNING,
			   "it has been slower than it should be for some time");
	health_put_json(device, &health);
	return device;
}

char *status_json(struct fleet *fleet, struct smart *smart, bool pinned, int64_t uptime_ns)
{
	json_object *status = json_object_new_object(), *devices = json_object_new_array();
	struct fleet_view view;

	json_put_text(status, "version", BLKCAST_VERSION);
	json_put_count(status, "uptime_s", (uint64_t)(uptime_ns / NS_PER_S));
	json_put_text(status, "kernels", nn_kernels_best()->name);
	json_put_flag(status, "pinned", pinned);
	json_put_flag(status, "board_readers", fleet->board->has_readers);
	json_object_object_add(status, "devices", devices);
	fleet_open_view(fleet, &view);
	for (size_t i = 0; i < view.count; i++)
		json_object_array_add(devices, describe(fleet, view.disks[i], smart));
	fleet_close_view(&view);
	json_object_object_add(status, "drives", smart_drives_json(smart));

	const char *text = json_object_to_json_string_ext(status, JSON_FOR_PEOPLE);
	char *copy = text ? strdup(text) : NULL;
	json_object_put(status);
	return copy;
}
