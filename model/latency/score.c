#include "model/latency/score.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

void confusion_count(struct confusion *confusion, bool said_slow, bool was_run)
{
	confusion->hits += said_slow && was_run;
	confusion->false_alarms += said_slow && !was_run;
	confusion->misses += !said_slow && was_run;
	confusion->quiet += !said_slow && !was_run;
}

void confusion_merge(struct confusion *sum, const struct confusion *part)
{
	sum->hits += part->hits;
	sum->false_alarms += part->false_alarms;
	sum->misses += part->misses;
	sum->quiet += part->quiet;
}

uint64_t confusion_total(const struct confusion *confusion)
{
	return confusion->hits + confusion->false_alarms + confusion->misses + confusion->quiet;
}

static double share(uint64_t part, uint64_t rest)
{
	return part + rest ? (double)part / (double)(part + rest) : NAN;
}

double confusion_precision(const struct confusion *confusion)
{
	return share(confusion->hits, confusion->false_alarms);
}

double confusion_recall(const struct confusion *confusion)
{
	return share(confusion->hits, confusion->misses);
}

double confusion_f1(const struct confusion *confusion)
{
	return confusion->hits
		       ? share(2 * confusion->hits, confusion->false_alarms + confusion->misses)
		       : 0;
}

static int highest_first(const void *a, const void *b)
{
	float left = ((const struct scored *)a)->score, right = ((const struct scored *)b)->score;

	return (left < right) - (left > right);
}

struct ranking score_ranking(struct scored *items, size_t count)
{
	struct ranking ranking = {NAN, FLT_MAX};
	double positives = 0, seen = 0, hits = 0, hits_above = 0, area = 0, best_f1 = 0;

	for (size_t i = 0; i < count; i++)
		positives += items[i].positive ? items[i].weight : 0;
	if (positives <= 0)
		return ranking;
	qsort(items, count, sizeof(*items), highest_first);
	for (size_t i = 0; i < count; i++) {
		seen += items[i].weight;
		hits += items[i].positive ? items[i].weight : 0;
		float score = items[i].score,
		      below = i + 1 < count ? items[i + 1].score : score - 1;
		if (i + 1 < count && below == score)
			continue;
		area += (hits - hits_above) * hits / seen;
		hits_above = hits;
		if (2 * hits / (seen + positives) > best_f1) {
			best_f1 = 2 * hits / (seen + positives);
			ranking.best_cut =
				fminf(score / 2 + below / 2, nextafterf(score, -INFINITY));
		}
	}
	ranking.average_precision = area / positives;
	return ranking;
}
