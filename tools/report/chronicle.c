#include "tools/report/chronicle.h"

#include <stdlib.h>
#include <string.h>

#include "tools/report/stall_list.h"
#include "tools/stored.h"

#define SHORTEST_PERIOD_NS 60e9
#define LEAD_IN 0.04 /* of the period, before its first record */

static const struct spell_kind kinds[] = {
	{"disk_vanished", "disk_returned", "vanished", "had vanished", URGENCY_NOW},
	{"unresponsive_start", "unresponsive_end", "unresponsive", "was unresponsive", URGENCY_NOW},
	{"slow_start", "slow_end", "sick", "was sick", URGENCY_NOW, true},
	{"drive_missing", "drive_returned", "missing", "was missing", URGENCY_SOON, false,
	 "drive_forgotten"},
	{"slower_than_peers_start", "slower_than_peers_end", "slower than peers",
	 "was slower than peers", URGENCY_SOON, true},
};

double chronicle_time(json_object *record)
{
	return 1e9 * stored_time_s(record);
}

/* `places` has each identity's place among the disks. NULL if out of memory. */
static struct chronicle_disk *disk_of(struct chronicle *chronicle, json_object *places,
				      json_object *record)
{
	const char *name = json_text_at(record, "/name"),
		   *id = json_at(record, "/id") ? json_text_at(record, "/id") : name;
	json_object *place = json_object_object_get(places, id);

	if (!place) {
		struct chronicle_disk *disks =
			reallocarray(chronicle->disks, chronicle->count + 1, sizeof(*disks));

		if (!disks)
			return NULL;
		chronicle->disks = disks;
		disks[chronicle->count] = (struct chronicle_disk){
			id, name, "", json_object_new_array(), json_object_new_array()};
		json_object_object_add(places, id,
				       place = json_object_new_uint64(chronicle->count++));
	}
	struct chronicle_disk *disk = &chronicle->disks[json_object_get_uint64(place)];
	if (stored_time_s(record) >= disk->named_s) {
		disk->named_s = stored_time_s(record);
		disk->name = name;
		disk->mount = json_at(record, "/mounts") ? json_text_at(record, "/mounts/0")
							 : disk->mount;
	}
	return disk;
}

static struct spell *open_spell(const struct chronicle_disk *disk, const struct spell_kind *kind)
{
	for (size_t i = disk->spell_count; i-- > 0;)
		if (disk->spells[i].kind == kind)
			return disk->spells[i].end ? NULL : &disk->spells[i];
	return NULL;
}

/* A disk may return under another identity, and then its event has the name that it had. */
static struct spell *spell_ended_by(const struct chronicle *chronicle,
				    const struct chronicle_disk *disk,
				    const struct spell_kind *kind, json_object *event)
{
	const char *old_name = json_text_at(event, "/old_name");
	struct spell *spell = open_spell(disk, kind);

	for (size_t i = chronicle->count; !spell && *old_name && i-- > 0;) {
		spell = open_spell(&chronicle->disks[i], kind);
		if (spell && strcmp(json_text_at(spell->start, "/name"), old_name) != 0)
			spell = NULL;
	}
	return spell;
}

static int follow_spells(const struct chronicle *chronicle, struct chronicle_disk *disk,
			 json_object *event)
{
	const char *name = json_text_at(event, "/event");

	for (const struct spell_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		bool ends = strcmp(name, kind->end) == 0 ||
			    (kind->other_end && strcmp(name, kind->other_end) == 0);
		struct spell *spell = ends ? spell_ended_by(chronicle, disk, kind, event) : NULL;

		if (spell)
			spell->end = event;
		if (strcmp(name, kind->start) != 0)
			continue;
		/* With no end before it, it is from a new agent, which may be resuming the spell.
		 */
		spell = open_spell(disk, kind);
		if (spell && kind->until_ended)
			continue;
		if (spell)
			spell->end = spell->start;
		struct spell *spells =
			reallocarray(disk->spells, disk->spell_count + 1, sizeof(*spells));
		if (!spells)
			return -1;
		disk->spells = spells;
		spells[disk->spell_count++] = (struct spell){kind, event};
	}
	return 0;
}

