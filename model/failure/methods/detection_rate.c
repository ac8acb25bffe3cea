#include "model/failure/methods/detection_rate.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

#define RESAMPLES 1000
#define WEEK 7

const double catch_levels[CATCH_LEVELS] = {0.001, 0.005, 0.01};

static int by_score(const void *first, const void *second)
{
	const struct peak *a = first, *b = second;

	return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
				    : a->failed - b->failed;
}

void ranking_sort(struct drive_ranking *ranking)
{
	qsort(ranking->peaks, ranking->count, sizeof(struct peak), by_score);
}

int ranking_make(struct drive_ranking *ranking, const struct cohort *cohort, const float *scores)
{
	*ranking = (struct drive_ranking){cohort->count,
					  calloc(cohort->count + 1, sizeof(struct peak))};
	if (!ranking->peaks)
		return -1;
	for (size_t i = 0; i < cohort->count; i++) {
		const struct series *drive = &cohort->drives[i];
		struct peak peak = {-INFINITY, drive->failed, (uint32_t)i};

		for (size_t row = 0; row < drive->rows; row++)
			if (scores[drive->offset + row] > peak.score && series_counts(drive, row))
				peak.score = scores[drive->offset + row];
		ranking->peaks[i] = peak;
	}
	ranking_sort(ranking);
	return 0;
}

static struct catch count_above(struct drive_ranking ranking, float threshold, const uint8_t *times)
{
	double all[2] = {0}, above[2] = {0};

	for (const struct peak *peak = ranking.peaks; peak < ranking.peaks + ranking.count;
	     peak++) {
		unsigned weight = times ? times[peak->drive] : 1;

		all[peak->failed] += weight;
		above[peak->failed] += peak->score > threshold ? weight : 0;
	}
	return (struct catch){threshold, above[1] / fmax(all[1], 1), above[0] / fmax(all[0], 1)};
}

struct catch ranking_catch_above(struct drive_ranking ranking, float threshold)
{
	return count_above(ranking, threshold, NULL);
}

struct catch ranking_catch(struct drive_ranking ranking, double false_alarms, const uint8_t *times)
{
	const struct peak *end = ranking.peaks + ranking.count;
	size_t healthy = 0, passed = 0;

	for (const struct peak *peak = ranking.peaks; peak < end; peak++)
		healthy += peak->failed ? 0 : times ? times[peak->drive] : 1;
	size_t allowed = (size_t)((double)healthy * false_alarms + 1e-9);
	for (const struct peak *peak = ranking.peaks; peak < end; peak++) {
		passed += peak->failed ? 0 : times ? times[peak->drive] : 1;
		if (passed > allowed)
			return count_above(ranking, peak->score, times);
	}
	return count_above(ranking, -INFINITY, times);
}

double ranking_merit(struct drive_ranking ranking, const uint8_t *times)
{
	double sum = 0;

	for (int eighths = 2; eighths <= 12; eighths++)
		sum += ranking_catch(ranking, eighths / 800.0, times).caught;
	return sum / 11;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void measure_lead(struct catch_report *report, const struct cohort *cohort,
			 const float *scores, float threshold)
{
	size_t by_lead[FAILURE_HORIZON + 1] = {0}, caught = 0, early = 0;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		for (size_t row = 0; drive->failed && row < drive->rows; row++) {
			if (series_counts(drive, row) && scores[drive->offset + row] > threshold) {
				by_lead[series_ahead(drive, row)]++;
				caught++;
				early += series_ahead(drive, row) >= WEEK;
				break;
			}
		}
	}
	report->week_ahead = (double)early / fmax((double)cohort->failed, 1);
	report->median_lead_days = NAN;
	for (size_t lead = 1, seen = 0; 2 * seen < caught; seen += by_lead[lead++])
		report->median_lead_days = (double)lead;
}

/* The last of `figures` is the gain over the rule. */
static void measure_once(struct drive_ranking own, struct drive_ranking rule, const uint8_t *times,
			 double figures[CATCH_LEVELS + 1])
{
	for (size_t level = 0; level < CATCH_LEVELS; level++)
		figures[level] = ranking_catch(own, catch_levels[level], times).caught;
	figures[CATCH_LEVELS] = figures[CATCH_LEVELS - 1] -
				ranking_catch(rule, catch_levels[CATCH_LEVELS - 1], times).caught;
}

static void bootstrap(struct catch_report *report, struct drive_ranking own,
		      struct drive_ranking rule, uint8_t *times)
{
	double samples[CATCH_LEVELS + 1][RESAMPLES], figures[CATCH_LEVELS + 1];
	struct random random = {1};

	for (size_t round = 0; round < RESAMPLES; round++) {
		memset(times, 0, own.count);
		for (size_t i = 0; i < own.count; i++)
			times[random_below(&random, own.count)]++;
		measure_once(own, rule, times, figures);
		for (size_t i = 0; i <= CATCH_LEVELS; i++)
			samples[i][round] = figures[i];
	}
	measure_once(own, rule, NULL, figures);
	for (size_t i = 0; i <= CATCH_LEVELS; i++) {
		qsort(samples[i], RESAMPLES, sizeof(double), by_value);
		*(i < CATCH_LEVELS ? &report->caught[i] : &report->over_rule) =
			(struct estimate){figures[i], samples[i][RESAMPLES / 40],
					  samples[i][RESAMPLES - 1 - RESAMPLES / 40]};
	}
}

int catches_measure(struct catch_report *report, const struct cohort *cohort, const float *scores,
		    const float *rule)
{
	struct drive_ranking own = {0}, rules = {0};
	uint8_t *times = malloc(cohort->count + 1);
	int result = times && ranking_make(&own, cohort, scores) == 0
			     ? ranking_make(&rules, cohort, rule)
			     : -1;

	if (result == 0) {
		bootstrap(report, own, rules, times);
		measure_lead(report, cohort, scores,
			     ranking_catch(own, catch_levels[CATCH_LEVELS - 1], NULL).threshold);
	}
	free(own.peaks);
	free(rules.peaks);
	free(times);
	return result;
}
