/* A baseline as a safetensors file. docs/formats.md has the tensors. */
#ifndef MODEL_SLOWNESS_BASELINE_FILE_H
#define MODEL_SLOWNESS_BASELINE_FILE_H

#include "model/slowness/lasting.h"

struct baseline_file {
	struct baseline usual;
	struct sickness sickness;
	bool event_open;   /* it is sick, and has been announced as such */
	uint64_t since_s;  /* of that announcement, since 1970; 0 if not known */
	bool unresponsive; /* so its last event on that matter says */
	bool accepted;	   /* the operator has accepted its speed, whatever that of its peers */
	unsigned version;
};

/* Always in the newest version. */
int baseline_save(const struct baseline_file *stored, const char *path, struct error *err);

/* Gives the values as they were stored. What an old version lacks is zero. */
int baseline_load(struct baseline_file *stored, const char *path, struct error *err);

/* Makes what an old version stored mean what it does now. */
void baseline_migrate(struct baseline_file *stored);

#endif
