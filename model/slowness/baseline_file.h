/* A disk's cost model and its sickness, as a safetensors file. docs/formats.md has the tensors. */
#ifndef MODEL_SLOWNESS_BASELINE_FILE_H
#define MODEL_SLOWNESS_BASELINE_FILE_H

#include "base/error.h"
#include "model/slowness/lasting.h"

struct baseline_file {
	struct cost cost;
	struct usual_flow usual;
	struct sickness sickness[LASTING_CHECKS];
	bool event_open;   /* it is sick, and has been announced as such */
	uint64_t since_s;  /* of that announcement, since 1970; 0 if not known */
	bool unresponsive; /* so its last event on that matter says */
	bool accepted;	   /* the operator has accepted its speed, whatever that of its peers */
};

/* Always in the newest version. */
int baseline_save(const struct baseline_file *stored, const char *path, struct error *err);

/* Of any version. */
int baseline_load(struct baseline_file *stored, const char *path, struct error *err);

#endif
