#include "agent/stall/logbook.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define RECORD_OVERHEAD_BYTES 128
#define PIECE_BYTES (64 << 10)
#define STATUS_LATEST 8
#define STATUS_MOST 64

/* A cursor is an order, shifted so that 0 comes before them all. */
#define CURSOR_ZERO (UINT64_C(1) << 63)
#define CURSOR_END UINT64_MAX

void logbook_init(struct logbook *logbook, const char *folder, uint64_t space_bytes)
{
	*logbook = (struct logbook){PTHREAD_MUTEX_INITIALIZER, .folder = folder};
	logbook->shelves[RECORD_STALL].most_bytes = space_bytes / 16;
	logbook->shelves[RECORD_EVENT].most_bytes = space_bytes / 64;
}

void logbook_free(struct logbook *logbook)
{
	for (size_t kind = 0; kind < RECORD_KINDS; kind++)
		record_list_free(&logbook->shelves[kind].list);
}

static double wall_s(void)
{
	return (double)clock_ns(CLOCK_REALTIME) / NS_PER_S;
}

static size_t bytes_of(const struct record *record)
{
	return strlen(record->text) + RECORD_OVERHEAD_BYTES;
}

struct candidate {
	double worth;
	size_t place;
};

static int by_worth(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->worth != b->worth)
		return a->worth < b->worth ? -1 : 1;
	return a->place < b->place ? -1 : 1;
}

/* It frees a sixteenth at once, so that it seldom runs. The newest eighth is spared. */
static void trim(struct shelf *shelf, enum record_kind kind)
{
	struct record_list *list = &shelf->list;
	size_t count = 0, newer_bytes = 0, kept = 0;

	if (shelf->bytes <= shelf->most_bytes)
		return;
	struct candidate *candidates = calloc(list->count, sizeof(*candidates));
	if (!candidates)
		return;
	double now_s = wall_s();
	for (size_t i = list->count; i-- > 0; newer_bytes += bytes_of(&list->records[i]))
		if (newer_bytes >= shelf->most_bytes / 8 && !list->records[i].open)
			candidates[count++] = (struct candidate){
				kind == RECORD_STALL ? record_worth(&list->records[i], now_s) : 0,
				i};
	qsort(candidates, count, sizeof(*candidates), by_worth);
	for (size_t i = 0; i < count && shelf->bytes > shelf->most_bytes / 16 * 15; i++) {
		shelf->bytes -= bytes_of(&list->records[candidates[i].place]);
		record_free(&list->records[candidates[i].place]);
		shelf->drops++;
	}
	for (size_t i = 0; i < list->count; i++)
		if (list->records[i].text)
			list->records[kept++] = list->records[i];
	list->count = kept;
	free(candidates);
}

int64_t logbook_add(struct logbook *logbook, enum record_kind kind, const char *text)
{
	struct shelf *shelf = &logbook->shelves[kind];
	struct record record;
	bool parsed = record_parse(&record, kind, text);
	size_t bytes = parsed ? bytes_of(&record) : 0;

	pthread_mutex_lock(&logbook->lock);
	int64_t order = record.order = shelf->next_order++;
	record.version = 1;
	if (parsed && record_list_add(&shelf->list, record)) {
		shelf->bytes += bytes;
		logbook->unsaved = true;
		trim(shelf, kind);
	}
	pthread_mutex_unlock(&logbook->lock);
	return order;
}

void logbook_update(struct logbook *logbook, int64_t order, const char *text, bool save)
{
	struct shelf *shelf = &logbook->shelves[RECORD_STALL];
	struct record fresh;

	if (!record_parse(&fresh, RECORD_STALL, text))
		return;
	pthread_mutex_lock(&logbook->lock);
	struct record *record = record_list_find(&shelf->list, order), old = fresh;
	if (record) {
		old = *record;
		fresh.order = order;
		fresh.has_trace = old.has_trace;
		fresh.version = old.version + 1;
		fresh.saved_version = old.saved_version;
		*record = fresh;
		shelf->bytes += bytes_of(&fresh) - bytes_of(&old);
		logbook->unsaved |= save;
		trim(shelf, RECORD_STALL);
	}
	pthread_mutex_unlock(&logbook->lock);
	record_free(&old);
}

