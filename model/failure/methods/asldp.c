/*
 * ASLDP (Zhou, Wang and Feng, 2021): two trees, each on its own view, learn from a fleet's days in
 * order. The days before a failure get pseudo-labels, and healthy days are picked only as far as
 * they are needed for balance.
 */
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "model/failure/methods/feature_selection.h"
#include "model/failure/methods/method.h"
#include "model/failure/methods/summary.h"
#include "model/failure/methods/trees.h"

/* The paper's values. */
#define NEGATIVES_PER_POSITIVE 3 /* lambda */
#define UNSURE_DAYS 15		 /* sw: a day this recent may yet turn out to precede a failure */
#define PSEUDO_LABELS 7		 /* m: how many of those a failure adds */
#define ACTIVE_DAYS 14		 /* aw: how often negatives are picked */

/*
 * The paper gives none for these. With a lower alpha max, a leaf above it gets no more negatives,
 * and so is never put right.
 */
#define ALPHA_MIN 0.05F	   /* alpha min */
#define ALPHA_MAX 0.99F	   /* alpha max */
#define POSITIVE_FROM 0.3F /* beta */

#define VIEWS 2
#define MAX_EXAMPLES 20000 /* in a view; the oldest go */
#define MAX_FAILURES 20000

struct asldp {
	size_t count, columns[FEATURE_SELECTION_MAX];
	struct view {
		struct trees tree;
		struct examples examples;
	} views[VIEWS];

	/* An identifier for each failure learned, so that days given twice are learned once. */
	struct examples failures;
};

static const char *const view_names[VIEWS] = {"levels", "changes"};

struct day {
	float features[SUMMARY_FEATURES * FEATURE_SELECTION_MAX];
	double worth;
};

/* A healthy day that a view is in doubt about. */
struct uncertain_day {
	float chance;
	uint32_t tie_break; /* settles ties */
	const struct series *drive;
	size_t row;
};

struct stream {
	struct asldp *asldp;
	const struct cohort *cohort;
	struct random random;
	size_t *pooled; /* for each drive, the rows that active learning has been offered */
	struct uncertain_day *uncertain_days;
};

static void set_widths(struct asldp *asldp)
{
	asldp->views[0].examples.width = asldp->count;
	asldp->views[1].examples.width = (SUMMARY_FEATURES - 1) * asldp->count;
	asldp->failures.width = 1;
}

static void read_day(const struct asldp *asldp, const struct series *drive, size_t row,
		     struct day *day)
{
	summary_fill(drive, row, asldp->columns, asldp->count, day->features);
}

static const float *seen_from(const struct asldp *asldp, size_t view, const struct day *day)
{
	return day->features + view * asldp->count;
}

static float chance_from(const struct asldp *asldp, size_t view, const struct day *day)
{
	return trees_predict(&asldp->views[view].tree, seen_from(asldp, view, day));
}

static int add_example(struct asldp *asldp, size_t view, const struct day *day, bool label)
{
	return examples_add(&asldp->views[view].examples, seen_from(asldp, view, day), label);
}

static void keep_newest(struct examples *examples, size_t limit)
{
	if (examples->count <= limit)
		return;
	memmove(examples->rows, examples_row(examples, examples->count - limit),
		limit * (examples->width + 1) * sizeof(float));
	examples->count = limit;
}

static int regrow(struct asldp *asldp)
{
	struct tree_options tree_options = {.trees = 1, .depth = 6, .min_weight = 20, .damping = 5};

	keep_newest(&asldp->failures, MAX_FAILURES);
	for (struct view *view = asldp->views; view < asldp->views + VIEWS; view++) {
		keep_newest(&view->examples, MAX_EXAMPLES);
		if (trees_vote(&view->tree, &view->examples, tree_options, NULL) < 0)
			return -1;
	}
	return 0;
}

static int by_uncertainty(const void *first, const void *second)
{
	const struct uncertain_day *a = first, *b = second;

	return a->chance != b->chance
		       ? (a->chance < b->chance) - (a->chance > b->chance)
		       : (a->tie_break > b->tie_break) - (a->tie_break < b->tie_break);
}

static size_t rows_until(const struct series *drive, size_t row, int32_t day)
{
	while (row < drive->rows && drive->dates[row].day <= day)
		row++;
	return row;
}

/* A drive's days leave the unsure window only as later ones arrive, and a failure empties it. */
static size_t rows_known_healthy(const struct stream *stream, size_t index, int32_t today)
{
	const struct series *drive = &stream->cohort->drives[index];
	int32_t last = drive->dates[drive->rows - 1].day;

	return rows_until(drive, stream->pooled[index],
			  (last < today ? last : today) - UNSURE_DAYS - 1);
}

