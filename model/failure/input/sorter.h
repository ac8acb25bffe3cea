/*
 * Takes readings in any order, and gives them back drive by drive and day by day. They wait in a
 * temporary SQLite file, so memory does not grow with their number.
 */
#ifndef MODEL_FAILURE_INPUT_SORTER_H
#define MODEL_FAILURE_INPUT_SORTER_H

#include "model/failure/series.h"

struct sorter;

struct sorter *sorter_new(struct error *err);
void sorter_free(struct sorter *sorter);

/* A reading_fn, whose context is the sorter. */
int sorter_add(void *context, const struct reading *reading, struct error *err);

/* The kind with the most readings; hard disks if most show none; DRIVE_UNKNOWN with no readings. */
enum drive_kind sorter_commonest_kind(const struct sorter *sorter);

/*
 * Whether more readings show no kind than show this one, as in a fleet with its models renamed.
 * Someone who learns from such data has said what it is, so those drives count as of this kind.
 */
bool sorter_is_mostly_unknown(const struct sorter *sorter, enum drive_kind kind);

/* The values that vary among that kind of drive: the most often reported, if there are too many. */
void sorter_choose_columns(const struct sorter *sorter, enum drive_kind kind,
			   struct columns *columns);

/* A day's last reading. */
struct drive_day {
	char serial[READING_TEXT_BYTES], model[READING_TEXT_BYTES];
	enum drive_kind kind;
	bool is_first, is_last; /* of its drive */
	bool failed;
	int32_t day;
	double values[SERIES_MAX_COLUMNS]; /* decoded, and NaN if absent */
};

typedef int drive_day_fn(void *context, const struct drive_day *day, struct error *err);

int sorter_each_day(struct sorter *sorter, const struct columns *columns, drive_day_fn *on_day,
		    void *context, struct error *err);

#endif
