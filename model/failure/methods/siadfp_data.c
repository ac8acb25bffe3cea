#include "model/failure/methods/siadfp_data.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

#define MOST_SELECTED 8
#define MIN_OFFSET 1e-4 /* that counts as a shift */
#define MIN_RATIO 3	/* of a failing drive's offset to a healthy one's */
#define MIN_SHIFTED \
	0.02 /* of the failed drives; a track that seldom shifts has a high ratio by luck */
#define MOST_CANDIDATES 200000

/* Region-balanced sampling, with the paper's values. */
#define CLUSTERS 5
#define REGIONS 5
#define KEEP_ONE_IN 4
#define CLUSTER_ROUNDS 10

/* Equation 1. */
static double offset_of(const struct track *track, const struct series *drive, size_t row,
			size_t days)
{
	struct track_day track_days[WINDOW_MAX_DAYS];
	double sum = 0;

	track_read(track, drive, row, days, track_days, 1);
	for (size_t i = 0; i < days / 2; i++)
		sum += pow(track_days[days / 2 + i].value - track_days[i].value, 2);
	return sum;
}

struct offsets {
	struct track track;
	double mean[2]; /* of healthy windows, and of those just before a failure */
};

static void measure(struct offsets *offsets, const struct cohort *cohort, size_t days)
{
	double sums[2] = {0}, counts[2] = {0}, shifted = 0;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		ptrdiff_t row =
			drive->failed ? series_row_ahead(drive, 1) : (ptrdiff_t)drive->rows - 1;

		for (; row >= 0; row = drive->failed ? -1 : row - (ptrdiff_t)days) {
			double offset = offset_of(&offsets->track, drive, (size_t)row, days);

			sums[drive->failed] += offset;
			shifted += drive->failed && offset > MIN_OFFSET;
			counts[drive->failed]++;
		}
	}
	if (shifted < MIN_SHIFTED * counts[1])
		sums[1] = 0;
	for (size_t i = 0; i < 2; i++)
		offsets->mean[i] = sums[i] / fmax(counts[i], 1);
}

static double ratio_of(const double mean[2])
{
	return mean[1] / (mean[0] + 1e-6);
}

static int by_ratio(const void *first, const void *second)
{
	const struct offsets *a = first, *b = second;

	if (ratio_of(a->mean) != ratio_of(b->mean))
		return ratio_of(a->mean) < ratio_of(b->mean) ? 1 : -1;
	return (int)(2 * a->track.column + a->track.is_change) -
	       (int)(2 * b->track.column + b->track.is_change);
}

void siadfp_select(struct window_net *net, const struct cohort *cohort,
		   const struct method_options *options)
{
	static const size_t lengths[] = {WINDOW_MAX_DAYS, 40, 30, 20};
	bool choosy = siadfp_has(options, SIADFP_ATTRIBUTE_SELECTION);
	size_t tries = siadfp_has(options, SIADFP_WINDOW_SELECTION) ? COUNT_OF(lengths) : 1;
	size_t count = 2 * cohort->columns.count, most = choosy ? MOST_SELECTED : WINDOW_MAX_TRACKS;
	struct offsets all[2 * SERIES_MAX_COLUMNS] = {0};
	double best = -1;

	for (size_t i = 0; i < count; i++)
		all[i].track = track_fit(cohort, i / 2, i % 2);
	for (const size_t *days = lengths; days < lengths + tries; days++) {
		double total[2] = {0}; /* Equation 2 */
		size_t kept = 0;

		for (size_t i = 0; i < count; i++)
			measure(&all[i], cohort, *days);
		qsort(all, count, sizeof(all[0]), by_ratio);
		for (; kept < count && kept < most &&
		       (!kept || !choosy || ratio_of(all[kept].mean) > MIN_RATIO);
		     kept++) {
			total[0] += all[kept].mean[0];
			total[1] += all[kept].mean[1];
		}
		if (ratio_of(total) <= best)
			continue;
		best = ratio_of(total);
		net->days = *days;
		for (net->count = 0; net->count < kept; net->count++)
			net->tracks[net->count] = all[net->count].track;
	}
}

/* A window's place among the others: the mean of each track over each half. */
struct point {
	struct siadfp_window window;
	float at[2 * WINDOW_MAX_TRACKS];
	size_t cluster;
	float distance;
};

static void place(struct point *point, const struct window_net *net)
{
	struct track_day track_days[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];

	window_net_read(net, point->window.drive, point->window.row, track_days);
	for (size_t day = 0; day < net->days; day++)
		for (size_t i = 0; i < net->count; i++)
			point->at[2 * i + 2 * day / net->days] +=
				track_days[day * net->count + i].value * 2 / (float)net->days;
}