static json_object *object_of(const struct logbook *logbook, const struct record *record)
{
	json_object *stall = json_tokener_parse(record->text);
	char path[PATH_MAX + NAME_MAX];

	if (stall && record->has_trace) {
		snprintf(path, sizeof(path), "%s/%s", logbook->folder, record->trace);
		json_put_text(stall, "trace", path);
	}
	return stall;
}

void logbook_describe(struct logbook *logbook, json_object *status)
{
	const struct record_list *list = &logbook->shelves[RECORD_STALL].list;
	json_object *stalls = json_object_new_array(), *store = json_object_new_object();
	size_t ended = 0, unsaved = 0;

	pthread_mutex_lock(&logbook->lock);
	for (size_t i = list->count; i-- > 0 && json_length(stalls) < STATUS_MOST;)
		if (list->records[i].open || ended++ < STATUS_LATEST)
			json_object_array_add(stalls, object_of(logbook, &list->records[i]));
	for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
		const struct record_list *each = &logbook->shelves[kind].list;

		for (size_t i = 0; i < each->count; i++) {
			const struct record *record = &each->records[i];

			unsaved += record->open ? record->saved_version == 0
						: record->saved_version != record->version;
		}
	}
	json_put_flag(store, "loaded", logbook->loaded);
	json_put_count(store, "unsaved", unsaved);
	json_put_text(store, "problem", logbook->problem.text[0] ? logbook->problem.text : NULL);
	pthread_mutex_unlock(&logbook->lock);
	json_object_object_add(status, "stalls", stalls);
	json_object_object_add(status, "stall_store", store);
}

static void put_line(FILE *to, json_object *object)
{
	fprintf(to, "%s\n", json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
}

static void put_heading(FILE *to, const struct logbook *logbook)
{
	json_object *heading = json_object_new_object();

	json_put_flag(heading, "loaded", logbook->loaded);
	json_put_text(heading, "folder", logbook->folder);
	json_put_text(heading, "problem", logbook->problem.text);
	put_line(to, heading);
}

char *logbook_next_piece(struct logbook *logbook, enum record_kind kind, uint64_t *cursor)
{
	const struct record_list *list = &logbook->shelves[kind].list;
	char *piece = NULL;
	size_t size;
	FILE *to = *cursor == CURSOR_END ? NULL : open_memstream(&piece, &size);

	if (!to)
		return NULL;
	pthread_mutex_lock(&logbook->lock);
	if (*cursor == 0)
		put_heading(to, logbook);
	size_t at = record_list_seek(list, (int64_t)(*cursor - CURSOR_ZERO));
	for (; at < list->count && ftell(to) < PIECE_BYTES; at++) {
		if (list->records[at].has_trace)
			put_line(to, object_of(logbook, &list->records[at]));
		else
			fprintf(to, "%s\n", list->records[at].text);
	}
	*cursor = at < list->count ? (uint64_t)list->records[at].order + CURSOR_ZERO : CURSOR_END;
	pthread_mutex_unlock(&logbook->lock);
	if (*cursor == CURSOR_END)
		fputc('\n', to);
	if (fclose(to) == 0)
		return piece;
	free(piece);
	return NULL;
}

void logbook_take_loaded(struct logbook *logbook, struct record_list loaded[RECORD_KINDS])
{
	pthread_mutex_lock(&logbook->lock);
	for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
		struct shelf *shelf = &logbook->shelves[kind];
		struct record_list *all = &loaded[kind];

		for (size_t i = 0; i < shelf->list.count; i++)
			record_list_add(all, shelf->list.records[i]);
		free(shelf->list.records);
		shelf->list = *all;
		shelf->bytes = 0;
		for (size_t i = 0; i < all->count; i++) {
			shelf->bytes += bytes_of(&all->records[i]);
			logbook->unsaved |=
				all->records[i].version != all->records[i].saved_version;
		}
		*all = (struct record_list){0};
		trim(shelf, kind);
		logbook->unsaved |= shelf->drops != shelf->saved_drops;
	}
	logbook->loaded = true;
	pthread_mutex_unlock(&logbook->lock);
}

