#include "bench/peers/medians.h"

#include <math.h>
#include <stdlib.h>

static int compare_floats(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

static bool same_moment(const struct fleet_history *history, size_t first, size_t second)
{
	const struct fleet_row *a = &history->rows[first], *b = &history->rows[second];

	return a->time_s == b->time_s &&
	       history->disks[a->disk]->group == history->disks[b->disk]->group;
}

float *ratios_to_host_median(const struct fleet_history *history)
{
	float *ratios = calloc(history->row_count, sizeof(*ratios));

	for (size_t start = 0, end = 0; ratios && start < history->row_count; start = end) {
		float *sorted = ratios + start;
		size_t count = 0;

		for (; end < history->row_count && same_moment(history, start, end); end++)
			if (history->rows[end].sample.latency_ns > 0)
				sorted[count++] = history->rows[end].sample.latency_ns;
		qsort(sorted, count, sizeof(*sorted), compare_floats);
		float median = count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : NAN;
		for (size_t i = start; i < end; i++) {
			float latency_ns = history->rows[i].sample.latency_ns;

			ratios[i] = latency_ns > 0 ? latency_ns / median : NAN;
		}
	}
	return ratios;
}

struct fleet_finding *flag_by_median(const struct fleet_history *history, const float *ratios,
				     size_t window, double threshold)
{
	struct fleet_finding *findings = calloc(history->disk_count, sizeof(*findings));
	struct {
		size_t seen, over;
	} *counts = calloc(history->disk_count, sizeof(*counts));
	bool *was_over = calloc(history->disk_count, window);

	if (!counts || !was_over) {
		free(findings);
		findings = NULL;
	}
	for (size_t i = 0; findings && i < history->row_count; i++) {
		size_t disk = history->rows[i].disk;

		if (isnan(ratios[i]) || findings[disk].flagged)
			continue;
		bool *place = &was_over[disk * window + counts[disk].seen++ % window];
		counts[disk].over -= *place;
		*place = ratios[i] > threshold;
		counts[disk].over += *place;
		if (counts[disk].seen >= window && 2 * counts[disk].over > window)
			findings[disk] = (struct fleet_finding){.flagged = true,
								.time_s = history->rows[i].time_s};
	}
	free(counts);
	free(was_over);
	return findings;
}
