/* Shorthand for building and reading JSON objects with json-c. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <json-c/json.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#define JSON_FOR_PEOPLE \
	(JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

/* NULL is written as null. */
static inline void json_put_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static inline void json_put_count(json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

static inline void json_put_flag(json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

/* To four decimal places. NaN, a figure that could not be measured, is written as null. */
static inline void json_put_figure(json_object *object, const char *key, double figure)
{
	char text[48];

	snprintf(text, sizeof(text), "%.4f", figure);
	json_object_object_add(object, key,
			       isnan(figure) ? NULL : json_object_new_double_s(figure, text));
}

/* By a JSON pointer, such as "/reasons/0". NULL if it is absent or null. */
static inline json_object *json_at(json_object *root, const char *pointer)
{
	json_object *found = NULL;

	return root && json_pointer_get(root, pointer, &found) == 0 ? found : NULL;
}

/* "" unless it is a string. */
static inline const char *json_text_at(json_object *root, const char *pointer)
{
	json_object *found = json_at(root, pointer);

	return json_object_is_type(found, json_type_string) ? json_object_get_string(found) : "";
}

/* NaN if it is absent or null. */
static inline double json_number_at(json_object *root, const char *pointer)
{
	json_object *found = json_at(root, pointer);

	return found ? json_object_get_double(found) : NAN;
}

/* 0 unless it is an array. */
static inline size_t json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#endif
