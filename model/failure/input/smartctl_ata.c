/*
 * ATA attributes have no standard meanings. smartctl names them from its database of drives, but
 * gives default names to those that it does not know, and one name can stand for two things.
 */
#include <fnmatch.h>
#include <string.h>

#include "base/units.h"
#include "model/failure/input/smartctl_parts.h"

#define LAST_THRESHOLD 253 /* 0 always passes, 254 is invalid, and 255 always fails, for tests */

struct attribute {
	unsigned id;
	const char *name;
	double value, threshold, raw; /* NaN if absent */
	json_object *row;
};

static size_t attribute_count(json_object *root)
{
	return json_length(json_at(root, "/ata_smart_attributes/table"));
}

/* Its id is 0 if the row is no attribute. */
static struct attribute attribute_at(json_object *root, size_t index)
{
	json_object *table = json_object_object_get(
			    json_object_object_get(root, "ata_smart_attributes"), "table"),
		    *row = json_object_array_get_idx(table, index);
	double id = smartctl_count_at(row, "/id");

	return (struct attribute){
		id <= 255 ? (unsigned)id : 0,	      json_text_at(row, "/name"),
		smartctl_count_at(row, "/value"),     smartctl_count_at(row, "/thresh"),
		smartctl_count_at(row, "/raw/value"), row};
}

static void set_numbered(struct reading *reading, unsigned id, const char *suffix, double value)
{
	char name[READING_NAME_BYTES];

	snprintf(name, sizeof(name), "smart_%u_%s", id, suffix);
	reading_set(reading, name, value);
}

void smartctl_read_attributes(struct reading *reading, json_object *root)
{
	for (size_t i = 0, count = attribute_count(root); i < count; i++) {
		struct attribute attribute = attribute_at(root, i);
		uint64_t raw;

		if (!attribute.id)
			continue;
		set_numbered(reading, attribute.id, "normalized", attribute.value);
		if (smartctl_count(json_at(attribute.row, "/raw/value"), &raw))
			reading_set_raw(reading, attribute.id, raw);
	}
}

