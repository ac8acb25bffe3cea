#include "model/failure/methods/method.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "model/failure/media.h"

const struct method *const methods[METHOD_COUNT] = {
	&method_rule,  &method_growth,	  &method_boosted, &method_siadfp,
	&method_asldp, &method_earlybird, &method_forest,
};

const struct method *const method_papers[METHOD_PAPERS] = {&method_siadfp, &method_asldp,
							   &method_earlybird};

const struct method *method_named(const char *name)
{
	for (size_t i = 0; i < METHOD_COUNT; i++)
		if (strcmp(methods[i]->name, name) == 0)
			return methods[i];
	return NULL;
}

void *method_learn(const struct method *method, const struct cohort *cohort,
		   const struct method_options *options, struct error *err)
{
	void *learner = calloc(1, method->size);

	if ((learner ? method->train(learner, cohort, options, err) : fail_no_memory(err)) == 0)
		return learner;
	method_free(method, learner);
	return NULL;
}

void method_free(const struct method *method, void *learner)
{
	if (learner && method->release)
		method->release(learner);
	free(learner);
}

void method_put_columns(struct safetensors *file, const size_t *columns, size_t count)
{
	char text[3 * SERIES_MAX_COLUMNS + 1] = "";

	for (size_t i = 0, length = 0; i < count; i++)
		length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%zu",
					   i ? " " : "", columns[i]);
	safetensors_set(file, "uses", "%s", text);
}

int method_get_columns(const struct safetensors *file, size_t width, size_t max, size_t *columns,
		       size_t *count, struct error *err)
{
	const char *setting = safetensors_setting(file, "uses", err);
	char text[3 * SERIES_MAX_COLUMNS + 1], *rest = text;
	uint64_t column;

	if (!setting)
		return -1;
	snprintf(text, sizeof(text), "%s", setting);
	for (*count = 0; rest; columns[(*count)++] = column)
		if (*count == max || !parse_count(strsep(&rest, " "), width - 1, &column))
			return fail(err,
				    "\"%.40s\" is not a list of up to %zu of the model's columns",
				    setting, max);
	return 0;
}

size_t method_media_columns(const struct columns *all, enum drive_kind kind, size_t *columns)
{
	size_t count = 0;

	for (size_t c = 0; c < all->count; c++)
		if (media_counter_named(all->names[c], kind))
			columns[count++] = c;
	return count;
}

int method_get_media_columns(const struct safetensors *file, size_t width, size_t *columns,
			     size_t *count, struct error *err)
{
	const char *uses = safetensors_setting(file, "uses", err);

	*count = 0;
	return uses && !*uses
		       ? 0
		       : method_get_columns(file, width, SERIES_MAX_COLUMNS, columns, count, err);
}