static bool read_flag(struct logbook *logbook, const bool *flag)
{
	pthread_mutex_lock(&logbook->lock);
	bool value = *flag;
	pthread_mutex_unlock(&logbook->lock);
	return value;
}

bool logbook_is_loaded(struct logbook *logbook)
{
	return read_flag(logbook, &logbook->loaded);
}

bool logbook_is_unsaved(struct logbook *logbook)
{
	return read_flag(logbook, &logbook->unsaved);
}

bool logbook_begin_save(struct logbook *logbook, struct logbook_changes *changes)
{
	bool whole = true;

	*changes = (struct logbook_changes){0};
	pthread_mutex_lock(&logbook->lock);
	for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
		const struct shelf *shelf = &logbook->shelves[kind];

		changes->drops[kind] = shelf->drops;
		changes->has_drops[kind] = shelf->drops != shelf->saved_drops;
		for (size_t i = 0; whole && i < shelf->list.count; i++) {
			const struct record *record = &shelf->list.records[i];
			bool changed = record->version != record->saved_version;
			struct record copy = {record->order, changed ? strdup(record->text) : NULL,
					      .version = record->version};

			whole = (copy.text || !changed) &&
				record_list_add(&changes->lists[kind], copy);
		}
	}
	logbook->unsaved = false;
	pthread_mutex_unlock(&logbook->lock);
	return whole;
}

void logbook_end_save(struct logbook *logbook, struct logbook_changes *changes, bool saved)
{
	pthread_mutex_lock(&logbook->lock);
	logbook->unsaved |= !saved;
	for (size_t kind = 0; saved && kind < RECORD_KINDS; kind++) {
		struct shelf *shelf = &logbook->shelves[kind];

		shelf->saved_drops = changes->drops[kind];
		for (size_t i = 0; i < changes->lists[kind].count; i++) {
			const struct record *copy = &changes->lists[kind].records[i];
			struct record *record =
				copy->text ? record_list_find(&shelf->list, copy->order) : NULL;

			if (record)
				record->saved_version = copy->version;
		}
	}
	pthread_mutex_unlock(&logbook->lock);
	for (size_t kind = 0; kind < RECORD_KINDS; kind++)
		record_list_free(&changes->lists[kind]);
}

void logbook_forget_saves(struct logbook *logbook)
{
	pthread_mutex_lock(&logbook->lock);
	for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
		const struct record_list *list = &logbook->shelves[kind].list;

		for (size_t i = 0; i < list->count; i++)
			list->records[i].saved_version = 0;
		logbook->unsaved |= list->count > 0;
	}
	pthread_mutex_unlock(&logbook->lock);
}

bool logbook_set_problem(struct logbook *logbook, const struct error *problem)
{
	pthread_mutex_lock(&logbook->lock);
	bool had_none = !logbook->problem.text[0];
	logbook->problem = problem ? *problem : (struct error){""};
	pthread_mutex_unlock(&logbook->lock);
	return had_none;
}

static struct record *find_by_trace(const struct logbook *logbook, const char *trace)
{
	const struct record_list *list = &logbook->shelves[RECORD_STALL].list;

	for (size_t i = list->count; i-- > 0;)
		if (strcmp(list->records[i].trace, trace) == 0)
			return &list->records[i];
	return NULL;
}

double logbook_trace_worth(struct logbook *logbook, const char *trace)
{
	pthread_mutex_lock(&logbook->lock);
	const struct record *record = find_by_trace(logbook, trace);
	double worth = record ? record_worth(record, wall_s()) : -INFINITY;
	pthread_mutex_unlock(&logbook->lock);
	return worth;
}

void logbook_mark_trace(struct logbook *logbook, const char *trace, bool exists)
{
	pthread_mutex_lock(&logbook->lock);
	struct record *record = find_by_trace(logbook, trace);
	if (record)
		record->has_trace = exists;
	pthread_mutex_unlock(&logbook->lock);
}