/* Algorithm 1. */
static int pick_negatives(struct stream *stream, size_t view, int32_t today)
{
	struct asldp *asldp = stream->asldp;
	const struct examples *examples = &asldp->views[view].examples;
	size_t wanted = (NEGATIVES_PER_POSITIVE + 1) * examples_positive(examples), count = 0;
	bool can_doubt = examples_positive(examples) < examples->count;
	struct day day;

	for (size_t i = 0; examples->count < wanted && i < stream->cohort->count; i++) {
		const struct series *drive = &stream->cohort->drives[i];

		for (size_t row = stream->pooled[i], end = rows_known_healthy(stream, i, today);
		     row < end; row++) {
			read_day(asldp, drive, row, &day);
			float chance = can_doubt ? chance_from(asldp, view, &day) : ALPHA_MAX;
			if (drive->dates[row].reported && chance >= ALPHA_MIN &&
			    chance <= ALPHA_MAX)
				stream->uncertain_days[count++] = (struct uncertain_day){
					chance, (uint32_t)random_next(&stream->random), drive, row};
		}
	}
	qsort(stream->uncertain_days, count, sizeof(*stream->uncertain_days), by_uncertainty);
	for (size_t i = 0; i < count && examples->count < wanted; i++) {
		read_day(asldp, stream->uncertain_days[i].drive, stream->uncertain_days[i].row,
			 &day);
		if (add_example(asldp, view, &day, false) < 0)
			return -1;
	}
	return 0;
}

static int learn_actively(struct stream *stream, int32_t today)
{
	for (size_t view = 0; view < VIEWS; view++)
		if (pick_negatives(stream, view, today) < 0)
			return -1;
	for (size_t i = 0; i < stream->cohort->count; i++)
		stream->pooled[i] = rows_known_healthy(stream, i, today);
	return regrow(stream->asldp);
}

static double entropy(double chance)
{
	return chance > 0 && chance < 1 ? -chance * log2(chance) - (1 - chance) * log2(1 - chance)
					: 0;
}

static double density(const struct asldp *asldp, size_t view, const struct day *day,
		      const struct day *pool, size_t count)
{
	const float *own = seen_from(asldp, view, day);
	double total = 0;

	for (size_t i = 0; i < count; i++) {
		const float *other = seen_from(asldp, view, &pool[i]);
		double sum = 0;

		for (size_t f = 0; f < asldp->views[view].examples.width; f++)
			sum += isnan(own[f] - other[f]) ? 0
							: (own[f] - other[f]) * (own[f] - other[f]);
		total += sqrt(sum);
	}
	return exp(-total / (double)count);
}

/* Algorithm 2: a view takes the typical days that it is unsure of and the other view is not. */
static int pick_pseudo_labels(struct asldp *asldp, size_t view, struct day *pool, size_t count)
{
	for (struct day *day = pool; day < pool + count; day++)
		day->worth = entropy(chance_from(asldp, view, day)) *
			     density(asldp, view, day, pool, count) *
			     (1 - entropy(chance_from(asldp, 1 - view, day)));
	for (size_t picked = 0; picked < PSEUDO_LABELS && picked < count; picked++) {
		struct day *best = pool;

		for (struct day *day = pool; day < pool + count; day++)
			best = day->worth >= best->worth ? day : best;
		best->worth = -1;
		if (add_example(asldp, view, best,
				chance_from(asldp, view, best) >= POSITIVE_FROM) < 0)
			return -1;
	}
	return 0;
}

static int learn_failure(struct asldp *asldp, const struct series *drive)
{
	float mark = (float)((drive->key + (uint64_t)drive->failed_on) & 0xffffff);
	struct day pool[UNSURE_DAYS], last;
	size_t count = 0, known = 0;

	read_day(asldp, drive, drive->rows - 1, &last);
	for (size_t i = 0; i < asldp->count; i++)
		known += isnan(last.features[i]) ? 0 : 1;
	if (2 * known < asldp->count)
		return 0;
	for (size_t i = 0; i < asldp->failures.count; i++)
		if (*examples_row(&asldp->failures, i) == mark)
			return 0;
	for (size_t row = rows_until(drive, 0, drive->failed_on - UNSURE_DAYS - 1);
	     row + 1 < drive->rows; row++)
		if (drive->dates[row].reported)
			read_day(asldp, drive, row, &pool[count++]);
	for (size_t view = 0; view < VIEWS; view++)
		if (pick_pseudo_labels(asldp, view, pool, count) < 0 ||
		    add_example(asldp, view, &last, true) < 0)
			return -1;
	return examples_add(&asldp->failures, &mark, true);
}

/* The next day after `today` on which a drive fails, or INT32_MAX. */
static int32_t next_failure(const struct cohort *cohort, int32_t today)
{
	int32_t next = INT32_MAX;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		if (drive->failed && drive->failed_on > today && drive->failed_on < next)
			next = drive->failed_on;
	return next;
}

