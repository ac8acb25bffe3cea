#include "agent/processes/cgroup_totals.h"

#include <string.h>

#include "base/text.h"

#define BYTES_LIKE_AN_IO 65536
#define PATH_LEVELS 2
#define CHALLENGE_RATIO 2 /* so that two alike do not take turns */

static struct owner_unit label_of(struct owner owner)
{
	struct owner_unit label = owner_unit(&owner);
	char *end = owner.cgroup;

	/* "user-1000/backup.service" */
	label.text[strcspn(label.text, "/")] = '\0';
	if (*label.text)
		return label;
	for (int level = 0; level < PATH_LEVELS && *end; level++)
		end = strchrnul(end + 1, '/');
	*end = '\0';
	text_copy_printable(label.text, sizeof(label.text),
			    *owner.cgroup ? owner.cgroup : owner_kind_name(owner.kind));
	return label;
}

static struct cgroup_total *place_for(struct cgroup_totals *totals, const struct owner_unit *label)
{
	struct cgroup_total *spare = NULL;

	for (size_t i = 0; i < CGROUP_PLACES; i++) {
		struct cgroup_total *place = &totals->places[i];

		if (strcmp(place->label.text, label->text) == 0)
			return place;
		if (!spare && !*place->label.text)
			spare = place;
	}
	if (!spare)
		return &totals->other;
	spare->label = *label;
	return spare;
}

/* Boyer and Moore's majority vote, with weights. */
static void challenge(struct cgroup_totals *totals, const struct owner_unit *label, double load)
{
	totals->lead += strcmp(totals->challenger.text, label->text) == 0 ? load : -load;
	if (totals->lead < 0) {
		totals->challenger = *label;
		totals->lead = -totals->lead;
	}
}

static void end_round(struct cgroup_totals *totals, int64_t now_ns)
{
	struct cgroup_total *lightest = totals->places;

	for (size_t i = 0; i < CGROUP_PLACES; i++) {
		struct cgroup_total *place = &totals->places[i];

		if (now_ns - place->used_ns > CGROUP_IDLE_NS)
			*place = (struct cgroup_total){0};
		if (place->load < lightest->load ||
		    (place->load == lightest->load && place->used_ns < lightest->used_ns))
			lightest = place;
	}
	if (totals->lead > CHALLENGE_RATIO * lightest->load)
		*lightest = (struct cgroup_total){totals->challenger, .used_ns = now_ns};
	for (size_t i = 0; i < CGROUP_PLACES; i++)
		totals->places[i].load = 0;
	totals->lead = 0;
	totals->round_ends_ns = now_ns + CGROUP_ROUND_NS;
}

void cgroup_totals_add(struct cgroup_totals *totals, const struct slice *slice,
		       struct owner_source owners)
{
	for (size_t i = 0; i < slice->entry_count; i++) {
		const struct slice_entry *entry = &slice->entries[i];
		struct owner_unit label = label_of(owners.find(owners.context, entry->owner));
		struct cgroup_total *total = place_for(totals, &label);
		double load = entry->issued +
			      (entry->op <= IO_WRITE ? (double)entry->bytes / BYTES_LIKE_AN_IO : 0);

		total->ios[entry->op] += entry->issued;
		total->bytes[entry->op] += entry->bytes;
		total->time_ns += (double)entry->time_ns;
		total->lost_ns += (double)entry->lost_ns;
		total->used_ns = slice->end_ns;
		total->load += load;
		if (total == &totals->other)
			challenge(totals, &label, load);
	}
	if (slice->end_ns >= totals->round_ends_ns)
		end_round(totals, slice->end_ns);
}

static json_object *total_json(const struct cgroup_total *total, const char *label)
{
	json_object *object = json_object_new_object();
	json_object *ios = json_object_new_object(), *bytes = json_object_new_object();

	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		json_put_count(ios, io_op_name(op), total->ios[op]);
		if (op != IO_FLUSH)
			json_put_count(bytes, io_op_name(op), total->bytes[op]);
	}
	json_put_text(object, "cgroup", label);
	json_object_object_add(object, "ios", ios);
	json_object_object_add(object, "bytes", bytes);
	json_put_figure(object, "time_ns", total->time_ns);
	json_put_figure(object, "lost_ns", total->lost_ns);
	return object;
}

json_object *cgroup_totals_json(const struct cgroup_totals *totals)
{
	json_object *array = json_object_new_array();

	for (const struct cgroup_total *place = totals->places;
	     place < totals->places + CGROUP_PLACES; place++)
		if (*place->label.text)
			json_object_array_add(array, total_json(place, place->label.text));
	if (totals->other.used_ns)
		json_object_array_add(array, total_json(&totals->other, "other"));
	return array;
}