static bool matches(const char *text, const char *pattern)
{
	return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A threshold also proves that the normalised value falls as the drive gets worse. */
static bool has_threshold(const struct attribute *attribute)
{
	return attribute->threshold >= 1 && attribute->threshold <= LAST_THRESHOLD;
}

/* How an attribute gives the share of rated endurance that is used. The most trusted is first. */
enum wear_style { LIFE_USED, LIFE_LEFT, LEVELLING, WEAROUT, NOT_WEAR };

static enum wear_style wear_style(const struct attribute *attribute)
{
	static const char *const names[] = {
		[LIFE_USED] = "@(Percent_Lifetime_Remain|*Life?(time)_Used*)",
		[LIFE_LEFT] = "@(*Life?(time)?(_)@(Left|Remain)*|*Remaining_Life*)",
		[LEVELLING] = "Wear_Leveling_Count",
		[WEAROUT] = "Media_Wearout_Indicator",
	};
	enum wear_style style = LIFE_USED;

	while (style < NOT_WEAR && !matches(attribute->name, names[style]))
		style++;
	return style;
}

static bool has_attribute(json_object *root, unsigned id, const char *name)
{
	for (size_t i = 0, count = attribute_count(root); i < count; i++) {
		struct attribute attribute = attribute_at(root, i);

		if (attribute.id == id && matches(attribute.name, name))
			return true;
	}
	return false;
}

/* These controllers are in drives of many brands, and are known by an attribute of their own. */
static bool is_phison(json_object *root)
{
	return has_attribute(root, 218, "*CRC_Error*");
}

static bool is_sandforce(json_object *root)
{
	return has_attribute(root, 233, "SandForce_Internal");
}

/* NaN where it is not known which way the attribute counts, or the drive does not fill it in. */
static double wear_of(const struct reading *reading, const struct attribute *attribute,
		      json_object *root)
{
	double value = attribute->value, raw = attribute->raw;
	double counting_down = value <= 100 ? 100 - value : NAN;
	bool trusted = has_threshold(attribute);

	switch (wear_style(attribute)) {
	case LIFE_USED:
		/* Micron's raw value is what is used. Past 100, the other stops or wraps. */
		if (attribute->id == 202 && raw <= 255 &&
		    (fmod(value + raw, 256) == 100 || (value == 0 && raw >= 100)))
			return raw;
		trusted |= value > 0 && value == raw && matches(attribute->name, "*Remain");
		return trusted ? counting_down : NAN;
	case LIFE_LEFT:
		/* Silicon Motion and Phison put it in the raw value, whatever the other does. */
		if (attribute->id == 169 || (!trusted && is_phison(root)))
			return raw > 0 && raw <= 100 ? 100 - raw : NAN;
		trusted |= value > 0 && (value == raw || is_sandforce(root));
		return trusted ? counting_down : NAN;
	case LEVELLING:
		trusted |= matches(reading->model, "@(Samsung|MZ)*") && (value > 0 || raw > 0);
		return trusted ? counting_down : NAN;
	case WEAROUT:
		/* As attribute 230 it counts up on some of WD's firmware, and down on the rest. */
		trusted |= attribute->id == 233 && value > 0 &&
			   matches(reading->model, "@(Intel|Solidigm|SSDSC|Samsung|MZ|Toshiba)*");
		return trusted ? counting_down : NAN;
	default:
		return NAN;
	}
}

/* An entry of the Device Statistics log, which the ATA standard defines. NaN if it is not valid. */
static double statistic(json_object *root, int page, int offset)
{
	json_object *pages = json_at(root, "/ata_device_statistics/pages");

	for (size_t p = 0; p < json_length(pages); p++) {
		json_object *entries = json_object_array_get_idx(pages, p),
			    *table = json_at(entries, "/table");

		for (size_t i = 0; i < json_length(table); i++) {
			json_object *entry = json_object_array_get_idx(table, i),
				    *valid = json_at(entry, "/flags/valid");

			if (smartctl_count_at(entries, "/number") == page &&
			    smartctl_count_at(entry, "/offset") == offset &&
			    (!valid || json_object_get_boolean(valid)))
				return smartctl_count_at(entry, "/value");
		}
	}
	return NAN;
}

/*
 * Without device statistics, the `endurance_used` of smartctl 7.5 is its guess from an attribute's
 * name. That calls some new drives worn out, so it then comes after the attributes that we know.
 */
static void read_wear(struct reading *reading, json_object *root)
{
	double standard = statistic(root, 7, 0x08), used = NAN,
	       theirs = smartctl_count_at(root, "/endurance_used/current_percent");
	enum wear_style best = NOT_WEAR;
	bool guessed = false;
	unsigned source = 0;

	for (size_t i = 0, count = attribute_count(root); i < count; i++) {
		struct attribute attribute = attribute_at(root, i);
		enum wear_style style = wear_style(&attribute);
		double wear = wear_of(reading, &attribute, root);

		if (fmax(100 - attribute.value, 0) == theirs &&
		    matches(attribute.name, "@(SSD_Life_Left|Wear_Leveling)*")) {
			guessed = true;
			if (style == LEVELLING && attribute.value > 0 && isnan(wear))
				wear = theirs;
		}
		if (!isnan(wear) && style < best) {
			best = style;
			used = wear;
			source = attribute.id;
		}
	}
	if (isnan(standard) && !guessed)
		standard = theirs;
	if (!isnan(standard) || !isnan(used)) {
		reading_set(reading, "percentage_used", isnan(standard) ? used : standard);
		reading_set(reading, "wear_attribute", isnan(standard) ? source : 0);
	}
}

static bool is_spare(const struct attribute *attribute)
{
	return matches(attribute->name, "@(Available_Reservd_Space|Perc_Avail_Resrvd_Space|"
					"Reserved_Block_Pct|Spare*_Remaining*)");
}

/* An SSD's attribute numbers need not mean what a hard disk's do, so there the name must agree. */
static void read_flash_meaning(struct reading *reading, const struct attribute *attribute)
{
	static const struct {
		unsigned id;
		const char *name, *meaning;
	} counts[] = {
		{5, "*@(realloc|retired)*", "flash_reallocated"},
		{187, "*uncorr*", "flash_uncorrectable"},
		{197, "*pending*", "flash_pending"},
	};
	char name[READING_NAME_BYTES];

	snprintf(name, sizeof(name), "smart_%u_raw", attribute->id);
	double count = reading_get(reading, name);
	/* smartctl gives this name where firmware is known to show a 1 that means nothing. */
	if (count == 1 && matches(attribute->name, "Current_Pending_ECC_Cnt"))
		count = 0;
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (counts[i].id == attribute->id && matches(attribute->name, counts[i].name))
			reading_set(reading, counts[i].meaning, count);
	if (is_spare(attribute) && has_threshold(attribute) && attribute->value <= 100) {
		reading_set(reading, "available_spare", attribute->value);
		reading_set(reading, "available_spare_threshold", attribute->threshold);
	}
}

/* Older databases call an SSD's attribute 231 a temperature, though it is mostly its life left. */
static bool is_heat(const struct attribute *attribute)
{
	if (attribute->id == 190 || attribute->id == 194)
		return matches(attribute->name, "?(*Temp*|Unknown*)");
	return attribute->id != 231 && matches(attribute->name, "*Temp*");
}

/* Heat and wear have limits of their own, so only other attributes keep their thresholds. */
static void read_threshold(struct reading *reading, const struct attribute *attribute)
{
	bool heat = is_heat(attribute), wear = wear_style(attribute) != NOT_WEAR;
	bool serious = is_spare(attribute) ||
		       json_object_get_boolean(json_at(attribute->row, "/flags/prefailure"));

	if (has_threshold(attribute) && !heat && !wear)
		set_numbered(reading, attribute->id, "threshold", attribute->threshold);
	if (strcmp(json_text_at(attribute->row, "/when_failed"), "now") != 0 ||
	    attribute->threshold > LAST_THRESHOLD)
		return;
	if (heat || wear)
		reading_set(reading, heat ? "temperature_alarm" : "wear_alarm", 1);
	else
		reading_set(reading, serious ? "failing_attribute" : "old_age_attribute",
			    attribute->id);
}

/* smartctl 7.5 takes it from an attribute, and any in the table has been judged as what it is. */
static void read_standard_spare(struct reading *reading, json_object *root)
{
	double spare = smartctl_count_at(root, "/spare_available/current_percent");

	for (size_t i = 0, count = attribute_count(root); i < count; i++)
		if (fmin(attribute_at(root, i).value, 100) == spare)
			return;
	if (!isnan(reading_get(reading, "available_spare")))
		return;
	reading_set(reading, "available_spare", spare);
	reading_set(reading, "available_spare_threshold",
		    smartctl_count_at(root, "/spare_available/threshold_percent"));
}

void smartctl_read_meanings(struct reading *reading, json_object *root)
{
	bool flash = reading->kind != DRIVE_HARD_DISK;

	for (size_t i = 0, count = attribute_count(root); i < count; i++) {
		struct attribute attribute = attribute_at(root, i);

		if (attribute.id && flash)
			read_flash_meaning(reading, &attribute);
		if (attribute.id)
			read_threshold(reading, &attribute);
	}
	if (flash && isnan(reading_get(reading, "percentage_used")))
		read_wear(reading, root);
	if (flash)
		read_standard_spare(reading, root);
	/* Many makers have no attribute for these. Where there is one, it has the longer history.
	 */
	if (isnan(reading_get(reading, flash ? "flash_uncorrectable" : "smart_187_raw")))
		reading_set(reading, "total_uncorrected_errors", statistic(root, 4, 0x08));
	if (isnan(reading_get(reading, flash ? "flash_pending" : "smart_197_raw")))
		reading_set(reading, "pending_defects",
			    fmax(statistic(root, 1, 0x40), statistic(root, 3, 0x38)));
}
