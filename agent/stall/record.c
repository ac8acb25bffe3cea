#include "agent/stall/record.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HALF_LIFE_S (7 * 86400.0)

/* No text in a damaged record can make it a path. */
char *record_trace_name(json_object *stall)
{
	char name[96];
	size_t length = 0;

	for (const char *at = json_text_at(stall, "/start"); *at && length < 24; at++)
		if (isalnum((unsigned char)*at) || (*at == '.' && length))
			name[length++] = *at;
	name[length++] = '-';
	for (const char *at = json_text_at(stall, "/name"); *at && length < 64; at++)
		name[length++] = isalnum((unsigned char)*at) ? *at : '_';
	memcpy(name + length, RECORD_TRACE_SUFFIX, sizeof(RECORD_TRACE_SUFFIX));
	return strdup(name);
}

bool record_parse(struct record *record, enum record_kind kind, const char *text)
{
	json_object *object = json_tokener_parse(text);

	*record = (struct record){0};
	if (json_object_is_type(object, json_type_object))
		record->text = strdup(
			json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	if (record->text && kind == RECORD_STALL) {
		record->start_s = json_object_get_double(json_at(object, "/start_s"));
		record->lost_s = json_object_get_double(json_at(object, "/lost_ns")) * 1e-9;
		record->open = json_object_get_boolean(json_at(object, "/open"));
		record->trace = record_trace_name(object);
		if (!record->trace)
			record_free(record);
	}
	json_object_put(object);
	return record->text;
}

void record_free(struct record *record)
{
	free(record->text);
	free(record->trace);
	*record = (struct record){0};
}

/* One that a wrong clock put in the future ages too, or it would never be dropped. */
double record_worth(const struct record *stall, double now_s)
{
	return log2(fmax(stall->lost_s, 1e-3)) -
	       fmin(fabs(now_s - stall->start_s) / HALF_LIFE_S, 1e6);
}

bool record_list_add(struct record_list *list, struct record record)
{
	if (list->count == list->room) {
		size_t room = list->room ? 2 * list->room : 16;
		struct record *records = reallocarray(list->records, room, sizeof(*records));

		if (!records) {
			record_free(&record);
			return false;
		}
		list->records = records;
		list->room = room;
	}
	list->records[list->count++] = record;
	return true;
}

size_t record_list_seek(const struct record_list *list, int64_t order)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (list->records[middle].order < order)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct record *record_list_find(const struct record_list *list, int64_t order)
{
	size_t at = record_list_seek(list, order);

	return at < list->count && list->records[at].order == order ? &list->records[at] : NULL;
}

void record_list_free(struct record_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		record_free(&list->records[i]);
	free(list->records);
	*list = (struct record_list){0};
}
