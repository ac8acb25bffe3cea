#include "agent/steer/flag_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"

#define HEADER "array_uuid,slot,disk_hash\n"

static int take_row(void *context, const char *const *cells, struct error *err)
{
	struct flag_record *record = context;
	struct flag_key key = {0};

	if (record->count == FLAG_RECORD_MAX || cells[0][strspn(cells[0], "0123456789abcdef-")] ||
	    !parse_count(cells[1], UINT32_MAX, &key.slot) ||
	    !parse_count(cells[2], UINT32_MAX, &key.disk))
		return fail(err, "expected a UUID and two numbers, in at most %d rows",
			    FLAG_RECORD_MAX);
	snprintf(key.uuid, sizeof(key.uuid), "%s", cells[0]);
	record->keys[record->count++] = key;
	return 0;
}

int flag_record_load(struct flag_record *record, const struct state_dir *dir, struct error *err)
{
	static const struct table_column columns[] = {
		{"array_uuid", true}, {"slot", true}, {"disk_hash", true}};

	record->dir = dir;
	record->count = 0;
	if (!state_dir_has(dir, FLAG_RECORD_NAME))
		return 0;
	if (table_read(state_dir_path(dir, FLAG_RECORD_NAME).text, columns, COUNT_OF(columns),
		       take_row, record, err) < 0)
		return state_dir_fail(dir, err);
	return 0;
}

static int save(const struct flag_record *record, struct error *err)
{
	char text[(size_t)FLAG_RECORD_MAX * 64 + sizeof(HEADER)], *end = stpcpy(text, HEADER);

	for (const struct flag_key *key = record->keys; key < record->keys + record->count; key++)
		end += snprintf(end, 64, "%s,%" PRIu64 ",%" PRIu64 "\n", key->uuid, key->slot,
				key->disk);
	return state_dir_write(record->dir, FLAG_RECORD_NAME, text, err);
}

const struct flag_key *flag_record_find(const struct flag_record *record, const char *uuid,
					uint64_t slot)
{
	for (size_t i = 0; i < record->count; i++)
		if (record->keys[i].slot == slot && strcmp(record->keys[i].uuid, uuid) == 0)
			return &record->keys[i];
	return NULL;
}

/*
 * md writes nothing to a member that has failed, so its flag comes back with it however that was
 * cleared. And a disk that has vanished cannot be told from another, as neither has the hash.
 */
enum flag_state flag_state_of(const struct flag_key *entry, const struct md_member *member)
{
	if (member->changing || member->faulty)
		return FLAG_OUT_OF_REACH;
	if (!member->write_mostly)
		return FLAG_GONE;
	return entry->disk == md_disk_hash(member) ? FLAG_OURS : FLAG_OUT_OF_REACH;
}

int flag_record_add(struct flag_record *record, const struct flag_key *key, struct error *err)
{
	if (record->count == FLAG_RECORD_MAX)
		return fail(err, FLAG_RECORD_NAME " is full");
	record->keys[record->count++] = *key;
	if (save(record, err) == 0)
		return 0;
	record->count--;
	return -1;
}

int flag_record_remove(struct flag_record *record, const struct flag_key *entry, struct error *err)
{
	record->keys[entry - record->keys] = record->keys[record->count - 1];
	record->count--;
	return save(record, err);
}
