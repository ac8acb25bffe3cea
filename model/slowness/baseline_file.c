#include "model/slowness/baseline_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "model/nn/safetensors.h"

#define FORMAT "blkcast-baseline"
#define FORMAT_VERSION 3

/*
 * Version 1 kept only each cell's typical latency. The mean is guessed high, and the cell is given
 * so little weight that the disk's own I/O soon mends that.
 */
#define GUESSED_LOG_SKEW 1.5F
#define MIGRATED_WEIGHT 300.0F

#define LATEST_S (INT64_MAX / 1000000000)

#define EXTRA_CELLS (BASELINE_ALL_CELLS - BASELINE_CELLS)
#define TENSORS 22

struct tensor {
	const char *name;
	float *values;
	size_t rows, cols;
	unsigned since_version;
};

struct tensors {
	struct tensor each[TENSORS];
};

struct flags {
	float event_open, unresponsive, accepted;
};

static struct tensors tensors_of(struct baseline_file *stored, struct flags *flags)
{
	const size_t classes = (size_t)THRESHOLD_CLASSES;
	struct baseline *usual = &stored->usual;
	struct sickness *sickness = &stored->sickness;

	return (struct tensors){{
		{"weight", usual->weight, classes, BASELINE_DEPTHS, 1},
		{"log_latency", usual->log_latency, classes, BASELINE_DEPTHS, 1},
		{"log_work", usual->log_work, classes, BASELINE_DEPTHS, 1},
		{"event_open", &flags->event_open, 1, 1, 1},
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
		{"sick_ratio", sickness->ratio, 1, LASTING_SIDES + 1, 3},
		{"sick_basis", sickness->basis, 1, LASTING_SIDES + 1, 3},
		{"sick_bouts", sickness->bouts, 1, LASTING_SIDES + 1, 3},
		{"well_rate", sickness->well_rate, 1, RATES, 3},
		{"unresponsive", &flags->unresponsive, 1, 1, 3},
		{"accepted", &flags->accepted, 1, 1, 3},
	}};
}

int baseline_save(const struct baseline_file *stored, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);
	struct baseline_file copy = *stored;
	struct flags flags = {stored->event_open, stored->unresponsive, stored->accepted};
	struct tensors tensors = tensors_of(&copy, &flags);

	safetensors_set(file, "sick_since", "%" PRIu64, stored->since_s);
	for (const struct tensor *t = tensors.each; t < tensors.each + TENSORS; t++)
		safetensors_put(file, t->name, t->values, t->rows, t->cols);
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

static int read_tensors(struct baseline_file *stored, const struct safetensors *file,
			struct error *err)
{
	struct flags flags = {0};
	struct tensors tensors = tensors_of(stored, &flags);
	uint64_t version;

	if (safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0 ||
	    safetensors_count(file, "format_version", 1, FORMAT_VERSION, &version, err) < 0)
		return -1;
	for (const struct tensor *t = tensors.each; t < tensors.each + TENSORS; t++)
		if (version >= t->since_version &&
		    safetensors_get(file, t->name, t->values, t->rows, t->cols, err) < 0)
			return -1;
	if (version >= 3 &&
	    safetensors_count(file, "sick_since", 0, LATEST_S, &stored->since_s, err) < 0)
		return -1;
	stored->event_open = flags.event_open > 0;
	stored->unresponsive = flags.unresponsive > 0;
	stored->accepted = flags.accepted > 0;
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

static void guess_means(struct baseline *usual)
{
	for (size_t cell = 0; cell < BASELINE_CELLS; cell++) {
		if (usual->weight[cell] > 0)
			usual->log_mean[cell] = usual->log_latency[cell] + GUESSED_LOG_SKEW;
		usual->weight[cell] = fminf(usual->weight[cell], MIGRATED_WEIGHT);
	}
	load_assume_ordinary(&usual->load);
}

void baseline_migrate(struct baseline_file *stored)
{
	if (stored->version < 2)
		guess_means(&stored->usual);
	/* It does not say how the disk was sick. Recovery in one of these clears an unused other.
	 */
	if (stored->version < 3 && stored->event_open)
		stored->sickness.ratio[IO_READ] = stored->sickness.ratio[IO_WRITE] = SLOW_RATIO;
	stored->version = FORMAT_VERSION;
}