/* Returns the point that is furthest from its centre. */
static size_t assign(struct point *points, size_t count, size_t size, const struct point *centres,
		     size_t clusters)
{
	size_t furthest = 0;

	for (size_t p = 0; p < count; p++) {
		points[p].distance = INFINITY;
		for (size_t c = 0; c < clusters; c++) {
			float sum = 0;

			for (size_t i = 0; i < size; i++)
				sum += (points[p].at[i] - centres[c].at[i]) *
				       (points[p].at[i] - centres[c].at[i]);
			if (sqrtf(sum) < points[p].distance) {
				points[p].distance = sqrtf(sum);
				points[p].cluster = c;
			}
		}
		furthest = points[p].distance > points[furthest].distance ? p : furthest;
	}
	return furthest;
}

/* K-means, started from points far apart. */
static void cluster(struct point *points, size_t count, size_t size)
{
	struct point centres[CLUSTERS] = {points[0]};

	for (size_t c = 1; c < CLUSTERS; c++)
		centres[c] = points[assign(points, count, size, centres, c)];
	for (size_t round = 0; round < CLUSTER_ROUNDS; round++) {
		size_t members[CLUSTERS] = {0};

		assign(points, count, size, centres, CLUSTERS);
		for (const struct point *point = points; point < points + count; point++) {
			float *centre = centres[point->cluster].at,
			      share = 1 / (float)++members[point->cluster];

			for (size_t i = 0; i < size; i++)
				centre[i] += share * (point->at[i] - centre[i]);
		}
	}
	assign(points, count, size, centres, CLUSTERS);
}

/* The points are in random order, so every fourth of a region is a fair draw from it. */
static void keep_some(struct siadfp_windows *windows, const struct point *points, size_t count)
{
	float radius[CLUSTERS] = {0};
	size_t seen[CLUSTERS][REGIONS] = {{0}};

	for (const struct point *point = points; point < points + count; point++)
		radius[point->cluster] = fmaxf(radius[point->cluster], point->distance);
	for (const struct point *point = points; point < points + count; point++) {
		float out = point->distance > 0 ? point->distance / radius[point->cluster] : 0;

		if (seen[point->cluster][(size_t)fminf(out * REGIONS, REGIONS - 1)]++ %
			    KEEP_ONE_IN ==
		    0)
			windows->items[windows->count++] = point->window;
	}
}

static bool is_usable(const struct method_options *options, const struct series *drive, size_t row)
{
	return series_counts(drive, row) && !(options->is_hidden && options->is_hidden(drive, row));
}

/* A uniform draw from all the healthy windows, by reservoir. Returns how many. */
static size_t draw_candidates(struct point *points, size_t room, const struct cohort *cohort,
			      const struct method_options *options)
{
	struct random random = {options->seed};
	size_t seen = 0;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		for (size_t row = 0; !drive->failed && row < drive->rows; row++) {
			if (!is_usable(options, drive, row))
				continue;
			size_t at = random_below(&random, ++seen);
			if (seen <= room)
				points[seen - 1].window = points[at].window;
			if (at < room)
				points[at].window = (struct siadfp_window){drive, row};
		}
	}
	return seen < room ? seen : room;
}

int siadfp_sample(struct siadfp_windows *windows, const struct window_net *net,
		  const struct cohort *cohort, const struct method_options *options)
{
	size_t room = cohort->rows < MOST_CANDIDATES ? cohort->rows : MOST_CANDIDATES;
	int32_t lead = siadfp_has(options, SIADFP_UPSAMPLING) ? SIADFP_LEAD_DAYS : 1;
	struct point *points = calloc(room + 1, sizeof(*points));

	*windows = (struct siadfp_windows){
		0, calloc(room + cohort->failed * (size_t)lead + 1, sizeof(*windows->items))};
	if (!points || !windows->items) {
		free(points);
		return -1;
	}
	size_t count = draw_candidates(points, room, cohort, options);
	if (count && siadfp_has(options, SIADFP_REGION_SAMPLING)) {
		for (size_t i = 0; i < count; i++)
			place(&points[i], net);
		cluster(points, count, 2 * net->count);
	}
	keep_some(windows, points, count);
	free(points);

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		for (size_t row = drive->rows;
		     drive->failed && row-- > 0 && series_ahead(drive, row) <= lead;)
			if (is_usable(options, drive, row))
				windows->items[windows->count++] =
					(struct siadfp_window){drive, row};
	return 0;
}
