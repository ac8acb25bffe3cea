/* A baseline as a safetensors file. docs/formats.md has the tensors. */
#ifndef MODEL_SLOWNESS_BASELINE_FILE_H
#define MODEL_SLOWNESS_BASELINE_FILE_H

#include "model/slowness/baseline.h"

struct baseline_file {
	struct baseline usual;
	bool event_open; /* so that an event can be ended after a crash */
	unsigned version;
};

/* Always in the newest version. */
int baseline_save(const struct baseline *usual, bool event_open, const char *path,
		  struct error *err);

/* Gives the values as they were stored. What an old version lacks is zero. */
int baseline_load(struct baseline_file *stored, const char *path, struct error *err);

/* Makes what an old version stored mean what it does now. */
void baseline_migrate(struct baseline_file *stored);

#endif
