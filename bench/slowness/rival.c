#include "bench/slowness/rival.h"

#include <math.h>

#include "base/units.h"

#define SCRAPE_S 5
#define THRESHOLDS 64 /* each a quarter of a doubling above the last */

static double await_s(const struct record *record, size_t from, size_t until)
{
	double ended = 0, waited_ns = 0;

	for (size_t s = from; s < until; s++) {
		ended += record->seconds[s].ended;
		waited_ns += record->seconds[s].waited_ns;
	}
	return ended > 0 ? waited_ns / ended / NS_PER_S : NAN;
}

int await_delay_s(const struct await_rule *rule, const struct record *record)
{
	size_t window_s = (size_t)rule->window_s;
	double threshold = rule->threshold[record->rotational] *
			   (rule->relative ? await_s(record, 0, record->first) : 1);
	int over_s = 0;

	for (size_t s = SCRAPE_S; s <= record->count; s += SCRAPE_S) {
		over_s = await_s(record, s > window_s ? s - window_s : 0, s) > threshold
				 ? over_s + SCRAPE_S
				 : 0;
		if (over_s > rule->for_s)
			return s > record->first ? (int)(s - record->first) : 0;
	}
	return -1;
}

/* Sets the threshold for one sort of disk, and returns its score. */
static double tune_threshold(struct await_rule *rule, bool rotational, double false_cost,
			     const struct record *records, size_t count)
{
	struct await_rule tried = *rule;
	double best = -INFINITY;

	for (int t = 0; t < THRESHOLDS; t++) {
		double score = 0;

		tried.threshold[rotational] = (rule->relative ? 1.2 : 0.5e-3) * exp2(t / 4.0);
		for (const struct record *record = records; record < records + count; record++) {
			int delay_s = record->rotational == rotational
					      ? await_delay_s(&tried, record)
					      : -1;

			if (delay_s >= 0)
				score += record->sick && delay_s > 0 ? 1 : -false_cost;
		}
		if (score > best) {
			best = score;
			*rule = tried;
		}
	}
	return best;
}

struct await_rule await_tune(bool relative, double false_cost, const struct record *records,
			     size_t count)
{
	static const int windows_s[] = {10, 30, 60}, fors_s[] = {0, 15, 30, 60};
	struct await_rule best_rule = {0};
	double best = -INFINITY;

	for (size_t w = 0; w < COUNT_OF(windows_s); w++) {
		for (size_t f = 0; f < COUNT_OF(fors_s); f++) {
			struct await_rule rule = {relative, {0}, windows_s[w], fors_s[f]};
			double score = tune_threshold(&rule, false, false_cost, records, count);

			score += tune_threshold(&rule, true, false_cost, records, count);
			if (score > best) {
				best = score;
				best_rule = rule;
			}
		}
	}
	return best_rule;
}
