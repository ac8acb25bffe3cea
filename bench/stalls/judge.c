#include "bench/stalls/judge.h"

#include <string.h>

#include "bench/stalls/rival.h"
#include "bench/stalls/truth.h"

#define CLOCK_SLACK_NS (250 * NS_PER_MS)

static double seconds(int64_t ns)
{
	return (double)ns / 1e9;
}

static struct span span_of(const struct record *record, json_object *stall)
{
	int64_t start_ns =
		(int64_t)(json_number_at(stall, "/start_s") * 1e9) - record->began_wall_ns;

	return (struct span){start_ns,
			     start_ns + (int64_t)(json_number_at(stall, "/duration_s") * 1e9)};
}

/* Negative if they are apart. */
static int64_t overlap_ns(struct span a, struct span b)
{
	return (a.end_ns < b.end_ns ? a.end_ns : b.end_ns) -
	       (a.start_ns > b.start_ns ? a.start_ns : b.start_ns);
}

static bool is_on(const struct record *record, json_object *stall, size_t disk)
{
	return strcmp(json_text_at(stall, "/name"), record->disk_names[disk]) == 0;
}

static bool belongs_to(const struct record *record, json_object *stall,
		       const struct incident *incident)
{
	struct span span = {incident->span.start_ns - CLOCK_SLACK_NS,
			    incident->span.end_ns + AFTERMATH_NS};

	if (incident->culprit != NO_ACTOR)
		span.start_ns =
			record->plan.actors[incident->culprit].life.start_ns - CLOCK_SLACK_NS;
	return is_on(record, stall, incident->disk) &&
	       overlap_ns(span, span_of(record, stall)) >= 0;
}

static const char *culprit_name(const struct plan *plan, const struct incident *incident)
{
	return incident->culprit == NO_ACTOR ? "" : plan->actors[incident->culprit].name;
}

static bool blames_bystander(json_object *stall, const char *culprit)
{
	json_object *named = json_at(stall, "/culprits");

	for (size_t i = 0; i < json_length(named); i++)
		if (strcmp(json_text_at(json_object_array_get_idx(named, i), "/name"), culprit) !=
		    0)
			return true;
	return false;
}

static json_object *new_row(const struct record *record, size_t disk, struct span span)
{
	json_object *row = json_object_new_object();
	struct harm harm = truth_harm(record, disk, span);

	json_put_text(row, "disk", record->disk_names[disk]);
	json_put_text(row, "type", plan_disk_type(disk));
	json_put_figure(row, "at_s", seconds(span.start_ns));
	json_put_figure(row, "lasted_s", seconds(span.end_ns - span.start_ns));
	json_put_figure(row, "worst_ms", (double)harm.worst_ns / 1e6);
	json_put_figure(row, "slowdown", harm.slowdown);
	return row;
}

static void put_answer(json_object *row, const struct record *record,
		       const struct incident *incident, json_object *stall)
{
	const struct plan *plan = &record->plan;
	struct span span = span_of(record, stall), planted = incident->span;
	bool right_pid =
		incident->culprit == NO_ACTOR ||
		json_number_at(stall, "/culprits/0/pid") == plan->actors[incident->culprit].pid;

	json_put_text(row, "said", json_text_at(stall, "/explanation"));
	json_put_flag(row, "right_cause",
		      strcmp(json_text_at(stall, "/cause"), kind_text(incident->kind).cause) == 0);
	json_put_flag(row, "right_culprit",
		      right_pid && strcmp(json_text_at(stall, "/culprits/0/name"),
					  culprit_name(plan, incident)) == 0);
	json_put_flag(row, "right_victim",
		      truth_is_victim(record, incident, json_text_at(stall, "/victims/0/name")));
	json_put_figure(row, "start_error_s", seconds(span.start_ns - planted.start_ns));
	json_put_figure(row, "length_error_s",
			seconds(span.end_ns - span.start_ns - (planted.end_ns - planted.start_ns)));
}

static json_object *judge_incident(const struct record *record, const struct incident *incident,
				   json_object *stalls)
{
	json_object *row = new_row(record, incident->disk, incident->span), *chief = NULL;
	const char *culprit = culprit_name(&record->plan, incident);
	int64_t longest_ns = -CLOCK_SLACK_NS;
	bool blamed = false;
	uint64_t count = 0;

	for (size_t i = 0; i < json_length(stalls); i++) {
		json_object *stall = json_object_array_get_idx(stalls, i);
		int64_t shared_ns = overlap_ns(incident->span, span_of(record, stall));

		if (!belongs_to(record, stall, incident))
			continue;
		count++;
		blamed |= blames_bystander(stall, culprit);
		if (shared_ns > longest_ns) {
			longest_ns = shared_ns;
			chief = stall;
		}
	}
	json_put_text(row, "kind", kind_text(incident->kind).name);
	json_put_text(row, "culprit", *culprit ? culprit : NULL);
	json_put_flag(row, "has_newcomer", incident->has_newcomer);
	json_put_flag(row, "found", chief);
	json_put_count(row, "stalls", count);
	json_put_flag(row, "blames_bystander", blamed);
	if (chief)
		put_answer(row, record, incident, chief);
	return row;
}

static void put_rivals(json_object *incidents, const struct record *record)
{
	static const char *const names[RIVALS] = {"most_bytes", "bytes_rose", "all_bytes_rose",
						  "ios_rose"};
	static const char *const words[] = {"right", "no one", "bystander"};
	enum blame blames[PLAN_MAX_INCIDENTS];

	for (enum rival rival = 0; rival < RIVALS; rival++) {
		rival_blame(record, rival, blames);
		for (size_t i = 0; i < record->plan.incident_count; i++)
			json_put_text(json_object_array_get_idx(incidents, i), names[rival],
				      words[blames[i]]);
	}
}

static void add_if_unplanted(json_object *rows, const struct record *record, size_t disk,
			     json_object *stall)
{
	const struct plan *plan = &record->plan;
	struct span span = span_of(record, stall);

	for (size_t i = 0; i < plan->incident_count; i++)
		if (belongs_to(record, stall, &plan->incidents[i]))
			return;
	json_object *row = new_row(record, disk, span);

	json_put_text(row, "said", json_text_at(stall, "/explanation"));
	json_put_flag(row, "on_quiet_disk", disk >= plan->settings.disks);
	json_put_flag(row, "real", truth_is_real_pause(record, disk, span));
	json_put_flag(row, "blames_bystander", blames_bystander(stall, ""));
	json_object_array_add(rows, row);
}

json_object *judge(const struct record *record, json_object *stalls)
{
	const struct plan *plan = &record->plan;
	json_object *result = json_object_new_object();
	json_object *incidents = json_object_new_array(), *unplanted = json_object_new_array();

	for (size_t i = 0; i < plan->incident_count; i++)
		json_object_array_add(incidents,
				      judge_incident(record, &plan->incidents[i], stalls));
	put_rivals(incidents, record);
	for (size_t i = 0; i < json_length(stalls); i++)
		for (size_t disk = 0; disk < plan->disk_count; disk++)
			if (is_on(record, json_object_array_get_idx(stalls, i), disk))
				add_if_unplanted(unplanted, record, disk,
						 json_object_array_get_idx(stalls, i));
	json_put_count(result, "seed", plan->settings.seed);
	json_put_count(result, "quiet_disks", plan->settings.quiet_disks);
	json_put_figure(result, "minutes", seconds(plan->settings.time_ns) / 60);
	json_object_object_add(result, "incidents", incidents);
	json_object_object_add(result, "unplanted", unplanted);
	return result;
}
