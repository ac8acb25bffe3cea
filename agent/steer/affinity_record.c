#include "agent/steer/affinity_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "agent/steer/ceph_map.h"
#include "base/table.h"
#include "base/units.h"

#define HEADER "fsid,osd,primary_affinity,stage,uuid\n"
#define ROW_BYTES 128

static const char *const stages[] = {"pending", "lowered", "overridden"};

static int take_row(void *context, const char *const *cells, struct error *err)
{
	struct affinity_record *record = context;
	struct affinity_entry entry = {0};
	uint64_t osd;
	double affinity;

	while (entry.stage < COUNT_OF(stages) && strcasecmp(cells[3], stages[entry.stage]) != 0)
		entry.stage++;
	if (record->count == AFFINITY_RECORD_MAX || !ceph_copy_uuid(entry.fsid, cells[0]) ||
	    !ceph_copy_uuid(entry.uuid, cells[4]) || !parse_count(cells[1], INT32_MAX, &osd) ||
	    !parse_number(cells[2], &affinity) || affinity < 0 || affinity > 1 ||
	    entry.stage == COUNT_OF(stages))
		return fail(
			err,
			"expected an fsid, an OSD's number, an affinity, a stage and a UUID, in at most %d rows",
			AFFINITY_RECORD_MAX);
	entry.osd = (uint32_t)osd;
	entry.affinity = (uint32_t)lround(affinity * CEPH_AFFINITY_ONE);
	record->entries[record->count++] = entry;
	return 0;
}

int affinity_record_load(struct affinity_record *record, const struct state_dir *dir,
			 struct error *err)
{
	static const struct table_column columns[] = {{"fsid", true},
						      {"osd", true},
						      {"primary_affinity", true},
						      {"stage", true},
						      {"uuid", true}};

	record->dir = dir;
	record->count = 0;
	if (state_dir_has(dir, AFFINITY_RECORD_NAME) &&
	    table_read(state_dir_path(dir, AFFINITY_RECORD_NAME).text, columns, COUNT_OF(columns),
		       take_row, record, err) < 0)
		return state_dir_fail(dir, err);
	return 0;
}

/* Six places tell every affinity from the next. */
static int save(const struct affinity_record *record, struct error *err)
{
	char text[(size_t)AFFINITY_RECORD_MAX * ROW_BYTES + sizeof(HEADER)],
		*end = stpcpy(text, HEADER);

	for (const struct affinity_entry *entry = record->entries;
	     entry < record->entries + record->count; entry++)
		end += snprintf(end, ROW_BYTES, "%s,%" PRIu32 ",%.6f,%s,%s\n", entry->fsid,
				entry->osd, (double)entry->affinity / CEPH_AFFINITY_ONE,
				stages[entry->stage], entry->uuid);
	return state_dir_write(record->dir, AFFINITY_RECORD_NAME, text, err);
}

struct affinity_entry *affinity_record_find(struct affinity_record *record, const char *fsid,
					    uint32_t osd)
{
	for (size_t i = 0; i < record->count; i++)
		if (record->entries[i].osd == osd && strcmp(record->entries[i].fsid, fsid) == 0)
			return &record->entries[i];
	return NULL;
}

int affinity_record_put(struct affinity_record *record, struct affinity_entry entry,
			struct error *err)
{
	struct affinity_entry *place = affinity_record_find(record, entry.fsid, entry.osd);
	size_t count = record->count;

	if (!place && count == AFFINITY_RECORD_MAX)
		return fail(err, AFFINITY_RECORD_NAME " is full");
	place = place ? place : &record->entries[record->count++];
	struct affinity_entry old = *place;
	*place = entry;
	if (save(record, err) == 0)
		return 0;
	*place = old;
	record->count = count;
	return -1;
}

int affinity_record_advance(struct affinity_record *record, struct affinity_entry *entry,
			    enum affinity_stage stage, struct error *err)
{
	entry->stage = stage;
	return save(record, err);
}

int affinity_record_remove(struct affinity_record *record, struct affinity_entry *entry,
			   struct error *err)
{
	*entry = record->entries[--record->count];
	return save(record, err);
}
