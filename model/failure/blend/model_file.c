/* A failure model as a safetensors file. docs/formats.md describes it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/failure/blend/model.h"

#define FORMAT "blkcast-failure"
#define FORMAT_VERSION 1

#define BUILT_IN(name)                                                                           \
	__asm__(".pushsection .rodata\n" #name "_start: .incbin \"model/failure/built_in/" #name \
		".safetensors\"\n" #name "_end: .popsection");                                   \
	extern const char name##_start[], name##_end[]

BUILT_IN(hdd);
BUILT_IN(siadfp);
BUILT_IN(asldp);
BUILT_IN(earlybird);

static void enter(struct safetensors *file, const struct method *method, size_t fold)
{
	char scope[NN_MAX_NAME];

	snprintf(scope, sizeof(scope), fold < COHORT_FOLDS ? "%s.%zu." : "%s.", method->name, fold);
	safetensors_scope(file, scope);
}

static void put_calibration(struct safetensors *file, struct calibration calibration)
{
	safetensors_put(file, "calibration", (float[]){calibration.slope, calibration.offset}, 1,
			2);
}

int failure_model_save(const struct failure_model *model, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);
	char names[sizeof(model->columns.names)] = "", *end = names;

	for (size_t c = 0; c < model->columns.count; c++)
		end = stpcpy(stpcpy(end, c ? " " : ""), model->columns.names[c]);
	safetensors_set(file, "methods", "%s", failure_model_name(model, ~0U).text);
	safetensors_set(file, "kind", "%s", drive_kind_name(model->kind));
	safetensors_set(file, "family", "%s", model->family);
	safetensors_set(file, "failed", "%" PRIu64, model->failed);
	safetensors_set(file, "healthy", "%" PRIu64, model->healthy);
	safetensors_set(file, "columns", "%s", names);
	method_put_columns(file, model->key_columns, model->key_column_count);
	safetensors_set(file, "needs", "%" PRIu64, model->needs);
	put_calibration(file, model->calibration);
	safetensors_put(file, "alarm", &model->alarm_odds, 1, 1);
	for (const struct failure_part *part = model->parts;
	     part < model->parts + model->part_count; part++) {
		enter(file, part->method, COHORT_FOLDS);
		put_calibration(file, part->calibration);
		for (size_t fold = 0; fold < COHORT_FOLDS; fold++) {
			enter(file, part->method, fold);
			part->method->put(part->learners[fold], file);
		}
	}
	safetensors_scope(file, "");
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

static int get_calibration(const struct safetensors *file, struct calibration *calibration,
			   struct error *err)
{
	float pair[2] = {0};
	int result = safetensors_get(file, "calibration", pair, 1, 2, err);

	*calibration = (struct calibration){pair[0], pair[1]};
	return result;
}

static int get_columns(const struct safetensors *file, struct columns *columns, struct error *err)
{
	const char *names = safetensors_setting(file, "columns", err);

	if (!names)
		return -1;
	do {
		size_t length = strcspn(names, " ");

		if (!length || length >= READING_NAME_BYTES || columns->count == SERIES_MAX_COLUMNS)
			return fail(err, "columns is not a list of 1 to %d names",
				    SERIES_MAX_COLUMNS);
		memcpy(columns->names[columns->count++], names, length);
		names += length;
	} while (*names++);
	return 0;
}

/* A file from release 0.1.0 does not say, and needs half. */
static int get_needs(const struct safetensors *file, struct failure_model *model, struct error *err)
{
	model->needs = (model->key_column_count + 1) / 2;
	return safetensors_setting(file, "needs", err)
		       ? safetensors_count(file, "needs", 1, model->key_column_count, &model->needs,
					   err)
		       : 0;
}

static int get_part(struct safetensors *file, struct failure_model *model, const char *name,
		    struct error *err)
{
	const struct method *method = method_named(name);

	if (!method || model->part_count == METHOD_COUNT)
		return fail(err,
			    "it uses the method \"%.40s\", which this blkcast lacks; upgrade it",
			    name);
	struct failure_part *part = &model->parts[model->part_count++];
	part->method = method;
	enter(file, method, COHORT_FOLDS);
	if (get_calibration(file, &part->calibration, err) < 0)
		return -1;
	for (size_t fold = 0; fold < COHORT_FOLDS; fold++) {
		enter(file, method, fold);
		part->learners[fold] = calloc(1, method->size);
		if (!part->learners[fold])
			return fail_no_memory(err);
		if (method->get(part->learners[fold], file, model->columns.count, err) < 0)
			return fail_at(err, "%s, fold %zu", name, fold);
	}
	safetensors_scope(file, "");
	return 0;
}

static int get_model(struct safetensors *file, struct failure_model *model, struct error *err)
{
	if (safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0)
		return -1;
	const char *kind = safetensors_setting(file, "kind", err),
		   *family = safetensors_setting(file, "family", err);
	const char *methods_used = safetensors_setting(file, "methods", err);
	if (!kind || !family || !methods_used || get_columns(file, &model->columns, err) < 0 ||
	    safetensors_count(file, "failed", 0, UINT32_MAX, &model->failed, err) < 0 ||
	    safetensors_count(file, "healthy", 0, UINT32_MAX, &model->healthy, err) < 0 ||
	    method_get_columns(file, model->columns.count, SERIES_MAX_COLUMNS, model->key_columns,
			       &model->key_column_count, err) < 0 ||
	    get_needs(file, model, err) < 0 ||
	    get_calibration(file, &model->calibration, err) < 0 ||
	    safetensors_get(file, "alarm", &model->alarm_odds, 1, 1, err) < 0)
		return -1;
	reading_set_text(model->family, family);
	model->kind = drive_kind_named(kind);
	if (model->kind == DRIVE_UNKNOWN)
		return fail(err, "kind is \"%.40s\", expected hdd, ssd or nvme", kind);

	struct failure_name names;
	snprintf(names.text, sizeof(names.text), "%s", methods_used);
	for (char *rest = names.text; rest;)
		if (get_part(file, model, strsep(&rest, "+"), err) < 0)
			return -1;
	return safetensors_verify(file, err);
}

static struct failure_model *model_in(struct safetensors *file, const char *place,
				      struct error *err)
{
	struct failure_model *model = calloc(1, sizeof(*model));

	if (!file || (model ? get_model(file, model, err) : fail_no_memory(err)) < 0) {
		error_prefix(err, "%s", place);
		failure_model_free(model);
		model = NULL;
	}
	safetensors_free(file);
	return model;
}

struct failure_model *failure_model_load(const char *path, struct error *err)
{
	return model_in(safetensors_load(path, err), path, err);
}

static struct failure_model *built_in(const char *start, const char *end, struct error *err)
{
	return model_in(safetensors_in_memory(start, (uintptr_t)end - (uintptr_t)start, err),
			"the built-in model", err);
}

struct failure_model *failure_model_default(struct error *err)
{
	return built_in(hdd_start, hdd_end, err);
}

struct failure_model *failure_model_of_paper(size_t paper, struct error *err)
{
	static const char *const files[METHOD_PAPERS][2] = {
		{siadfp_start, siadfp_end},
		{asldp_start, asldp_end},
		{earlybird_start, earlybird_end},
	};

	return built_in(files[paper][0], files[paper][1], err);
}
