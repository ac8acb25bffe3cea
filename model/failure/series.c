#include "model/failure/series.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

ptrdiff_t series_row_ahead(const struct series *series, int32_t days)
{
	for (size_t row = series->rows; row-- > 0 && series_ahead(series, row) <= FAILURE_HORIZON;)
		if (series->dates[row].reported && series_ahead(series, row) >= days)
			return (ptrdiff_t)row;
	return -1;
}

struct series series_until(const struct series *series, int32_t day)
{
	struct series then = *series;

	while (then.rows && then.dates[then.rows - 1].day > day)
		then.rows--;
	then.failed &= then.failed_on <= day;
	return then;
}

void series_free(struct series *series)
{
	free(series->cells);
	free(series->dates);
}

void series_restart(struct series_writer *writer, size_t width)
{
	if (width != writer->series.width)
		writer->room = 0;
	writer->series = (struct series){width, 0, writer->series.cells, writer->series.dates};
	memset(writer->columns, 0, width * sizeof(writer->columns[0]));
}

static int make_room(struct series_writer *writer)
{
	struct series *series = &writer->series;
	size_t room = 2 * (series->rows + SERIES_LOOKBACK_DAYS + 1);

	if (series->rows + SERIES_LOOKBACK_DAYS < writer->room)
		return 0;
	struct cell *cells = reallocarray(series->cells, room * series->width + 1, sizeof(*cells));
	if (!cells)
		return -1;
	series->cells = cells;
	struct series_row *dates = reallocarray(series->dates, room, sizeof(*dates));
	if (!dates)
		return -1;
	series->dates = dates;
	writer->room = room;
	return 0;
}

static void mark_change(struct series *series, size_t column, int32_t days_ago)
{
	if (days_ago >= SERIES_LOOKBACK_DAYS || (size_t)days_ago > series->rows)
		return;
	struct cell *cell =
		&series->cells[(series->rows - (size_t)days_ago) * series->width + column];
	if (!cell->change_point)
		cell->change_point = (uint8_t)(days_ago + 1);
}

static void write_cell(struct series_writer *writer, size_t column, int32_t day, double value)
{
	struct column_state *state = &writer->columns[column];
	struct cell *cell =
		&writer->series.cells[writer->series.rows * writer->series.width + column];
	int32_t change_day;

	*cell = (struct cell){NAN, NAN, NAN, !isnan(value), 0};
	state->known &= day - state->day <= SERIES_LOOKBACK_DAYS;
	if (cell->reported) {
		value = fmin(fmax(value, -FLT_MAX / 4), FLT_MAX / 4);
		if (state->known) {
			cell->change = log_scale((value - state->value) / (day - state->day));
			if (change_finder_add(&state->finder, day, cell->change, &change_day))
				mark_change(&writer->series, column, day - change_day);
		}
		state->known = true;
		state->day = day;
		state->value = value;
	}
	if (state->known) {
		cell->value = (float)state->value;
		cell->level = log_scale(state->value);
	}
}

int series_append(struct series_writer *writer, int32_t day, const double *values)
{
	struct series *series = &writer->series;
	int32_t next = series->rows ? series->dates[series->rows - 1].day + 1 : day;

	if (make_room(writer) < 0)
		return -1;
	for (next = next > day - SERIES_LOOKBACK_DAYS ? next : day - SERIES_LOOKBACK_DAYS;
	     next <= day; next++) {
		for (size_t c = 0; c < series->width; c++)
			write_cell(writer, c, next, next == day ? values[c] : NAN);
		series->dates[series->rows++] = (struct series_row){next, next == day};
	}
	return 0;
}

void series_forget(struct series_writer *writer)
{
	struct series *series = &writer->series;

	if (series->rows <= SERIES_LOOKBACK_DAYS)
		return;
	size_t dropped = series->rows - SERIES_LOOKBACK_DAYS;
	memmove(series->cells, series->cells + dropped * series->width,
		SERIES_LOOKBACK_DAYS * series->width * sizeof(*series->cells));
	memmove(series->dates, series->dates + dropped,
		SERIES_LOOKBACK_DAYS * sizeof(*series->dates));
	series->rows = SERIES_LOOKBACK_DAYS;
}
