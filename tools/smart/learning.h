/* What `smart train`, `predict` and `eval` share with each other and with the benchmark. */
#ifndef TOOLS_SMART_LEARNING_H
#define TOOLS_SMART_LEARNING_H

#include "base/json.h"
#include "model/failure/train/comparison.h"
#include "tools/options.h"

/* A source_skipped_fn. */
void smart_note_skipped(const char *path, const char *lacks);

/* Reads DATA, showing progress. */
struct sorter *smart_sort(char *const *paths, struct error *err);

/* With `kind` unknown, the commonest. With `columns` NULL, those that vary. */
int smart_load_cohort(struct cohort *cohort, char *const *paths, enum drive_kind kind,
		      const struct columns *columns, struct error *err);

/* The options that say how to learn, as they were given. */
struct learning_options {
	const char *method, *kind, *backbone, *loss;
	struct text_list without;
	uint64_t ahead, seed;
	bool by_drive;
};

/* clang-format off */
#define LEARNING_OPTION_ROWS(given) \
	{"method", "NAME", "auto (the default), growth, siadfp, asldp, earlybird, boosted,\nforest or rule", OPTION_TEXT, &(given).method}, \
	{"kind", "KIND", "the drives to learn from: hdd, ssd or nvme (default: the commonest)", OPTION_TEXT, &(given).kind}, \
	{"by-drive", NULL, "cross-validate by drive, even with enough families to leave\nout whole ones", OPTION_FLAG, &(given).by_drive}, \
	{"backbone", "NET", "for earlybird: lstm (the default), gru, rnn or transformer", OPTION_TEXT, &(given).backbone}, \
	{"loss", "LOSS", "for earlybird: adaptive (the default), focal or plain", OPTION_TEXT, &(given).loss}, \
	{"ahead", "DAYS", "Early Bird learns from 1 to this many days ahead (default 5)", OPTION_COUNT, &(given).ahead, 1, FAILURE_HORIZON}, \
	{"without", "PART", "switch off a part of SiaDFP, such as change-points; may be repeated", OPTION_LIST, &(given).without}, \
	{"seed", "N", "for the first weights and the draws of examples (default 1)", OPTION_COUNT, &(given).seed}
/* clang-format on */

struct learning {
	const struct method *method; /* NULL for auto */
	enum drive_kind kind;
	struct method_options options;
	bool by_drive;
};

/* Returns OPTIONS_PARSED, or EXIT_USAGE after a complaint. */
int learning_resolve(const struct usage_text *usage, const struct learning_options *given,
		     struct learning *learning);

/* Keeps each family in one fold, if the data and the options allow it, and says so. */
int learning_make_folds(struct cohort *cohort, const struct learning *learning, struct error *err);

/* Runs one method, or with NULL all that auto chooses among, saying which. */
int learning_try(struct cross_validation *validation, const struct method *method,
		 const struct method_options *options, struct error *err);

void comparison_print(const struct method_comparison *comparison, FILE *to);
json_object *comparison_json(const struct method_comparison *comparison);

#endif
