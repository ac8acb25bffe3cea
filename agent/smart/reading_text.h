/* A reading as it is stored: its values as `name=value` pairs, and the whole of it as JSON. */
#ifndef AGENT_SMART_READING_TEXT_H
#define AGENT_SMART_READING_TEXT_H

#include "base/json.h"
#include "model/failure/reading.h"

struct values_text {
	char text[READING_MAX_VALUES * (READING_NAME_BYTES + 28)];
};

/* Returns the length. */
size_t values_format(struct values_text *to, const struct reading *reading);

/* Neither part is terminated. */
struct value_pair {
	const char *name, *value;
	size_t name_length, value_length;
};

/* Moves past the next pair, and past anything else before it. The text ends with its line. */
bool values_next(const char **text, struct value_pair *pair);

/* Replaces the reading's values. */
void values_parse(struct reading *reading, const char *text);

void reading_put_json(json_object *object, const struct reading *reading);
void reading_from_json(struct reading *reading, json_object *object);

#endif
