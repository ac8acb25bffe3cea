#include <math.h>

#include "base/units.h"
#include "model/failure/health/checks.h"
#include "model/failure/media.h"

#define INTACT_SPARE_PERCENT 90
#define LOW_SPARE_PERCENT 10 /* even if the threshold is lower, or reserved */

enum { NVME_SPARE = 0x01, NVME_RELIABILITY = 0x04 };
enum { SCSI_WARNING = 0x0b, SCSI_PREDICTED_FAILURE = 0x5d };

static const char too_hot[] = "the drive is past its temperature limit; check the cooling";
static const char worn[] = "the drive is past its rated endurance; plan to replace it";
static const char fails[] = "the drive fails its own health check; replace it";

/* Heat and rated wear explain a failed health check only on a drive whose media is sound. */
static bool media_is_sound(const struct reading *now)
{
	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (media_counter_applies(counter, now->kind) &&
		    reading_get(now, counter->name) >= counter->warning_count)
			return false;
	return !(reading_get(now, "available_spare") < INTACT_SPARE_PERCENT);
}

static void check_nvme(struct health *health, const struct reading *now, unsigned bits)
{
	static const struct {
		enum health_level level;
		const char *words;
	} warnings[] = {
		{HEALTH_FAILING, "its spare capacity is below the threshold"},
		{HEALTH_WARNING, "its temperature is out of range; check the cooling"},
		{HEALTH_FAILING, "its reliability is degraded"},
		{HEALTH_FAILING, "its media has become read-only"},
		{HEALTH_FAILING, "its power-loss protection has failed"},
		{HEALTH_FAILING, "its persistent memory region is unreliable"},
	};

	/* Many drives set this bit as soon as they pass the endurance in their warranty. */
	if (bits & NVME_RELIABILITY && reading_get(now, "percentage_used") >= 100 &&
	    media_is_sound(now)) {
		health_add(health, HEALTH_WARNING, "%s", worn);
		bits &= ~(unsigned)NVME_RELIABILITY;
	}
	/* Some firmware compares the spare capacity with a threshold that is a reserved value. */
	if (bits & NVME_SPARE && reading_get(now, "available_spare_threshold") > 100 &&
	    reading_get(now, "available_spare") >= INTACT_SPARE_PERCENT) {
		health_add(
			health, HEALTH_WARNING,
			"the drive warns of its spare capacity, but only against a threshold of over 100%%");
		bits &= ~(unsigned)NVME_SPARE;
	}
	for (size_t bit = 0; bit < COUNT_OF(warnings); bit++)
		if (bits >> bit & 1)
			health_add(health, warnings[bit].level, "the drive warns that %s",
				   warnings[bit].words);
	if (bits >> COUNT_OF(warnings))
		health_add(health, HEALTH_WARNING,
			   "the drive warns that something unspecified is wrong");
}

/* smartctl fails a SCSI drive for any informational exception, though many are only warnings. */
static void check_scsi(struct health *health, const struct reading *now, double code)
{
	static const struct {
		int code, first, last;
		enum health_level level;
		const char *words;
	} exceptions[] = {
		{SCSI_WARNING, 0x01, 0x01, HEALTH_WARNING, too_hot},
		{SCSI_WARNING, 0x02, 0x02, HEALTH_WARNING,
		 "the drive warns that its enclosure is degraded"},
		{SCSI_WARNING, 0x03, 0x05, HEALTH_WARNING,
		 "the drive warns that a background test or scan found an error"},
		{SCSI_WARNING, 0x06, 0x06, HEALTH_FAILING,
		 "the drive warns that its power-loss protection has failed"},
		{SCSI_WARNING, 0x0a, 0x0d, HEALTH_WARNING, too_hot},
		{SCSI_WARNING, 0x14, 0x14, HEALTH_FAILING,
		 "the drive warns that a head or another physical element is degraded"},
		{SCSI_WARNING, 0x00, 0xff, HEALTH_WARNING, "the drive gives a warning"},
		{SCSI_PREDICTED_FAILURE, 0x73, 0x73, HEALTH_WARNING, worn},
		{SCSI_PREDICTED_FAILURE, 0xff, 0xff, HEALTH_WARNING,
		 "the drive is set to predict a false failure, as a test"},
	};
	double qualifier = reading_get(now, "scsi_ascq");
	enum health_level level = HEALTH_FAILING;
	const char *words = fails;

	for (size_t i = 0; words == fails && i < COUNT_OF(exceptions); i++) {
		if (code != exceptions[i].code ||
		    !(qualifier >= exceptions[i].first && qualifier <= exceptions[i].last))
			continue;
		level = exceptions[i].level;
		words = exceptions[i].words;
	}
	if (words == worn && !media_is_sound(now)) {
		level = HEALTH_FAILING;
		words = fails;
	}
	health_add(health, level, "%s (ASC 0x%02x, ASCQ 0x%02x)", words,
		   (unsigned)fmin(fabs(code), 255), (unsigned)fmin(fabs(qualifier), 255));
	if (words != too_hot && reading_get(now, "temperature_alarm") > 0)
		health_add(health, HEALTH_WARNING, "%s", too_hot);
}

