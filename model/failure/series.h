/*
 * One drive's history as the models see it: a row for each day and a column for each attribute.
 * A row is worked out from that day and those before, so nothing later can leak into a forecast.
 */
#ifndef MODEL_FAILURE_SERIES_H
#define MODEL_FAILURE_SERIES_H

#include <math.h>

#include "model/failure/changepoint.h"
#include "model/failure/reading.h"

#define SERIES_MAX_COLUMNS 64
#define SERIES_LOOKBACK_DAYS 64 /* also the longest gap that a value is carried over */
#define FAILURE_HORIZON 30	/* a forecast is of failure within this many days */

struct columns {
	size_t count;
	char names[SERIES_MAX_COLUMNS][READING_NAME_BYTES];
};

/* What is not known is NaN. */
struct cell {
	float value;  /* the last one reported */
	float level;  /* that, on a log scale */
	float change; /* per day since the report before, on a log scale; NaN if none today */
	bool reported;

	/* 0, or if the trend changed on this day, how many days it took to detect (from 1).
	 */
	uint8_t change_point;
};

struct series {
	size_t width, rows;
	struct cell *cells;
	struct series_row {
		int32_t day;   /* since 1970 */
		bool reported; /* false in a gap, which has at most SERIES_LOOKBACK_DAYS rows */
	} * dates;

	/* For training and scoring. No forecast reads these. */
	uint64_t key; /* a hash of the serial number */
	char model[READING_TEXT_BYTES];
	uint8_t fold; /* of cross-validation */
	bool failed;  /* then no row is later than the failure */
	int32_t failed_on;
	size_t offset; /* of its first row, in an array for all the drives of a cohort */
};

static inline float log_scale(double value)
{
	return value == 0 ? 0 : (float)copysign(log1p(fabs(value)), value);
}

/* A row before the first is blank. */
static inline const struct cell *series_cell(const struct series *series, ptrdiff_t row,
					     size_t column)
{
	static const struct cell blank = {NAN, NAN, NAN, false, 0};

	return row < 0 ? &blank : &series->cells[(size_t)row * series->width + column];
}

/* Days from a row to the failure of a drive that failed. */
static inline int32_t series_ahead(const struct series *series, size_t row)
{
	return series->failed_on - series->dates[row].day;
}

/* Whether an alarm on that day is scored, as either a false alarm or a timely detection. */
static inline bool series_counts(const struct series *series, size_t row)
{
	return series->dates[row].reported &&
	       (!series->failed ||
		(series_ahead(series, row) >= 1 && series_ahead(series, row) <= FAILURE_HORIZON));
}

/* The last reported row that is from `days` to FAILURE_HORIZON days before the failure, or -1.
 */
ptrdiff_t series_row_ahead(const struct series *series, int32_t days);

/* The drive as it was known at the end of that day. It shares the cells. */
struct series series_until(const struct series *series, int32_t day);

void series_free(struct series *series);

struct series_writer {
	struct series series;
	size_t room;
	struct column_state {
		bool known;
		int32_t day;
		double value;
		struct change_finder finder;
	} columns[SERIES_MAX_COLUMNS];
};

/* Starts a new drive, reusing the memory of the last. Zero the writer before the first call. */
void series_restart(struct series_writer *writer, size_t width);

/* Days must rise. An absent value is NaN. Returns -1 if out of memory. */
int series_append(struct series_writer *writer, int32_t day, const double *values);

/* Drops the rows that no later forecast needs. */
void series_forget(struct series_writer *writer);

#endif
