#include "agent/slowness/pause_store.h"

#include <string.h>

#include "base/clock.h"
#include "base/date.h"
#include "base/log.h"

#define FILE_NAME "pauses.json"
#define FORMAT "blkcast-pauses"
#define FORMAT_VERSION 1

static int parse_pause(json_object *object, struct pause *pause, struct error *err)
{
	double length_s = json_number_at(object, "/duration_s");
	int64_t until_s;

	if (!parse_date(json_text_at(object, "/until"), &until_s) ||
	    !(length_s > 0 && length_s * NS_PER_S <= (double)PAUSE_LONGEST_NS))
		return fail(err, "a pause has no valid \"until\" or \"duration_s\"");
	/* That date has lost its fraction. A clock that was set back must not prolong the pause. */
	double left_s = (double)until_s + 1 - (double)clock_ns(CLOCK_REALTIME) / NS_PER_S;
	*pause = pause_new(json_text_at(object, "/id"), json_text_at(object, "/name"),
			   json_text_at(object, "/reason"),
			   (int64_t)(fmin(fmax(left_s, 0), length_s) * NS_PER_S));
	pause->length_ns = (int64_t)(length_s * NS_PER_S);
	return 0;
}

static int load(const char *path, struct pauses *pauses, struct error *err)
{
	json_object *file = json_object_from_file(path), *list = json_at(file, "/pauses");
	struct pause pause;
	int result = 0;

	if (strcmp(json_text_at(file, "/format"), FORMAT) != 0 ||
	    json_number_at(file, "/format_version") != FORMAT_VERSION)
		result = fail(err, "not a whole " FORMAT " file of version %d", FORMAT_VERSION);
	for (size_t i = 0; result == 0 && i < json_length(list); i++)
		result = parse_pause(json_object_array_get_idx(list, i), &pause, err) < 0
				 ? -1
				 : pauses_restore(pauses, &pause, err);
	json_object_put(file);
	return result < 0 ? fail_at(err, "%s", path) : 0;
}

static int save(const struct state_dir *dir, struct pauses *pauses, struct error *err)
{
	json_object *file = json_object_new_object();

	json_put_text(file, "format", FORMAT);
	json_put_count(file, "format_version", FORMAT_VERSION);
	json_object_object_add(file, "pauses", pauses_json(pauses));
	const char *text = json_object_to_json_string_ext(file, JSON_FOR_PEOPLE);
	int result = text ? state_dir_write(dir, FILE_NAME, text, err) : fail_no_memory(err);
	json_object_put(file);
	return result;
}

int pause_store_sync(struct pause_store *store, const struct state_dir *dir, struct pauses *pauses,
		     struct error *err)
{
	struct state_path path = state_dir_path(dir, FILE_NAME);
	struct error why;

	if (!store->loaded && state_dir_has(dir, FILE_NAME) && load(path.text, pauses, &why) < 0)
		state_dir_quarantine(dir, FILE_NAME, "pauses", &why);
	store->loaded = true;
	uint64_t changes = pauses->changes;
	if (changes == store->changes || save(dir, pauses, err) == 0) {
		store->changes = changes;
		return 0;
	}
	if (changes != store->logged)
		log_line("a change to the pauses cannot be stored yet: %s", err->text);
	store->logged = changes;
	return -1;
}
