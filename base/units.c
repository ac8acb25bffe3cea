#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Far above any real duration or size, and far enough below INT64_MAX to add a few of them. */
#define LARGEST_QUANTITY 1e18

struct unit {
	const char *name;
	double factor;
};

static const struct unit durations[] = {
	{"ns", 1},   {"us", 1e3},   {"µs", 1e3},  {"ms", 1e6},	 {"s", 1e9},
	{"m", 6e10}, {"min", 6e10}, {"h", 36e11}, {"d", 864e11}, {NULL, 0},
};

static const struct unit sizes[] = {
	{"", 1},	 {"k", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
	{"MiB", 0x1p20}, {"G", 0x1p30}, {"GiB", 0x1p30}, {NULL, 0},
};

static const struct unit no_unit[] = {{"", 1}, {NULL, 0}};

static bool parse_scaled(const char *text, const struct unit *unit, double *value)
{
	char *suffix;

	if (!isdigit((unsigned char)*text) && *text != '.')
		return false;
	double number = strtod(text, &suffix);
	if (suffix == text)
		return false;
	while (*suffix == ' ')
		suffix++;
	/* Zero is zero in every unit. */
	while (unit->name && strcasecmp(suffix, unit->name) != 0 && (number != 0 || *suffix))
		unit++;
	*value = number * unit->factor;
	return unit->name && *value <= LARGEST_QUANTITY;
}

bool parse_count(const char *text, uint64_t max, uint64_t *value)
{
	uint64_t sum = 0;

	do {
		if (*text < '0' || *text > '9' || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *text - '0', &sum))
			return false;
	} while (*++text);
	*value = sum;
	return sum <= max;
}

bool parse_number(const char *text, double *value)
{
	return parse_scaled(text, no_unit, value);
}

bool parse_duration(const char *text, int64_t *ns)
{
	double value;

	if (!parse_scaled(text, durations, &value))
		return false;
	*ns = llround(value);
	return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	double value;

	if (!parse_scaled(text, sizes, &value))
		return false;
	*bytes = (uint64_t)llround(value);
	return true;
}

struct quantity format_duration(int64_t ns)
{
	static const char *const names[] = {"ns", "us", "ms", "s"};
	struct quantity out;
	double value = (double)ns;
	size_t step = 0;

	for (; value >= 999.5 && step + 1 < COUNT_OF(names); step++)
		value /= 1000;
	snprintf(out.text, sizeof(out.text), value < 999.5 ? "%.3g%s" : "%.0f%s", value,
		 names[step]);
	return out;
}

struct quantity format_count(uint64_t count)
{
	struct quantity out;
	uint64_t unit = 1;

	while (count / unit >= 1000)
		unit *= 1000;
	size_t length = (size_t)snprintf(out.text, sizeof(out.text), "%" PRIu64, count / unit);
	while ((unit /= 1000))
		length += (size_t)snprintf(out.text + length, sizeof(out.text) - length,
					   ",%03" PRIu64, count / unit % 1000);
	return out;
}

struct quantity format_bytes(double bytes)
{
	static const char *const names[] = {"B", "kB", "MB", "GB", "TB", "PB"};
	struct quantity out;
	size_t step = 0;

	for (; bytes >= 999.5 && step + 1 < COUNT_OF(names); step++)
		bytes /= 1000;
	snprintf(out.text, sizeof(out.text), "%.*f %s", step && bytes < 9.95, bytes, names[step]);
	return out;
}
