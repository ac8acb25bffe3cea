#include "tools/report/heat.h"

#include <math.h>

#define SHADES 6
#define FAILED (SHADES + 1)
#define FAINTEST 0.3 /* at which a single I/O still shows */

size_t heat_column(const struct plot *plot, double time)
{
	return (size_t)fmin(axis_share(plot->x, time) * HEAT_COLUMNS, HEAT_COLUMNS - 1);
}

void heat_add(struct heat *heat, const struct plot *plot, double start, double time_ns, bool failed)
{
	size_t first = heat_column(plot, start), last = heat_column(plot, start + time_ns);
	size_t row =
		(size_t)fmin((1 - axis_share(plot->y, time_ns + 1)) * HEAT_ROWS, HEAT_ROWS - 1);

	if (++heat->begun[row][first] > heat->most)
		heat->most = heat->begun[row][first];
	heat->failed[row][first] |= failed;
	if (last > first + 1) {
		heat->lasting[row][first]++;
		heat->lasting[row][last + 1]--;
	}
}

static void shade_row(const struct heat *heat, size_t row, uint8_t shades[HEAT_COLUMNS])
{
	int64_t lasting = 0;

	for (size_t column = 0; column < HEAT_COLUMNS; column++) {
		uint32_t begun = heat->begun[row][column];

		lasting += heat->lasting[row][column];
		shades[column] =
			heat->failed[row][column] ? FAILED
			: lasting		  ? SHADES
			: begun ? (uint8_t)(1 + SHADES * log(begun) / log(heat->most + 8.0))
				: 0;
	}
}

void heat_draw(const struct heat *heat, const struct plot *plot, const char *colour)
{
	uint8_t shades[HEAT_ROWS][HEAT_COLUMNS];

	for (size_t row = 0; row < HEAT_ROWS; row++)
		shade_row(heat, row, shades[row]);
	plot_grid_begin(plot, HEAT_COLUMNS, HEAT_ROWS);
	for (int shade = 1; shade <= FAILED; shade++) {
		fprintf(plot->page,
			"<path class=\"heat\" shape-rendering=\"crispEdges\" stroke=\"%s\" opacity=\"%.2f\" d=\"",
			shade == FAILED ? RED : colour,
			fmin(FAINTEST + (1 - FAINTEST) * (shade - 1) / (SHADES - 1), 1));
		for (size_t row = 0; row < HEAT_ROWS; row++) {
			for (size_t start = 0, end; start < HEAT_COLUMNS; start = end + 1) {
				for (end = start; end < HEAT_COLUMNS && shades[row][end] == shade;)
					end++;
				if (end > start)
					fprintf(plot->page, "M%zu %zu.5h%zu", start, row,
						end - start);
			}
		}
		fputs("\"/>\n", plot->page);
	}
	plot_grid_end(plot);
}
