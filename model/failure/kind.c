/* What kind of drive a reading is from, where the drive does not say. */
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "model/failure/reading.h"

/* Patterns for a word of a model's name. Each starts with a plain letter, and the first match wins.
 */
static const struct {
	const char *word;
	enum drive_kind kind;
} families[] = {
	{"ST[0-9]*[FH][MNP][0-9]*", DRIVE_SSD}, /* Seagate */
	{"ST[0-9]*", DRIVE_HARD_DISK},
	{"Z[AP][0-9]*", DRIVE_SSD},
	{"X[AFS][0-9]*", DRIVE_SSD},
	{"WD[0-9]*", DRIVE_HARD_DISK}, /* Western Digital, HGST and Hitachi */
	{"WDS*", DRIVE_SSD},
	{"W[SU][HS]7*", DRIVE_HARD_DISK},
	{"H[DMTU][A-Z][0-9]*", DRIVE_HARD_DISK},
	{"M[DGNQ][01][0-9][A-Z]*", DRIVE_HARD_DISK}, /* Toshiba */
	{"MK[0-9][0-9][0-9][0-9]G[AS]*", DRIVE_HARD_DISK},
	{"DT0[0-9]*", DRIVE_HARD_DISK},
	{"AL1[0-9]S*", DRIVE_HARD_DISK},
	{"HDW[A-Z][0-9]*", DRIVE_HARD_DISK},
	{"THNS*", DRIVE_SSD},
	{"H[DM][0-9][0-9][0-9]*", DRIVE_HARD_DISK}, /* Samsung */
	{"MZ*", DRIVE_SSD},
	{"M[BM][0-9][0-9][0-9][0-9]*", DRIVE_HARD_DISK}, /* HPE */
	{"E[GH][0-9][0-9][0-9][0-9]*", DRIVE_HARD_DISK},
	{"MTFD*", DRIVE_SSD},
	{"MICRON*", DRIVE_SSD},
	{"CRUCIAL*", DRIVE_SSD},
	{"KINGSTON*", DRIVE_SSD},
	{"SANDISK*", DRIVE_SSD},
	{"NYTRO*", DRIVE_SSD},
	{"DELLBOSS*", DRIVE_SSD},
	{"SA510", DRIVE_SSD},
	{"HDD", DRIVE_HARD_DISK},
};

static enum drive_kind kind_of_model(const char *model)
{
	char text[READING_TEXT_BYTES], *rest = text;
	size_t length = 0;

	for (; model[length] && length + 1 < sizeof(text); length++)
		text[length] = (char)toupper((unsigned char)model[length]);
	text[length] = '\0';
	if (strstr(text, "SSD"))
		return DRIVE_SSD;
	/* smartd writes an underscore for each space or dash. */
	for (const char *word; (word = strsep(&rest, " _-"));)
		for (size_t i = 0; i < COUNT_OF(families); i++)
			if (*word == *families[i].word && fnmatch(families[i].word, word, 0) == 0)
				return families[i].kind;
	return DRIVE_UNKNOWN;
}

enum drive_kind reading_guess_kind(const struct reading *reading)
{
	/* Wear, which no hard disk reports. */
	static const char *const flash[] = {"smart_173_raw", "smart_177_raw", "smart_233_raw",
					    "percentage_used"};
	/* Spinning up, seeking and loading heads. The few SSDs that list these leave them at 0. */
	static const char *const moving[] = {"smart_3_raw",   "smart_7_raw",   "smart_8_raw",
					     "smart_193_raw", "smart_222_raw", "smart_240_raw"};

	if (!isnan(reading_get(reading, "critical_warning")) ||
	    !isnan(reading_get(reading, "media_errors")))
		return DRIVE_NVME;
	double rotation = reading_get(reading, "rotation_rate");
	if (!isnan(rotation))
		return rotation > 1 ? DRIVE_HARD_DISK : DRIVE_SSD;
	enum drive_kind named = kind_of_model(reading->model);
	for (size_t i = 0; named == DRIVE_UNKNOWN && i < COUNT_OF(flash); i++)
		if (!isnan(reading_get(reading, flash[i])))
			return DRIVE_SSD;
	for (size_t i = 0; named == DRIVE_UNKNOWN && i < COUNT_OF(moving); i++)
		if (reading_get(reading, moving[i]) > 0)
			return DRIVE_HARD_DISK;
	return named;
}

enum drive_kind reading_settle_kind(const struct reading *reading, enum drive_kind so_far)
{
	return reading->kind_is_stated || so_far == DRIVE_UNKNOWN ? reading->kind : so_far;
}

const char *drive_kind_name(enum drive_kind kind)
{
	static const char *const names[] = {"unknown", "hdd", "ssd", "nvme"};

	return names[kind];
}

enum drive_kind drive_kind_named(const char *name)
{
	enum drive_kind kind = DRIVE_NVME;

	while (kind != DRIVE_UNKNOWN && strcmp(name, drive_kind_name(kind)) != 0)
		kind--;
	return kind;
}
