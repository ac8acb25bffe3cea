#include "model/failure/reading.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

bool reading_set(struct reading *reading, const char *name, double value)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_"), at = 0;

	if (!length || name[length] || length >= READING_NAME_BYTES || !isfinite(value))
		return false;
	while (at < reading->count && strcmp(reading->values[at].name, name) != 0)
		at++;
	if (at == READING_MAX_VALUES)
		return false;
	reading->count += at == reading->count;
	memcpy(reading->values[at].name, name, length + 1);
	reading->values[at].value = value;
	return true;
}

bool reading_set_raw(struct reading *reading, unsigned id, uint64_t raw)
{
	char name[READING_NAME_BYTES];

	snprintf(name, sizeof(name), "smart_%u_raw", id);
	return reading_set(reading, name, (double)(raw >> 53 ? raw & UINT32_MAX : raw));
}

static bool is_seagate(const char *model)
{
	return (strncmp(model, "ST", 2) == 0 && model[2] >= '0' && model[2] <= '9') ||
	       strcasestr(model, "seagate");
}

static uint64_t unpack(const struct reading *reading, unsigned long id, uint64_t raw)
{
	switch (id) {
	case 1:	  /* read errors */
	case 7:	  /* seek errors */
	case 195: /* corrected errors: Seagate puts each above a 32-bit count of operations */
		return is_seagate(reading->model) && reading->kind != DRIVE_SSD ? raw >> 32 : raw;
	case 9:	  /* hours on */
	case 240: /* hours flying: milliseconds, or a vendor's bytes, lie above */
		return raw >> 32 ? raw & 0xffffff : raw;
	case 188: /* timeouts: all of them, then those over 5 s, then those over 7.5 s */
		return raw & 0xffff;
	case 190:
	case 194: /* temperature: now, then its extremes */
		return raw & 0xff;
	case 5:
	case 187:
	case 196:
	case 197:
	case 198: /* no drive has four billion bad sectors */
		return raw >> 32 ? raw & 0xffff : raw;
	default:
		return raw;
	}
}

/* A count of bad sectors with every bit set is one that the drive does not keep. */
static double decode(const struct reading *reading, unsigned long id, uint64_t raw)
{
	bool bad_sectors = id == 5 || id == 187 || (id >= 196 && id <= 198);

	return bad_sectors && (raw & UINT32_MAX) == UINT32_MAX ? NAN
							       : (double)unpack(reading, id, raw);
}

double reading_decoded(const struct reading *reading, size_t index)
{
	const struct reading_value *entry = &reading->values[index];
	char *suffix;

	if (strncmp(entry->name, "smart_", 6) != 0 || entry->value < 0 || entry->value >= 0x1p64)
		return entry->value;
	unsigned long id = strtoul(entry->name + 6, &suffix, 10);
	return strcmp(suffix, "_raw") == 0 ? decode(reading, id, (uint64_t)entry->value)
					   : entry->value;
}

double reading_get(const struct reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->count; i++)
		if (strcmp(reading->values[i].name, name) == 0)
			return reading_decoded(reading, i);
	return NAN;
}

double reading_hours(const struct reading *reading)
{
	return reading_get(reading, "power_on_hours");
}

void reading_set_text(char field[READING_TEXT_BYTES], const char *text)
{
	size_t length = 0;

	for (text += strspn(text, " "); *text && length + 1 < READING_TEXT_BYTES; text++)
		field[length++] = (char)(*text >= ' ' && *text <= '~' ? *text : '?');
	while (length && field[length - 1] == ' ')
		length--;
	field[length] = '\0';
}

bool reading_serial_is_weak(const struct reading *reading)
{
	static const char *const marks[] = {"redacted", "xxxx",	   "000000", "123456",
					    "abcdef",	"unknown", "serial", "volume"};

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (strcasestr(reading->serial, marks[i]))
			return true;
	return strlen(reading->serial) < 5;
}

bool reading_is_bookkeeping(const char *name)
{
	static const char *const patterns[] = {"smart_*_threshold", "wear_attribute", "scsi_asc*",
					       "extended_test_*", "*_at_s"};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

void reading_key(const struct reading *reading, char key[2 * READING_TEXT_BYTES])
{
	const char *parts[] = {reading->serial, reading->model};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		for (const char *c = parts[i]; *c; c++)
			if (isalnum((unsigned char)*c) || *c == '#')
				*key++ = (char)toupper((unsigned char)*c);
		*key++ = i == 0 ? '/' : '\0';
	}
}
