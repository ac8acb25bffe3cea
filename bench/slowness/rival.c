#include "bench/slowness/rival.h"

#include "base/units.h"

#define SCRAPE_S 5
#define THRESHOLDS 112 /* each a quarter of a doubling above the last */
#define LEAST_AWAIT 5e-6
#define LEAST_RATIO 1.2

static double await_s(const struct record *record, size_t from, size_t until)
{
	double ended = 0, waited_ns = 0;

	for (size_t s = from; s < until; s++) {
		ended += record->seconds[s].ended;
		waited_ns += record->seconds[s].waited_ns;
	}
	return ended > 0 ? waited_ns / ended / NS_PER_S : 0;
}

/* The rule alerts at that scrape if its threshold is below this, in seconds. */
static double level_at(const struct await_rule *rule, const struct record *record, size_t second)
{
	size_t window_s = (size_t)rule->window_s, for_s = (size_t)rule->for_s;
	double level = INFINITY;

	if (second <= for_s)
		return 0;
	for (size_t s = second - for_s; s <= second; s += SCRAPE_S)
		level = fmin(level, await_s(record, s > window_s ? s - window_s : 0, s));
	return level;
}

static double unit_of(const struct await_rule *rule, const struct record *record)
{
	double usual = rule->relative ? await_s(record, 0, record->first) : 1;

	return usual > 0 ? usual : INFINITY;
}

size_t await_alert_s(const struct await_rule *rule, const struct record *record)
{
	double unit = unit_of(rule, record);

	for (size_t s = SCRAPE_S; s <= record->count; s += SCRAPE_S)
		if (level_at(rule, record, s) / unit > rule->threshold[record->rotational])
			return s;
	return 0;
}

static double threshold_of(const struct await_rule *rule, int step)
{
	return (rule->relative ? LEAST_RATIO : LEAST_AWAIT) * exp2(step / 4.0);
}

static void add_scores(const struct await_rule *rule, const struct record *record,
		       double false_cost, double scores[THRESHOLDS])
{
	double unit = unit_of(rule, record), while_well = 0, while_sick = 0;

	for (size_t s = SCRAPE_S; s <= record->count; s += SCRAPE_S) {
		double *most = record->sick && s > record->first ? &while_sick : &while_well;

		*most = fmax(*most, level_at(rule, record, s) / unit);
	}
	for (int t = 0; t < THRESHOLDS; t++) {
		double threshold = threshold_of(rule, t);

		scores[t] += while_well > threshold ? -false_cost : while_sick > threshold;
	}
}

/* Sets the threshold for one sort of disk, and returns its score. */
static double tune_threshold(struct await_rule *rule, bool rotational, double false_cost,
			     const struct record *records, size_t count)
{
	double scores[THRESHOLDS] = {0};
	int best = 0;

	for (const struct record *record = records; record < records + count; record++)
		if (record->rotational == rotational)
			add_scores(rule, record, false_cost, scores);
	for (int t = 1; t < THRESHOLDS; t++)
		best = scores[t] > scores[best] ? t : best;
	rule->threshold[rotational] = threshold_of(rule, best);
	return scores[best];
}

struct await_rule await_tune(bool relative, double false_cost, const struct record *records,
			     size_t count)
{
	static const int windows_s[] = {5, 10, 30}, fors_s[] = {0, 5, 10, 20};
	struct await_rule best_rule = {0};
	double best = -INFINITY;

	for (size_t w = 0; w < COUNT_OF(windows_s); w++) {
		for (size_t f = 0; f < COUNT_OF(fors_s); f++) {
			struct await_rule rule = {
				.relative = relative, .window_s = windows_s[w], .for_s = fors_s[f]};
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
