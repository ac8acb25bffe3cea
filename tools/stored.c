#include "tools/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/disk/stack.h"
#include "agent/disk/usage.h"
#include "agent/serve/control_client.h"
#include "agent/stall/logbook_db.h"
#include "base/date.h"
#include "base/log.h"

/* All of it first, as the agent drops a client that is slow to read. */
static char *receive(enum record_kind kind, const char *run_dir, struct error *err)
{
	FILE *stream = control_request(run_dir, kind == RECORD_STALL ? "stalls" : "events stored",
				       true, err);
	char *answer = NULL;
	size_t room = 0;

	if (!stream)
		return NULL;
	ssize_t length = getdelim(&answer, &room, '\0', stream);
	fclose(stream);
	if (length >= 2 && strcmp(answer + length - 2, "\n\n") == 0)
		return answer;
	free(answer);
	error_format(err, "the agent in %s did not answer; it may be stuck, or of an older version",
		     run_dir);
	return NULL;
}

static json_object *ask_agent(enum record_kind kind, const char *run_dir, struct error *err)
{
	char *answer = receive(kind, run_dir, err), *rest = answer;

	if (!answer)
		return NULL;
	json_object *heading = json_tokener_parse(strsep(&rest, "\n")),
		    *records = json_object_new_array();
	const char *problem = json_text_at(heading, "/problem");
	if (!json_object_get_boolean(json_at(heading, "/loaded")))
		log_line("only what happened since the agent started is shown: %s%s",
			 *problem ? problem : json_text_at(heading, "/folder"),
			 *problem ? "" : " has not answered");
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		json_object_array_add(records, json_tokener_parse(line));
	json_object_put(heading);
	free(answer);
	return records;
}

static json_object *array_of(const struct record_list *list, const char *folder)
{
	json_object *records = json_object_new_array();

	for (size_t i = 0; i < list->count; i++) {
		json_object *record = json_tokener_parse(list->records[i].text);
		char path[PATH_MAX + NAME_MAX];

		if (record && list->records[i].trace) {
			snprintf(path, sizeof(path), "%s/%s", folder, list->records[i].trace);
			json_put_text(record, "trace", access(path, F_OK) == 0 ? path : NULL);
		}
		json_object_array_add(records, record);
	}
	return records;
}

static json_object *read_folder(enum record_kind kind, const char *folder, struct error *err)
{
	struct record_list list = {0};
	char path[PATH_MAX + NAME_MAX];
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool is_live = fd >= 0 && logbook_db_is_live(fd);

	if (fd >= 0)
		close(fd);
	snprintf(path, sizeof(path), "%s/" LOGBOOK_DB_NAME, folder);
	if (access(path, R_OK) < 0) {
		if (errno == ENOENT)
			return json_object_new_array();
		error_format(err, "%s: %m%s", path,
			     errno == EACCES ? "; use sudo, or join the agent's group" : "");
		return NULL;
	}
	bool failed = logbook_db_read(path, kind, is_live, &list, err) < 0;
	if (failed && list.count)
		log_line("%s; only what could be read is shown", err->text);
	json_object *records = failed && !list.count ? NULL : array_of(&list, folder);
	record_list_free(&list);
	return records;
}

static json_object *read_files(enum record_kind kind, const char *state_dir, struct error *err)
{
	char real[PATH_MAX], folder[PATH_MAX + sizeof(STALLS_SUBDIR)], other[sizeof(folder)];

	if (!realpath(state_dir, real)) {
		error_format(err, "%s: %m", state_dir);
		return NULL;
	}
	snprintf(folder, sizeof(folder), "%s/" STALLS_SUBDIR, real);
	snprintf(other, sizeof(other), "%s/" STATE_SUBDIR, real);
	if (access(folder, F_OK) < 0 && errno == ENOENT && access(other, F_OK) < 0) {
		error_format(err, "%s: no agent has used it as its --state-dir", state_dir);
		return NULL;
	}
	return read_folder(kind, folder, err);
}

