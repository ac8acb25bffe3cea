#include "agent/smart/drive_identity.h"

#include <math.h>
#include <string.h>

#define WWN_DIGITS 16
#define WWN_MAKER_DIGITS 7 /* the format and the maker come first */

/* A busy drive's large counters move between two polls that are started together. */
#define LARGE_COUNT 100
#define DRIFT_SHARE 0.001

bool identity_same_label(const struct reading *a, const struct reading *b)
{
	return strcmp(a->serial, b->serial) == 0 && strcmp(a->model, b->model) == 0;
}

bool identity_allows(const struct reading *a, const struct reading *b)
{
	return identity_same_label(a, b) &&
	       (!a->wwn[0] || !b->wwn[0] || strcmp(a->wwn, b->wwn) == 0);
}

bool identity_is_proven(const struct reading *reading)
{
	/* Those who mask a serial number mask this too. The last is 1234567890 in hex. */
	static const char *const fillers[] = {"0000000", "123456", "ffffff", "499602d2"};
	bool filled = strlen(reading->wwn) < WWN_DIGITS ||
		      strspn(reading->wwn + 1, "0") >= WWN_MAKER_DIGITS - 1;

	for (size_t i = 0; !filled && i < sizeof(fillers) / sizeof(*fillers); i++)
		filled = strstr(reading->wwn + WWN_MAKER_DIGITS, fillers[i]);
	return reading->wwn[0] && !(filled && reading_serial_is_weak(reading));
}

static bool share_proof(const struct reading *a, const struct reading *b)
{
	return identity_is_proven(a) && strcmp(a->wwn, b->wwn) == 0;
}

bool identity_hours_fit(const struct reading *reading, int64_t other_s, double other_hours)
{
	double passed = ((double)reading->time_s - (double)other_s) / 3600;
	double gained = reading_hours(reading) - other_hours;

	return isnan(gained) || (gained >= fmin(passed, 0) - READING_HOURS_SLACK &&
				 gained <= fmax(passed, 0) + READING_HOURS_SLACK);
}

static bool hours_differ(const struct reading *a, const struct reading *b)
{
	return fabs(reading_hours(a) - reading_hours(b)) > 1;
}

static bool is_temperature(const char *name)
{
	return strstr(name, "temperature") || strstr(name, "_190_") || strstr(name, "_194_");
}

bool identity_values_agree(const struct reading *a, const struct reading *b)
{
	for (size_t i = 0; i < a->count; i++) {
		double value = reading_decoded(a, i);
		double drift = value > LARGE_COUNT ? fmax(1, DRIFT_SHARE * value) : 0;

		if (fabs(value - reading_get(b, a->values[i].name)) > drift &&
		    !is_temperature(a->values[i].name))
			return false;
	}
	return !hours_differ(a, b);
}

bool identity_one_drive(const struct reading *a, const struct reading *b)
{
	if (!identity_allows(a, b) || hours_differ(a, b))
		return false;
	return share_proof(a, b) ||
	       (!reading_serial_is_weak(a) && !isnan(reading_hours(a) + reading_hours(b)) &&
		identity_values_agree(a, b));
}

bool identity_has_moved(const struct reading *before, const struct reading *now, bool has_path)
{
	return identity_allows(before, now) &&
	       identity_hours_fit(now, before->time_s, reading_hours(before)) &&
	       (share_proof(before, now) || !reading_serial_is_weak(now) ||
		(!has_path && !isnan(reading_hours(before) + reading_hours(now))));
}
