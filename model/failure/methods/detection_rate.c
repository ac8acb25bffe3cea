#include "model/failure/methods/detection_rate.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

#define RESAMPLES 1000
#define WEEK 7

const double false_alarm_levels[FALSE_ALARM_LEVELS] = {0.001, 0.005, 0.01};

static int by_score(const void *first, const void *second)
{
	const struct peak *a = first, *b = second;

	return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
				    : a->failed - b->failed;
}

void drive_ranking_sort(struct drive_ranking *ranking)
{
	qsort(ranking->peaks, ranking->count, sizeof(struct peak), by_score);
}

int drive_ranking_make(struct drive_ranking *ranking, const struct cohort *cohort,
		       const float *scores)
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
	drive_ranking_sort(ranking);
	return 0;
}

static struct detection_rate count_above(struct drive_ranking ranking, float threshold,
					 const uint8_t *times)
{
	double all[2] = {0}, above[2] = {0};

	for (const struct peak *peak = ranking.peaks; peak < ranking.peaks + ranking.count;
	     peak++) {
		unsigned weight = times ? times[peak->drive] : 1;

		all[peak->failed] += weight;
		above[peak->failed] += peak->score > threshold ? weight : 0;
	}
	return (struct detection_rate){threshold, above[1] / fmax(all[1], 1),
				       above[0] / fmax(all[0], 1)};
}

struct detection_rate detection_rate_above(struct drive_ranking ranking, float threshold)
{
	return count_above(ranking, threshold, NULL);
}

struct detection_rate detection_rate_at(struct drive_ranking ranking, double false_alarms,
					const uint8_t *times)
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

double detection_rate_mean(struct drive_ranking ranking, const uint8_t *times)
{
	double sum = 0;

	for (int eighths = 2; eighths <= 12; eighths++)
		sum += detection_rate_at(ranking, eighths / 800.0, times).detected;
	return sum / 11;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void measure_lead(struct detection_report *report, const struct cohort *cohort,
			 const float *scores, float threshold)
{
	size_t by_lead[FAILURE_HORIZON + 1] = {0}, detected = 0, early = 0;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		for (size_t row = 0; drive->failed && row < drive->rows; row++) {
			if (series_counts(drive, row) && scores[drive->offset + row] > threshold) {
				by_lead[series_ahead(drive, row)]++;
				detected++;
				early += series_ahead(drive, row) >= WEEK;
				break;
			}
		}
	}
	report->week_ahead = (double)early / fmax((double)cohort->failed, 1);
	report->median_lead_days = NAN;
	for (size_t lead = 1, seen = 0; 2 * seen < detected; seen += by_lead[lead++])
		report->median_lead_days = (double)lead;
}

/* The last of `figures` is the gain over the rule. */
static void measure_once(struct drive_ranking own, struct drive_ranking rule, const uint8_t *times,
			 double figures[FALSE_ALARM_LEVELS + 1])
{
	for (size_t level = 0; level < FALSE_ALARM_LEVELS; level++)
		figures[level] = detection_rate_at(own, false_alarm_levels[level], times).detected;
	figures[FALSE_ALARM_LEVELS] =
		figures[FALSE_ALARM_LEVELS - 1] -
		detection_rate_at(rule, false_alarm_levels[FALSE_ALARM_LEVELS - 1], times).detected;
}

static void bootstrap(struct detection_report *report, struct drive_ranking own,
		      struct drive_ranking rule, uint8_t *times)
{
	double samples[FALSE_ALARM_LEVELS + 1][RESAMPLES], figures[FALSE_ALARM_LEVELS + 1];
	struct random random = {1};

	for (size_t round = 0; round < RESAMPLES; round++) {
		memset(times, 0, own.count);
		for (size_t i = 0; i < own.count; i++)
			times[random_below(&random, own.count)]++;
		measure_once(own, rule, times, figures);
		for (size_t i = 0; i <= FALSE_ALARM_LEVELS; i++)
			samples[i][round] = figures[i];
	}
	measure_once(own, rule, NULL, figures);
	for (size_t i = 0; i <= FALSE_ALARM_LEVELS; i++) {
		qsort(samples[i], RESAMPLES, sizeof(double), by_value);
		*(i < FALSE_ALARM_LEVELS ? &report->detected[i] : &report->over_rule) =
			(struct estimate){figures[i], samples[i][RESAMPLES / 40],
					  samples[i][RESAMPLES - 1 - RESAMPLES / 40]};
	}
}

int detection_report_measure(struct detection_report *report, const struct cohort *cohort,
			     const float *scores, const float *rule)
{
	struct drive_ranking own = {0}, rules = {0};
	uint8_t *times = malloc(cohort->count + 1);
	int result = times && drive_ranking_make(&own, cohort, scores) == 0
			     ? drive_ranking_make(&rules, cohort, rule)
			     : -1;

	if (result == 0) {
		bootstrap(report, own, rules, times);
		measure_lead(
			report, cohort, scores,
			detection_rate_at(own, false_alarm_levels[FALSE_ALARM_LEVELS - 1], NULL)
				.threshold);
	}
	free(own.peaks);
	free(rules.peaks);
	free(times);
	return result;
}
