#include "tools/notes.h"

#include <stdarg.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

PRINTF_LIKE(2) static void append(struct note *note, const char *format, ...)
{
	size_t length = strlen(note->text);
	va_list args;

	va_start(args, format);
	vsnprintf(note->text + length, sizeof(note->text) - length, format, args);
	va_end(args);
}

struct note note_of_pause(json_object *pause)
{
	long left_s = lround(json_number_at(pause, "/remaining_s")), minutes = (left_s + 30) / 60;
	struct note note = {"paused for another "};

	if (left_s < 120)
		append(&note, "%lds", left_s);
	else if (minutes < 60)
		append(&note, "%ldm", minutes);
	else
		append(&note, "%ldh %ldm", minutes / 60, minutes % 60);
	if (json_at(pause, "/reason"))
		append(&note, ": %s", json_text_at(pause, "/reason"));
	return note;
}

const char *note_pause_subject(json_object *pause)
{
	return json_at(pause, "/name") ? json_text_at(pause, "/name") : "the host";
}

struct note note_of_slowness(json_object *disk)
{
	const char *op = json_text_at(disk, "/op");
	struct note note = {""};

	if (*op)
		append(&note, "its %s%ss take %s, and usually take %s at this load", op,
		       strcmp(op, "flush") == 0 ? "e" : "",
		       format_duration(llround(json_number_at(disk, "/latency_ns"))).text,
		       format_duration(llround(json_number_at(disk, "/usual_ns"))).text);
	else
		append(&note, "its I/O fails or goes unanswered");
	return note;
}

struct note note_of_disk(json_object *disk, size_t number)
{
	json_object *steered = json_at(disk, "/steered"), *left = json_at(disk, "/not_steered"),
		    *osds = json_at(disk, "/osds");
	struct note note = {""};
	size_t count = 0;

	for (size_t i = 0; i < json_length(steered); i++) {
		json_object *entry = json_object_array_get_idx(steered, i);

		if (count++ == number)
			append(&note, "steered in %s%s: %s (%s)", json_text_at(entry, "/target"),
			       json_object_get_boolean(json_at(entry, "/dry_run"))
				       ? ", as a dry run"
				       : "",
			       json_text_at(entry, "/action"), json_text_at(entry, "/reason"));
	}
	for (size_t i = 0; i < json_length(left); i++) {
		json_object *entry = json_object_array_get_idx(left, i);

		if (count++ == number)
			append(&note, "not steered in %s: %s", json_text_at(entry, "/target"),
			       json_text_at(entry, "/reason"));
	}
	if (json_number_at(disk, "/weight") < 100 && count++ == number)
		append(&note, "given a weight of %.0f%% in checks, because it is sick",
		       json_number_at(disk, "/weight"));
	if (json_object_get_boolean(json_at(disk, "/accepted")) && count++ == number)
		append(&note, "not compared with its peers, because its speed was accepted");
	for (size_t i = 0; count == number && i < json_length(osds); i++)
		append(&note, "%s%s", i ? ", " : "used by ",
		       json_object_get_string(json_object_array_get_idx(osds, i)));
	return note;
}
