/* Reads whatever holds SMART readings, telling the kinds of file apart by name. */
#ifndef MODEL_FAILURE_INPUT_SOURCES_H
#define MODEL_FAILURE_INPUT_SOURCES_H

#include "model/failure/reading.h"

/* Called for a smartctl report or a smartd log that is skipped, with what it lacks. */
typedef void source_skipped_fn(const char *path, const char *lacks);

/* `paths` ends in NULL. A folder stands for the CSV, JSON and zip files beneath it. */
int sources_read(char *const *paths, reading_fn *on_reading, source_skipped_fn *on_skipped,
		 void *context, struct error *err);

#endif