static json_object *read_usual(enum record_kind kind, struct error *err)
{
	struct error of_agent;
	json_object *records = ask_agent(kind, DEFAULT_RUN_DIR, &of_agent);

	if (!records && !(records = read_files(kind, DEFAULT_STATE_DIR, err)))
		error_prefix(err, "%s. Nor can its files be read", of_agent.text);
	return records;
}

double stored_time_s(json_object *record)
{
	const char *time = json_text_at(record, "/time"), *fraction = strchr(time, '.');
	int64_t whole_s;

	if (!parse_date(time, &whole_s))
		return json_object_get_double(json_at(record, "/start_s"));
	return (double)whole_s + (fraction ? strtod(fraction, NULL) : 0);
}

static void add_name(void *names, const char *name)
{
	json_object_array_add(names, json_object_new_string(name));
}

/* The disk may be gone by now, so the text counts as well as what it leads to today. */
static json_object *names_for(const char *disk)
{
	json_object *names = json_object_new_array();
	bool is_device = strncmp(disk, "/dev/", 5) == 0;
	size_t length = strlen(disk);
	struct stat node;

	while (length > 1 && disk[length - 1] == '/')
		length--;
	json_object_array_add(names, json_object_new_string_len(disk, (int)length));
	if (is_device)
		add_name(names, disk + 5);
	if (is_device && stat(disk, &node) == 0 && S_ISBLK(node.st_mode))
		stack_each_leaf(stack_name_of(node.st_rdev).text, add_name, names);
	return names;
}

static bool is_listed(json_object *names, const char *name)
{
	for (size_t i = 0; i < json_length(names); i++)
		if (strcmp(json_text_at(json_object_array_get_idx(names, i), ""), name) == 0)
			return true;
	return false;
}

static bool is_named(json_object *record, const char *name)
{
	return is_listed(json_at(record, "/mounts"), name) ||
	       is_listed(json_at(record, "/osds"), name) ||
	       strcmp(json_text_at(record, "/id"), name) == 0 ||
	       (*json_text_at(record, "/name") &&
		usage_is_part_of(name, json_text_at(record, "/name")));
}

static bool is_of_disk(json_object *record, json_object *names)
{
	for (size_t i = 0; i < json_length(names); i++)
		if (is_named(record, json_object_get_string(json_object_array_get_idx(names, i))))
			return true;
	return !names;
}

static bool is_in_time(json_object *record, struct stored_filter filter)
{
	double start_s = stored_time_s(record), end_s = start_s;

	if (json_object_get_boolean(json_at(record, "/open")))
		end_s = INFINITY;
	else if (json_at(record, "/start_s"))
		end_s += json_object_get_double(json_at(record, "/duration_s"));
	return (filter.since_s == 0 || end_s >= filter.since_s) &&
	       (filter.until_s == 0 || start_s < filter.until_s);
}

json_object *stored_select(json_object *records, struct stored_filter filter)
{
	json_object *chosen = json_object_new_array(),
		    *names = filter.disk ? names_for(filter.disk) : NULL;

	for (size_t i = 0; i < json_length(records); i++) {
		json_object *record = json_object_array_get_idx(records, i);

		if (record && is_in_time(record, filter) && is_of_disk(record, names))
			json_object_array_add(chosen, json_object_get(record));
	}
	json_object_put(names);
	json_object_put(records);
	return chosen;
}

static int by_start(const void *left, const void *right)
{
	double a = json_number_at(*(json_object *const *)left, "/start_s"),
	       b = json_number_at(*(json_object *const *)right, "/start_s");

	return (a > b) - (a < b);
}

json_object *stored_read(enum record_kind kind, struct stored_place place,
			 struct stored_filter filter, struct error *err)
{
	json_object *records = place.state_dir ? read_files(kind, place.state_dir, err)
			       : place.run_dir ? ask_agent(kind, place.run_dir, err)
					       : read_usual(kind, err);

	if (records)
		records = stored_select(records, filter);
	if (records && kind == RECORD_STALL)
		json_object_array_sort(records, by_start);
	return records;
}
