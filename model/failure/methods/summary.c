#include "model/failure/methods/summary.h"

void summary_fill(const struct series *drive, size_t row, const size_t *columns, size_t count,
		  float *out)
{
	static const ptrdiff_t spans[SUMMARY_MOVES - SUMMARY_CHANGES] = {1, 3, 7, 14, 30};

	for (size_t i = 0; i < count; i++, out++) {
		const struct cell *now = series_cell(drive, (ptrdiff_t)row, columns[i]);
		float then = NAN, later = now->value;
		ptrdiff_t back = 1;
		int moves = 0;

		out[SUMMARY_LEVEL * count] = now->level;
		for (size_t span = 0; span < SUMMARY_MOVES - SUMMARY_CHANGES; span++) {
			for (; back <= spans[span]; back++) {
				float value = series_cell(drive, (ptrdiff_t)row - back, columns[i])
						      ->value;

				if (isnan(value))
					continue;
				moves += value != later;
				then = later = value;
			}
			out[(SUMMARY_CHANGES + span) * count] = log_scale(now->value - then);
		}
		out[SUMMARY_MOVES * count] = isnan(now->value - then) ? NAN : log_scale(moves);
	}
}
