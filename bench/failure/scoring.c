#include <stdlib.h>

#include "bench/failure/experiments.h"

void scored_set_add(struct scored_set *scored, float score, bool positive)
{
	if (scored->count == scored->room) {
		scored->room = 2 * scored->room + 1024;
		scored->items = reallocarray(scored->items, scored->room, sizeof(*scored->items));
	}
	if (!scored->items)
		abort();
	scored->items[scored->count++] = (struct peak){score, positive};
}

float scored_set_best_cut(struct scored_set *scored)
{
	struct drive_ranking ranking = {scored->count, scored->items};
	struct outcomes outcomes = {0};
	float cut = INFINITY;
	double best = 0;

	if (scored->count)
		drive_ranking_sort(&ranking);
	outcomes_add(&outcomes, scored, cut);
	for (size_t i = 0; i < ranking.count; i++) {
		const struct peak *peak = &ranking.peaks[i];
		float next = i + 1 < ranking.count ? peak[1].score : -INFINITY;

		outcomes.hits += peak->failed;
		outcomes.misses -= peak->failed;
		outcomes.false_alarms += !peak->failed;
		if (next < peak->score && outcomes_f1(outcomes) > best) {
			best = outcomes_f1(outcomes);
			cut = (peak->score + next) / 2;
		}
	}
	return cut;
}

void outcomes_add(struct outcomes *outcomes, const struct scored_set *scored, float cut)
{
	for (const struct peak *peak = scored->items; peak < scored->items + scored->count;
	     peak++) {
		outcomes->hits += peak->failed && peak->score > cut;
		outcomes->misses += peak->failed && !(peak->score > cut);
		outcomes->false_alarms += !peak->failed && peak->score > cut;
		outcomes->quiet += !peak->failed && !(peak->score > cut);
	}
}

struct outcomes outcomes_sum(struct outcomes a, struct outcomes b)
{
	return (struct outcomes){a.hits + b.hits, a.false_alarms + b.false_alarms,
				 a.misses + b.misses, a.quiet + b.quiet};
}

double outcomes_f1(struct outcomes outcomes)
{
	return 2 * outcomes.hits /
	       fmax(2 * outcomes.hits + outcomes.false_alarms + outcomes.misses, 1);
}

float score_day(const struct method *method, void *learner, const struct series *drive, size_t row)
{
	struct series then = *drive;
	float score;

	then.rows = row + 1;
	method->score(learner, &then, row, &score);
	return score;
}

void claim(json_object *results, const char *text, double ours, double theirs, double noise)
{
	const char *verdict = ours - theirs > noise   ? "holds"
			      : theirs - ours > noise ? "fails"
						      : "not shown";
	json_object *claims = json_object_object_get(results, "claims");

	if (!claims) {
		claims = json_object_new_object();
		json_object_object_add(results, "claims", claims);
	}
	json_put_text(claims, text, verdict);
	printf("  %-10s %s: %.3f against %.3f\n", verdict, text, ours, theirs);
}
