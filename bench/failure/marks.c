#include <stdlib.h>

#include "bench/failure/experiments.h"

void marks_add(struct marks *marks, float score, bool positive)
{
	if (marks->count == marks->room) {
		marks->room = 2 * marks->room + 1024;
		marks->items = reallocarray(marks->items, marks->room, sizeof(*marks->items));
	}
	if (!marks->items)
		abort();
	marks->items[marks->count++] = (struct peak){score, positive};
}

float marks_best_cut(struct marks *marks)
{
	struct drive_ranking ranking = {marks->count, marks->items};
	struct calls calls = {0};
	float cut = INFINITY;
	double best = 0;

	if (marks->count)
		ranking_sort(&ranking);
	calls_add(&calls, marks, cut);
	for (size_t i = 0; i < ranking.count; i++) {
		const struct peak *peak = &ranking.peaks[i];
		float next = i + 1 < ranking.count ? peak[1].score : -INFINITY;

		calls.hits += peak->failed;
		calls.misses -= peak->failed;
		calls.false_alarms += !peak->failed;
		if (next < peak->score && calls_f1(calls) > best) {
			best = calls_f1(calls);
			cut = (peak->score + next) / 2;
		}
	}
	return cut;
}

void calls_add(struct calls *calls, const struct marks *marks, float cut)
{
	for (const struct peak *peak = marks->items; peak < marks->items + marks->count; peak++) {
		calls->hits += peak->failed && peak->score > cut;
		calls->misses += peak->failed && !(peak->score > cut);
		calls->false_alarms += !peak->failed && peak->score > cut;
		calls->quiet += !peak->failed && !(peak->score > cut);
	}
}

struct calls calls_sum(struct calls a, struct calls b)
{
	return (struct calls){a.hits + b.hits, a.false_alarms + b.false_alarms, a.misses + b.misses,
			      a.quiet + b.quiet};
}

double calls_f1(struct calls calls)
{
	return 2 * calls.hits / fmax(2 * calls.hits + calls.false_alarms + calls.misses, 1);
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
