/* Versions 1 to 3 of the baseline, which releases 0.1.0 and 0.2.0 stored. */
#ifndef MODEL_SLOWNESS_OLD_BASELINE_H
#define MODEL_SLOWNESS_OLD_BASELINE_H

#include "model/nn/safetensors.h"
#include "model/slowness/baseline_file.h"

/* Reads and then writes, each from 4 KiB by doubling; by the pages ahead, which double too. */
#define OLD_SIZES 10
#define OLD_DEPTHS 16 /* the last is for I/O after a short rest */
#define OLD_CELLS ((size_t)2 * OLD_SIZES * OLD_DEPTHS)
enum { OLD_FLUSHES = OLD_CELLS, OLD_SCATTERED_READS, OLD_ALL_CELLS };

/* What a version lacks is zero. Logarithms are to base 2. */
struct old_baseline {
	unsigned version;
	float weight[OLD_ALL_CELLS], log_mean[OLD_ALL_CELLS], log_latency[OLD_ALL_CELLS];
	float log_work[OLD_ALL_CELLS]; /* its own pages, and those ahead */
	float seconds, flow[3];	       /* I/Os, bytes read and bytes written, a second */
	float event_open, unresponsive, accepted, unwell[IO_FLUSH + 1];
	float sick_ratio[LASTING_CHECKS], sick_basis[LASTING_CHECKS], sick_bouts[LASTING_CHECKS];
	float well_rate[2]; /* I/Os and bytes a second, before it turned slow */
};

int old_baseline_get(struct old_baseline *old, const struct safetensors *file, unsigned version,
		     struct error *err);

/* Into one that is zeroed, but for `since_s`. */
void old_baseline_migrate(const struct old_baseline *old, struct baseline_file *stored);

#endif
