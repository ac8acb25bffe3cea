#include "agent/smart/reading_text.h"

#include <stdlib.h>
#include <string.h>

#define EXACT_DIGITS 15 /* a double holds every whole number this long */

/* As "%.17g" would. Nearly all values are whole, and printf would be most of an import's time. */
static char *put_number(char *to, double value)
{
	char digits[EXACT_DIGITS], *first = digits + sizeof(digits);

	if (!(value >= 0 && value < 1e15 && value == floor(value)))
		return to + sprintf(to, "%.17g", value);
	uint64_t rest = (uint64_t)value;
	do
		*--first = (char)('0' + rest % 10);
	while (rest /= 10);
	return mempcpy(to, first, (size_t)(digits + sizeof(digits) - first));
}

size_t values_format(struct values_text *to, const struct reading *reading)
{
	char *end = to->text;

	for (size_t i = 0; i < reading->count; i++) {
		if (i)
			*end++ = ' ';
		end = stpcpy(end, reading->values[i].name);
		*end++ = '=';
		end = put_number(end, reading->values[i].value);
	}
	*end = '\0';
	return (size_t)(end - to->text);
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

bool values_next(const char **text, struct value_pair *pair)
{
	for (const char *at = *text; *at && *at != '\n'; at += strcspn(at, " \n")) {
		const char *name = at += *at == ' ';

		while ((*at >= 'a' && *at <= 'z') || is_digit(*at) || *at == '_')
			at++;
		if (*at != '=' || at == name || at - name >= READING_NAME_BYTES)
			continue;
		const char *value = ++at;
		while (is_digit(*at) || *at == '.' || *at == 'e' || *at == '+' || *at == '-')
			at++;
		if (!is_digit(value[*value == '-']) || (*at && *at != ' ' && *at != '\n'))
			continue;
		*pair = (struct value_pair){name, value, (size_t)(value - 1 - name),
					    (size_t)(at - value)};
		*text = at;
		return true;
	}
	return false;
}

static double number_in(const struct value_pair *pair)
{
	uint64_t whole = 0;

	for (size_t i = 0; i < pair->value_length; i++) {
		if (i == EXACT_DIGITS || !is_digit(pair->value[i]))
			return strtod(pair->value, NULL);
		whole = 10 * whole + (uint64_t)(pair->value[i] - '0');
	}
	return (double)whole;
}

void values_parse(struct reading *reading, const char *text)
{
	struct value_pair pair;

	for (reading->count = 0;
	     reading->count < READING_MAX_VALUES && values_next(&text, &pair);) {
		struct reading_value *entry = &reading->values[reading->count];

		memcpy(entry->name, pair.name, pair.name_length);
		entry->name[pair.name_length] = '\0';
		entry->value = number_in(&pair);
		reading->count += isfinite(entry->value) != 0;
	}
}

void reading_put_json(json_object *object, const struct reading *reading)
{
	struct values_text values;

	values_format(&values, reading);
	json_object_object_add(object, "time_s", json_object_new_int64(reading->time_s));
	json_put_text(object, "model", reading->model);
	json_put_text(object, "serial", reading->serial);
	json_put_text(object, "wwn", reading->wwn);
	json_put_text(object, "place", reading->place);
	json_put_text(object, "kind", drive_kind_name(reading->kind));
	json_put_flag(object, "kind_is_stated", reading->kind_is_stated);
	json_put_text(object, "values", values.text);
}

void reading_from_json(struct reading *reading, json_object *object)
{
	memset(reading, 0, sizeof(*reading));
	reading->time_s = json_object_get_int64(json_at(object, "/time_s"));
	reading_set_text(reading->model, json_text_at(object, "/model"));
	reading_set_text(reading->serial, json_text_at(object, "/serial"));
	snprintf(reading->wwn, sizeof(reading->wwn), "%s", json_text_at(object, "/wwn"));
	reading_set_text(reading->place, json_text_at(object, "/place"));
	reading->kind = drive_kind_named(json_text_at(object, "/kind"));
	reading->kind_is_stated = json_object_get_boolean(json_at(object, "/kind_is_stated"));
	values_parse(reading, json_text_at(object, "/values"));
}
