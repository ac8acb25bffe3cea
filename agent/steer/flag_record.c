#include "agent/steer/flag_record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/table.h"
#include "base/units.h"

#define HEADER "array_uuid,slot,disk_hash\n"

static int take_row(void *context, const char *const *cells, struct error *err)
{
	struct ledger *ledger = context;
	struct flag_key key = {0};

	if (ledger->count == LEDGER_MAX || cells[0][strspn(cells[0], "0123456789abcdef-")] ||
	    !parse_count(cells[1], UINT32_MAX, &key.slot) ||
	    !parse_count(cells[2], UINT32_MAX, &key.disk))
		return fail(err, "expected a UUID and two numbers, in at most %d rows", LEDGER_MAX);
	snprintf(key.uuid, sizeof(key.uuid), "%s", cells[0]);
	ledger->keys[ledger->count++] = key;
	return 0;
}

int ledger_load(struct ledger *ledger, struct error *err)
{
	static const struct table_column columns[] = {
		{"array_uuid", true}, {"slot", true}, {"disk_hash", true}};

	ledger->count = 0;
	if (access(LEDGER_NAME, F_OK) < 0 && errno == ENOENT)
		return 0;
	return table_read(LEDGER_NAME, columns, COUNT_OF(columns), take_row, ledger, err);
}

static int save(const struct ledger *ledger, struct error *err)
{
	char text[(size_t)LEDGER_MAX * 64 + sizeof(HEADER)], *end = stpcpy(text, HEADER);

	for (const struct flag_key *key = ledger->keys; key < ledger->keys + ledger->count; key++)
		end += snprintf(end, 64, "%s,%" PRIu64 ",%" PRIu64 "\n", key->uuid, key->slot,
				key->disk);
	struct output *out = output_open(LEDGER_NAME, OUTPUT_PLAIN, err);
	if (out && output_write(out, text, (size_t)(end - text), err) == 0)
		return output_commit(out, err);
	output_discard(out);
	return -1;
}

const struct flag_key *ledger_find(const struct ledger *ledger, const char *uuid, uint64_t slot)
{
	for (size_t i = 0; i < ledger->count; i++)
		if (ledger->keys[i].slot == slot && strcmp(ledger->keys[i].uuid, uuid) == 0)
			return &ledger->keys[i];
	return NULL;
}

int ledger_add(struct ledger *ledger, const struct flag_key *key, struct error *err)
{
	if (ledger->count == LEDGER_MAX)
		return fail(err, LEDGER_NAME " is full");
	ledger->keys[ledger->count++] = *key;
	if (save(ledger, err) == 0)
		return 0;
	ledger->count--;
	return -1;
}

int ledger_remove(struct ledger *ledger, const struct flag_key *entry, struct error *err)
{
	ledger->keys[entry - ledger->keys] = ledger->keys[ledger->count - 1];
	ledger->count--;
	return save(ledger, err);
}
