#include "tools/smart/learning.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "model/failure/input/sources.h"
#include "model/failure/train/families.h"
#include "tools/progress.h"

void smart_note_skipped(const char *path, const char *lacks)
{
	log_line("%s: skipped, as it has no %s", path, lacks);
}

struct sorting {
	struct sorter *sorter;
	struct progress progress;
	uint64_t seen;
};

static int take_reading(void *context, const struct reading *reading, struct error *err)
{
	struct sorting *sorting = context;

	progress_show(&sorting->progress, "reading: %" PRIu64 " rows", ++sorting->seen);
	return sorter_add(sorting->sorter, reading, err);
}

struct sorter *smart_sort(char *const *paths, struct error *err)
{
	struct sorting sorting = {sorter_new(err), progress_begin()};
	int result = sorting.sorter
			     ? sources_read(paths, take_reading, smart_note_skipped, &sorting, err)
			     : -1;

	progress_end(&sorting.progress);
	if (result == 0)
		return sorting.sorter;
	sorter_free(sorting.sorter);
	return NULL;
}

int smart_load_cohort(struct cohort *cohort, char *const *paths, enum drive_kind kind,
		      const struct columns *columns, struct error *err)
{
	struct sorter *sorter = smart_sort(paths, err);

	*cohort = (struct cohort){0};
	int result = sorter ? cohort_load(cohort, sorter,
					  kind ? kind : sorter_commonest_kind(sorter), columns, err)
			    : -1;
	sorter_free(sorter);
	if (result < 0)
		return -1;
	log_line("%zu drives of the kind %s, of which %zu failed", cohort->count,
		 drive_kind_name(cohort->kind), cohort->failed);
	if (cohort->left_out)
		log_line("%zu drives of other kinds are left out", cohort->left_out);
	return 0;
}

/* Returns its index, or `count` after a complaint. Not given, it is the first. */
static size_t choice_of(const struct usage_text *usage, const char *option, const char *given,
			const char *const *names, size_t count)
{
	char all[400], *end = all;

	for (size_t i = 0; i < count; i++) {
		if (!given || strcmp(given, names[i]) == 0)
			return i;
		end = stpcpy(stpcpy(end, i ? ", " : ""), names[i]);
	}
	options_complain(usage, "--%s is \"%s\", expected one of %s", option, given, all);
	return count;
}

int learning_resolve(const struct usage_text *usage, const struct learning_options *given,
		     struct learning *learning)
{
	const char *method_names[METHOD_COUNT + 1] = {"auto"};
	struct method_options *options = &learning->options;

	for (size_t i = 0; i < METHOD_COUNT; i++)
		method_names[i + 1] = methods[i]->name;
	size_t method =
		choice_of(usage, "method", given->method, method_names, COUNT_OF(method_names));
	*learning = (struct learning){method_named(given->method ? given->method : ""),
				      drive_kind_named(given->kind ? given->kind : ""),
				      METHOD_DEFAULTS, given->by_drive};
	options->seed = given->seed;
	options->last_ahead = given->ahead ? given->ahead : options->last_ahead;
	options->backbone = (enum early_backbone)choice_of(usage, "backbone", given->backbone,
							   early_backbone_names, EARLY_BACKBONES);
	options->loss = (enum early_loss)choice_of(usage, "loss", given->loss, early_loss_names,
						   EARLY_LOSSES);
	for (char *const *part = given->without.items; *part; part++)
		options->siadfp_without |=
			1U << choice_of(usage, "without", *part, siadfp_part_names, SIADFP_PARTS);
	if (method > METHOD_COUNT || options->backbone == EARLY_BACKBONES ||
	    options->loss == EARLY_LOSSES || options->siadfp_without >> SIADFP_PARTS)
		return EXIT_USAGE;
	if (given->kind && !learning->kind)
		return options_complain(usage, "--kind is \"%s\", expected hdd, ssd or nvme",
					given->kind);
	if (learning->method && learning->method != &method_earlybird &&
	    (given->backbone || given->loss || given->ahead))
		return options_complain(usage, "--backbone, --loss and --ahead are for earlybird");
	if (learning->method && learning->method != &method_siadfp && given->without.count)
		return options_complain(usage, "--without is for siadfp");
	return OPTIONS_PARSED;
}

int learning_make_folds(struct cohort *cohort, const struct learning *learning, struct error *err)
{
	/* To be trained further, ASLDP needs each drive in the same fold in every data set. */
	if (learning->by_drive || learning->method == &method_asldp)
		return 0;
	ptrdiff_t families = families_make_folds(cohort);
	if (families > 0)
		log_line("the folds leave out whole families, of which there are %td", families);
	return families < 0 ? fail_no_memory(err) : 0;
}

int learning_try(struct cross_validation *validation, const struct method *method,
		 const struct method_options *options, struct error *err)
{
	const struct cohort *cohort = validation->cohort;
	size_t counters[SERIES_MAX_COLUMNS];

	if (method && method->by_media_counters &&
	    !method_media_columns(&cohort->columns, cohort->kind, counters))
		return fail(
			err,
			"%s needs a media error counter that varies, such as smart_5_raw or media_errors",
			method == &method_rule ? "the rule" : "the growth method");
	for (size_t i = 0; i < METHOD_COUNT; i++) {
		if (method ? methods[i] != method : methods[i] == &method_forest)
			continue;
		log_line("training %s, on %d folds", methods[i]->name, COHORT_FOLDS);
		if (cross_validation_run(validation, methods[i], options, err) < 0)
			return -1;
	}
	return 0;
}