/* A stray date must not make centuries of empty days. */
static int32_t empty_days_after(const struct stream *stream, int32_t today)
{
	int32_t next = INT32_MAX;

	for (size_t i = 0; i < stream->cohort->count; i++) {
		const struct series *drive = &stream->cohort->drives[i];
		size_t row = rows_until(drive, stream->pooled[i], today);

		if (row < drive->rows && drive->dates[row].day < next)
			next = drive->dates[row].day;
	}
	return next == INT32_MAX ? 0 : next - today - 1;
}

/* Algorithm 3, with the trees grown again after each day on which their examples changed. */
static int follow(struct stream *stream)
{
	const struct cohort *cohort = stream->cohort;
	int32_t first_day, last_day;

	cohort_span(cohort, &first_day, &last_day);
	int32_t failure_day = next_failure(cohort, first_day - 1);
	for (int32_t today = first_day; today <= last_day; today++) {
		for (size_t i = 0; today == failure_day && i < cohort->count; i++)
			if (cohort->drives[i].failed && cohort->drives[i].failed_on == today &&
			    learn_failure(stream->asldp, &cohort->drives[i]) < 0)
				return -1;
		if (today == failure_day) {
			if (regrow(stream->asldp) < 0)
				return -1;
			failure_day = next_failure(cohort, today);
		}
		if ((today - first_day) % ACTIVE_DAYS < ACTIVE_DAYS - 1 && today < last_day)
			continue;
		if (learn_actively(stream, today) < 0)
			return -1;
		today += empty_days_after(stream, today) / ACTIVE_DAYS * ACTIVE_DAYS;
	}
	return 0;
}

static int asldp_train(void *learner, const struct cohort *cohort,
		       const struct method_options *options, struct error *err)
{
	struct asldp *asldp = learner;
	struct feature_selection selection;

	if (asldp->count && !asldp->failures.count)
		return fail(
			err,
			"it has not kept its examples; start from a model made with --method asldp");
	if (!asldp->count) {
		if (feature_selection_run(&selection, cohort, err) < 0)
			return -1;
		asldp->count = selection.count;
		memcpy(asldp->columns, selection.columns, sizeof(selection.columns));
		set_widths(asldp);
	}
	struct stream stream = {asldp,
				cohort,
				{options->seed},
				calloc(cohort->count + 1, sizeof(size_t)),
				calloc(cohort->count * (ACTIVE_DAYS + UNSURE_DAYS + 1) + 1,
				       sizeof(struct uncertain_day))};
	int result = stream.pooled && stream.uncertain_days ? follow(&stream) : -1;
	free(stream.pooled);
	free(stream.uncertain_days);
	return result < 0 ? fail_no_memory(err) : 0;
}

static void asldp_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	const struct asldp *asldp = learner;
	struct day day;

	for (size_t row = first; row < drive->rows; row++) {
		read_day(asldp, drive, row, &day);
		*scores++ = trees_log_odds(
			(chance_from(asldp, 0, &day) + chance_from(asldp, 1, &day)) / 2);
	}
}

static void asldp_put(const void *learner, struct safetensors *file)
{
	const struct asldp *asldp = learner;

	method_put_columns(file, asldp->columns, asldp->count);
	for (size_t view = 0; view < VIEWS; view++) {
		trees_put(&asldp->views[view].tree, view_names[view], file);
		examples_put(&asldp->views[view].examples, view_names[view], file);
	}
	examples_put(&asldp->failures, "failures", file);
}

static int asldp_get(void *learner, const struct safetensors *file, size_t width, struct error *err)
{
	struct asldp *asldp = learner;

	if (method_get_columns(file, width, FEATURE_SELECTION_MAX, asldp->columns, &asldp->count,
			       err) < 0)
		return -1;
	set_widths(asldp);
	for (size_t i = 0; i < VIEWS; i++) {
		struct view *view = &asldp->views[i];

		if (trees_get(&view->tree, view_names[i], file, view->examples.width, err) < 0 ||
		    examples_get(&view->examples, view_names[i], file, MAX_EXAMPLES, err) < 0)
			return -1;
	}
	return examples_get(&asldp->failures, "failures", file, MAX_FAILURES, err);
}

size_t asldp_failures(const void *learner)
{
	return ((const struct asldp *)learner)->failures.count;
}

static void asldp_forget(void *learner)
{
	struct asldp *asldp = learner;

	asldp->failures.count = asldp->views[0].examples.count = asldp->views[1].examples.count = 0;
}

static void asldp_release(void *learner)
{
	struct asldp *asldp = learner;

	for (size_t view = 0; view < VIEWS; view++) {
		free(asldp->views[view].tree.nodes);
		free(asldp->views[view].examples.rows);
	}
	free(asldp->failures.rows);
}

const struct method method_asldp = {
	.name = "asldp",
	.size = sizeof(struct asldp),
	.train = asldp_train,
	.score = asldp_score,
	.put = asldp_put,
	.get = asldp_get,
	.forget = asldp_forget,
	.release = asldp_release,
};
