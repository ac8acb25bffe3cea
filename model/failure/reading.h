/* One drive's SMART values at one time. A value that it did not report is absent, never zero. */
#ifndef MODEL_FAILURE_READING_H
#define MODEL_FAILURE_READING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define READING_MAX_VALUES 192
#define READING_NAME_BYTES 48
#define READING_TEXT_BYTES 96
#define READING_WWN_BYTES 40
#define READING_HOURS_SLACK 48 /* a larger mismatch in power-on hours means another drive */
#define SECONDS_A_DAY 86400

/* Stored in the history, so the numbers are fixed. */
enum drive_kind { DRIVE_UNKNOWN, DRIVE_HARD_DISK, DRIVE_SSD, DRIVE_NVME };

#define DRIVE_KINDS 4

/* hdd, ssd or nvme. */
const char *drive_kind_name(enum drive_kind kind);
enum drive_kind drive_kind_named(const char *name);

struct reading {
	int64_t time_s; /* Unix time; 0 if not given */
	char model[READING_TEXT_BYTES], serial[READING_TEXT_BYTES];
	char place[READING_TEXT_BYTES]; /* how smartctl reached it; empty for other sources */
	char wwn[READING_WWN_BYTES];	/* in lower-case hex, the same on every path; or empty */
	const char *file;		/* for a row of a table; otherwise NULL */
	enum drive_kind kind;
	bool kind_is_stated; /* by the drive, which overrules any guess */
	bool failed;	     /* the source says that it failed on this day */
	bool retired;	     /* the history says that it is out of use */

	/*
	 * Under Backblaze's names for ATA, and smartctl's for NVMe and SCSI. They are as the drive
	 * packs them, so that an export reads like any other Backblaze file; see reading_decoded.
	 */
	size_t count;
	struct reading_value {
		char name[READING_NAME_BYTES];
		double value;
	} values[READING_MAX_VALUES];
};

/* Gets each reading that a source holds. Returns 0, or -1 with a message. */
typedef int reading_fn(void *context, const struct reading *reading, struct error *err);

/*
 * A name consists of lower-case letters, digits and underscores. Returns false for any other name,
 * or if the reading is full.
 */
bool reading_set(struct reading *reading, const char *name, double value);

/*
 * An ATA raw value. Those that can pass 2^53, where a double would drop the low bits, are cut down.
 */
bool reading_set_raw(struct reading *reading, unsigned id, uint64_t raw);

/* The one place where packed counters are taken apart, from any source. NaN if it is reserved. */
double reading_decoded(const struct reading *reading, size_t index);

/* Decoded. NaN if absent. */
double reading_get(const struct reading *reading, const char *name);
double reading_hours(const struct reading *reading);

/* Whether a value only helps to interpret others, and so is nothing for a model to learn from. */
bool reading_is_bookkeeping(const char *name);

/* Trims it and makes it printable ASCII, since it is a drive's own text. */
void reading_set_text(char field[READING_TEXT_BYTES], const char *text);

/*
 * The model and serial number, reduced to letters and digits of one case, because smartd, smartctl
 * and Backblaze each write the other characters differently.
 */
void reading_key(const struct reading *reading, char key[2 * READING_TEXT_BYTES]);

/* Whether many drives could share this serial number: masked, blank, or a bridge's own. */
bool reading_serial_is_weak(const struct reading *reading);

/* From its values and its model's name. DRIVE_UNKNOWN if nothing shows what it is. */
enum drive_kind reading_guess_kind(const struct reading *reading);

/* What a drive is, given a new reading and what it was taken for until then. */
enum drive_kind reading_settle_kind(const struct reading *reading, enum drive_kind so_far);

#endif
