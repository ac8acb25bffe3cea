#include "model/slowness/baseline_file.h"

#include <math.h>
#include <string.h>

#include "model/nn/safetensors.h"

#define FORMAT "blkcast-baseline"
#define FORMAT_VERSION 2

/*
 * Version 1 kept only each cell's typical latency. The mean is guessed high, and the cell is given
 * so little weight that the disk's own I/O soon mends that.
 */
#define GUESSED_LOG_SKEW 1.5F
#define MIGRATED_WEIGHT 300.0F

#define EXTRA_CELLS (BASELINE_ALL_CELLS - BASELINE_CELLS)
#define TENSORS 16

struct tensor {
	const char *name;
	float *values;
	size_t rows, cols;
	unsigned since_version;
};

struct tensors {
	struct tensor each[TENSORS];
};

static struct tensors tensors_of(struct baseline *usual, float *event_open)
{
	const size_t classes = (size_t)THRESHOLD_CLASSES;

	return (struct tensors){{
		{"weight", usual->weight, classes, BASELINE_DEPTHS, 1},
		{"log_latency", usual->log_latency, classes, BASELINE_DEPTHS, 1},
		{"log_work", usual->log_work, classes, BASELINE_DEPTHS, 1},
		{"event_open", event_open, 1, 1, 1},
		{"seconds", &usual->load.seconds, 1, 1, 1},
		{"flow", usual->load.flow, 1, FLOWS, 1},
		{"log_mean", usual->log_mean, classes, BASELINE_DEPTHS, 2},
		{"log_ceiling", usual->log_ceiling, classes, BASELINE_DEPTHS, 2},
		{"extra_weight", usual->weight + BASELINE_CELLS, 1, EXTRA_CELLS, 2},
		{"extra_log_latency", usual->log_latency + BASELINE_CELLS, 1, EXTRA_CELLS, 2},
		{"extra_log_work", usual->log_work + BASELINE_CELLS, 1, EXTRA_CELLS, 2},
		{"extra_log_mean", usual->log_mean + BASELINE_CELLS, 1, EXTRA_CELLS, 2},
		{"extra_log_ceiling", usual->log_ceiling + BASELINE_CELLS, 1, EXTRA_CELLS, 2},
		{"log_ordinary", usual->load.log_ordinary, 1, RATES, 2},
		{"ordinary_seconds", &usual->load.ordinary_seconds, 1, 1, 2},
		{"unwell", usual->unwell, 1, IO_FLUSH + 1, 2},
	}};
}

int baseline_save(const struct baseline *usual, bool event_open, const char *path,
		  struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);
	struct baseline copy = *usual;
	float open = event_open;
	struct tensors tensors = tensors_of(&copy, &open);

	for (const struct tensor *t = tensors.each; t < tensors.each + TENSORS; t++)
		safetensors_put(file, t->name, t->values, t->rows, t->cols);
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

static int read_tensors(struct baseline_file *stored, const struct safetensors *file,
			struct error *err)
{
	float open = 0;
	struct tensors tensors = tensors_of(&stored->usual, &open);
	uint64_t version;

	if (safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0 ||
	    safetensors_count(file, "format_version", 1, FORMAT_VERSION, &version, err) < 0)
		return -1;
	for (const struct tensor *t = tensors.each; t < tensors.each + TENSORS; t++)
		if (version >= t->since_version &&
		    safetensors_get(file, t->name, t->values, t->rows, t->cols, err) < 0)
			return -1;
	stored->event_open = open > 0;
	stored->version = (unsigned)version;
	return safetensors_verify(file, err);
}

int baseline_load(struct baseline_file *stored, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_load(path, err);

	memset(stored, 0, sizeof(*stored));
	bool failed = !file || read_tensors(stored, file, err) < 0;
	safetensors_free(file);
	return failed ? fail_at(err, "%s", path) : 0;
}

void baseline_migrate(struct baseline_file *stored)
{
	struct baseline *usual = &stored->usual;

	if (stored->version == FORMAT_VERSION)
		return;
	for (size_t cell = 0; cell < BASELINE_CELLS; cell++) {
		if (usual->weight[cell] > 0)
			usual->log_mean[cell] = usual->log_latency[cell] + GUESSED_LOG_SKEW;
		usual->weight[cell] = fminf(usual->weight[cell], MIGRATED_WEIGHT);
	}
	load_assume_ordinary(&usual->load);
	stored->version = FORMAT_VERSION;
}