/* An ATA drive gives no cause for its verdict, so the attributes that are failing stand for it. */
static void check_attributes(struct health *health, const struct reading *now, bool failed)
{
	double attribute = reading_get(now, "failing_attribute"),
	       old_age = reading_get(now, "old_age_attribute");
	bool hot = reading_get(now, "temperature_alarm") > 0,
	     worn_out = reading_get(now, "wear_alarm") > 0;

	if (attribute > 0)
		health_add(health, HEALTH_FAILING,
			   "attribute %.0f is past the maker's failure threshold", attribute);
	if (old_age > 0)
		health_add(health, HEALTH_WARNING,
			   "old-age attribute %.0f is past the maker's threshold", old_age);
	if (hot)
		health_add(health, HEALTH_WARNING, "%s", too_hot);
	if (worn_out)
		health_add(health, HEALTH_WARNING,
			   "the drive is at the maker's limit for wear; plan to replace it");
	if (failed && (attribute > 0 || old_age > 0 || !(hot || worn_out) || !media_is_sound(now)))
		health_add(health, HEALTH_FAILING, "%s", fails);
}

/* Values over 100 are reserved. */
static void check_spare(struct health *health, const struct reading *now)
{
	double spare = reading_get(now, "available_spare"),
	       least = reading_get(now, "available_spare_threshold");
	/* Virtual drives leave the whole log at 0. */
	bool filled_in = least != 0 || reading_get(now, "percentage_used") > 0 ||
			 reading_get(now, "media_errors") > 0;

	if (spare == 0 && filled_in)
		health_add(health, HEALTH_FAILING, "it has no spare capacity left");
	else if (least <= 100 && spare < least)
		health_add(health, HEALTH_FAILING,
			   "spare capacity is down to %.0f%%, below the threshold of %.0f%%", spare,
			   least);
	else if (least <= 100 && spare < 100 && spare < fmin(2 * least, least + 10))
		health_add(health, HEALTH_WARNING,
			   "spare capacity is down to %.0f%%, near the threshold of %.0f%%", spare,
			   least);
	else if (spare > 0 && spare < LOW_SPARE_PERCENT)
		health_add(health, HEALTH_WARNING, "spare capacity is down to %.0f%%", spare);
}

void health_check_verdict(struct health *health, const struct reading *known)
{
	double warnings = reading_get(known, "critical_warning"),
	       code = reading_get(known, "scsi_asc");
	unsigned bits = warnings > 0 && warnings < 256 ? (unsigned)warnings : 0;

	check_nvme(health, known, bits);
	if (code > 0)
		check_scsi(health, known, code);
	else
		check_attributes(health, known,
				 !bits && reading_get(known, "smart_status_passed") == 0);
	if (!(bits & NVME_SPARE))
		check_spare(health, known);
	if (reading_get(known, "self_test_passed") == 0)
		health_add(health, HEALTH_WARNING,
			   "a self-test failed, and no extended one has passed since");
	if (reading_get(known, "media_errors_overflow") > 0)
		health_add(
			health, HEALTH_WARNING,
			"its count of media errors is too large to be real, and may hide real ones");
}
