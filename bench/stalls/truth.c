#include "bench/stalls/truth.h"

#include <math.h>
#include <string.h>

#define HELD_NS (50 * NS_PER_MS)
#define HELD_TIMES 10

static const struct span history = {NS_PER_S, PLAN_HISTORY_NS};

static double mean_ns(struct seen seen)
{
	return (double)seen.waited_ns / (double)seen.ios;
}

/* Of the disk's actors, up to that role. */
static struct seen sum_of_disk(const struct record *record, size_t disk, enum role last,
			       struct span span)
{
	struct seen sum = {0};

	for (size_t i = 0; i < record->plan.actor_count; i++)
		if (record->plan.actors[i].disk == disk && record->plan.actors[i].role <= last)
			seen_add(&sum, record_sum(record, i, span));
	return sum;
}

struct harm truth_harm(const struct record *record, size_t disk, struct span span)
{
	return (struct harm){sum_of_disk(record, disk, ROLE_NEWCOMER, span).worst_ns,
			     mean_ns(sum_of_disk(record, disk, ROLE_STEADY, span)) /
				     mean_ns(sum_of_disk(record, disk, ROLE_STEADY, history))};
}

bool truth_is_victim(const struct record *record, const struct incident *incident, const char *name)
{
	struct span span = {incident->span.start_ns - TICK_NS,
			    incident->span.end_ns + AFTERMATH_NS};
	struct seen everyone = sum_of_disk(record, incident->disk, ROLE_STEADY, history);
	double most_ns = 0, its_ns = 0;

	for (size_t i = 0; i < record->plan.actor_count; i++) {
		const struct actor *actor = &record->plan.actors[i];

		if (actor->disk != incident->disk || actor->role == ROLE_CULPRIT)
			continue;
		struct seen usual = record_sum(record, i, history),
			    seen = record_sum(record, i, span);
		double lost_ns = (double)seen.waited_ns -
				 (double)seen.ios * mean_ns(usual.ios ? usual : everyone);

		most_ns = fmax(most_ns, lost_ns);
		if (strcmp(actor->name, name) != 0)
			continue;
		if (seen.failed)
			return true;
		its_ns = lost_ns;
	}
	return incident->kind != KIND_ERRORS && its_ns > 0 && its_ns >= most_ns / 2;
}

static bool is_calm(const struct plan *plan, size_t disk, struct span span)
{
	for (size_t i = 0; i < plan->incident_count; i++) {
		const struct incident *incident = &plan->incidents[i];

		if (incident->disk == disk && span.end_ns + NS_PER_S > incident->span.start_ns &&
		    span.start_ns < incident->span.end_ns + AFTERMATH_NS)
			return false;
	}
	return true;
}

static bool is_beyond_routine(const struct record *record, size_t disk, struct span pause)
{
	int64_t worst_ns = sum_of_disk(record, disk, ROLE_NEWCOMER, pause).worst_ns;
	size_t calm = 0, half_as_bad = 0;

	for (int64_t ns = 0; ns < record->plan.end_ns; ns += NS_PER_S) {
		struct span second = {ns, ns + NS_PER_S};

		if (!is_calm(&record->plan, disk, second) ||
		    (second.end_ns > pause.start_ns && second.start_ns < pause.end_ns))
			continue;
		calm++;
		half_as_bad +=
			2 * sum_of_disk(record, disk, ROLE_NEWCOMER, second).worst_ns > worst_ns;
	}
	return half_as_bad <= calm / 100;
}

static bool held_a_process(const struct record *record, size_t disk, struct span span)
{
	struct seen everyone = sum_of_disk(record, disk, ROLE_STEADY, history);

	for (size_t i = 0; i < record->plan.actor_count; i++) {
		const struct actor *actor = &record->plan.actors[i];

		if (actor->disk != disk || actor->role == ROLE_CULPRIT)
			continue;
		struct seen usual = record_sum(record, i, history);
		int64_t worst_ns = record_sum(record, i, span).worst_ns;

		if (worst_ns >= HELD_NS &&
		    (double)worst_ns >= HELD_TIMES * mean_ns(usual.ios ? usual : everyone))
			return true;
	}
	return false;
}

bool truth_is_real_pause(const struct record *record, size_t disk, struct span span)
{
	int64_t ticks = 0, slow_ticks = 0;

	for (int64_t ns = span.start_ns / TICK_NS * TICK_NS; ns < span.end_ns;
	     ns += TICK_NS, ticks++)
		slow_ticks +=
			truth_harm(record, disk, (struct span){ns, ns + TICK_NS}).slowdown >= 5;
	return (ticks * TICK_NS >= NS_PER_S && 2 * slow_ticks > ticks) ||
	       held_a_process(record, disk, span) || is_beyond_routine(record, disk, span);
}