static int sort_out(struct chronicle *chronicle, json_object *places)
{
	for (size_t i = 0; i < json_length(chronicle->all_stalls); i++) {
		json_object *stall = json_object_array_get_idx(chronicle->all_stalls, i);
		struct chronicle_disk *disk = disk_of(chronicle, places, stall);

		if (!disk)
			return -1;
		if (stall_end(stall) < chronicle->period.low) {
			chronicle->older_stalls++;
			continue;
		}
		json_object_array_add(chronicle->stalls, json_object_get(stall));
		json_object_array_add(disk->stalls, json_object_get(stall));
	}
	for (size_t i = 0; i < json_length(chronicle->all_events); i++) {
		json_object *event = json_object_array_get_idx(chronicle->all_events, i);

		if (!json_at(event, "/name"))
			continue;
		struct chronicle_disk *disk = disk_of(chronicle, places, event);
		if (!disk || follow_spells(chronicle, disk, event) < 0)
			return -1;
		if (chronicle_time(event) >= chronicle->period.low)
			json_object_array_add(disk->events, json_object_get(event));
	}
	return 0;
}

static void keep_to_period(struct chronicle_disk *disk, struct axis period)
{
	size_t kept = 0;

	disk->lost_ns = stalls_lost_ns(disk->stalls);
	disk->urgency = -1;
	for (size_t i = 0; i < disk->spell_count; i++) {
		struct spell spell = disk->spells[i];
		int urgency = (int)(spell.end ? URGENCY_PAST : spell.kind->urgency);

		if (chronicle_time(spell.end ? spell.end : spell.start) < period.low &&
		    (spell.end || !spell.kind->until_ended))
			continue;
		disk->spells[kept++] = spell;
		disk->urgency = urgency > disk->urgency ? urgency : disk->urgency;
	}
	disk->spell_count = kept;
}

static int worst_first(const void *a, const void *b)
{
	const struct chronicle_disk *first = a, *second = b;

	if (first->urgency != second->urgency)
		return second->urgency - first->urgency;
	if (first->lost_ns != second->lost_ns)
		return first->lost_ns < second->lost_ns ? 1 : -1;
	return strverscmp(first->name, second->name);
}

static void free_disk(struct chronicle_disk *disk)
{
	json_object_put(disk->stalls);
	json_object_put(disk->events);
	free(disk->spells);
}

static void rank_disks(struct chronicle *chronicle)
{
	size_t kept = 0;

	for (size_t i = 0; i < chronicle->count; i++) {
		struct chronicle_disk *disk = &chronicle->disks[i];

		keep_to_period(disk, chronicle->period);
		if (disk->spell_count || json_length(disk->stalls) || json_length(disk->events))
			chronicle->disks[kept++] = *disk;
		else
			free_disk(disk);
	}
	chronicle->count = kept;
	if (kept)
		qsort(chronicle->disks, kept, sizeof(*chronicle->disks), worst_first);
}

/* A short record fills the page's width. The period also covers any record from a clock that was
 * ahead. */
static void fit_period(struct chronicle *chronicle)
{
	json_object *const lists[] = {chronicle->all_stalls, chronicle->all_events};
	struct axis *period = &chronicle->period;
	double first = INFINITY;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		size_t count = json_length(lists[i]);

		if (!count)
			continue;
		first = fmin(first, chronicle_time(json_object_array_get_idx(lists[i], 0)));
		period->high = fmax(period->high,
				    chronicle_time(json_object_array_get_idx(lists[i], count - 1)));
	}
	if (first < INFINITY)
		period->low = fmax(period->low, fmin(first - LEAD_IN * (period->high - first),
						     period->high - SHORTEST_PERIOD_NS));
}

int chronicle_load(struct chronicle *chronicle, const char *state_dir, double since_s, double now_s,
		   struct error *err)
{
	struct stored_place place = {.state_dir = state_dir};

	*chronicle = (struct chronicle){{AXIS_CLOCK, 1e9 * since_s, 1e9 * now_s},
					json_object_new_array()};
	if (!(chronicle->all_stalls =
		      stored_read(RECORD_STALL, place, (struct stored_filter){0}, err)) ||
	    !(chronicle->all_events =
		      stored_read(RECORD_EVENT, place, (struct stored_filter){0}, err)))
		return -1;
	fit_period(chronicle);
	json_object *places = json_object_new_object();
	int result = sort_out(chronicle, places);
	json_object_put(places);
	if (result < 0)
		return fail_no_memory(err);
	rank_disks(chronicle);
	return 0;
}

void chronicle_free(struct chronicle *chronicle)
{
	for (size_t i = 0; i < chronicle->count; i++)
		free_disk(&chronicle->disks[i]);
	free(chronicle->disks);
	json_object_put(chronicle->stalls);
	json_object_put(chronicle->all_stalls);
	json_object_put(chronicle->all_events);
}
