#include "model/slowness/old_baseline.h"

#include <string.h>

#define OLD_KNOWN_WEIGHT 60
#define GUESSED_SKEW                                                                \
	2.8F /* of the mean over the typical time, which is all that version 1 kept \
	      */
#define MIGRATED_WEIGHT 600.0F

/* Those releases expected no less of a random I/O, and may have seen only sequential ones. */
#define OLD_FLOOR_NS 500e3F

int old_baseline_get(struct old_baseline *old, const struct safetensors *file, unsigned version,
		     struct error *err)
{
	const size_t classes = OLD_CELLS / OLD_DEPTHS;
	const struct {
		const char *name;
		float *values;
		size_t rows, cols;
		unsigned since_version;
	} tensors[] = {
		{"weight", old->weight, classes, OLD_DEPTHS, 1},
		{"log_latency", old->log_latency, classes, OLD_DEPTHS, 1},
		{"log_work", old->log_work, classes, OLD_DEPTHS, 1},
		{"event_open", &old->event_open, 1, 1, 1},
		{"seconds", &old->seconds, 1, 1, 1},
		{"flow", old->flow, 1, COUNT_OF(old->flow), 1},
		{"log_mean", old->log_mean, classes, OLD_DEPTHS, 2},
		{"extra_weight", old->weight + OLD_CELLS, 1, 2, 2},
		{"extra_log_latency", old->log_latency + OLD_CELLS, 1, 2, 2},
		{"extra_log_mean", old->log_mean + OLD_CELLS, 1, 2, 2},
		{"unwell", old->unwell, 1, COUNT_OF(old->unwell), 2},
		{"sick_ratio", old->sick_ratio, 1, LASTING_CHECKS, 3},
		{"sick_basis", old->sick_basis, 1, LASTING_CHECKS, 3},
		{"sick_bouts", old->sick_bouts, 1, LASTING_CHECKS, 3},
		{"well_rate", old->well_rate, 1, COUNT_OF(old->well_rate), 3},
		{"unresponsive", &old->unresponsive, 1, 1, 3},
		{"accepted", &old->accepted, 1, 1, 3},
	};

	memset(old, 0, sizeof(*old));
	old->version = version;
	for (size_t i = 0; i < COUNT_OF(tensors); i++)
		if (version >= tensors[i].since_version &&
		    safetensors_get(file, tensors[i].name, tensors[i].values, tensors[i].rows,
				    tensors[i].cols, err) < 0)
			return -1;
	return 0;
}

/* Where two cells fall in one, the one with more weight stands. The disk's own I/O soon mends it.
 */
static void add_cell(struct cost *cost, const struct old_baseline *old, size_t cell,
		     enum io_kind kind, float least_ns)
{
	float bytes = (float)(4096U << cell / OLD_DEPTHS % OLD_SIZES),
	      typical_ns = exp2f(old->log_latency[cell]);
	struct cost_point point = {
		.weight = fminf(old->weight[cell], MIGRATED_WEIGHT),
		.mean_ns = fmaxf(old->version > 1 ? exp2f(old->log_mean[cell])
						  : GUESSED_SKEW * typical_ns,
				 least_ns),
		.typical_ns = fmaxf(typical_ns, least_ns),
		.met = {[MET_OWN_BYTES] = bytes,
			[MET_WRITTEN_BYTES] = old->flow[2] * (float)SLICE_NS / NS_PER_S},
	};

	if (old->weight[cell] < OLD_KNOWN_WEIGHT)
		return;
	if (kind < TRANSFER_KINDS) {
		point.met[MET_BYTES + kind] = fmaxf(4096 * exp2f(old->log_work[cell]) - bytes, 0);
		point.met[MET_IOS + kind] = point.met[MET_BYTES + kind] / bytes;
	}
	size_t class = class_of(kind, (uint32_t)bytes), level = cost_level_of(point.met);
	if (point.weight > cost->cells[class][level].first.weight)
		cost_restore(cost, class, level, (struct cost_cell){point, point, 0});
}

static void migrate_sickness(const struct old_baseline *old, struct baseline_file *stored)
{
	for (size_t i = 0; i < LASTING_CHECKS; i++) {
		/* Before version 3, it does not say how the disk was sick. */
		float ratio = old->version < 3 && old->event_open > 0 && i <= IO_WRITE
				      ? (float)SLOW_RATIO
				      : old->sick_ratio[i];
		size_t class = class_of(i == IO_WRITE	? SEQUENTIAL_WRITE
					: i == IO_FLUSH ? ANY_FLUSH
							: SEQUENTIAL_READ,
					1);
		float usual_ns = stored->cost.service_ns[class] > 0 ? stored->cost.service_ns[class]
								    : OLD_FLOOR_NS;

		stored->sickness[i] = (struct sickness){
			.finding = ratio > 0				 ? FOUND_SICK
				   : i <= IO_FLUSH && old->unwell[i] > 0 ? FOUND_UNPROVEN
									 : FOUND_WELL,
			.basis = old->sick_basis[i],
			.bouts = old->sick_bouts[i],
			.latency_ns = ratio * usual_ns,
			.usual_ns = usual_ns};
	}
}

void old_baseline_migrate(const struct old_baseline *old, struct baseline_file *stored)
{
	bool saw_random = old->weight[OLD_SCATTERED_READS] >= OLD_KNOWN_WEIGHT;

	for (size_t cell = 0; cell < OLD_CELLS; cell++) {
		bool reads = cell < OLD_CELLS / 2;

		if (cell % OLD_DEPTHS == OLD_DEPTHS - 1)
			continue;
		add_cell(&stored->cost, old, cell, reads ? SEQUENTIAL_READ : SEQUENTIAL_WRITE, 0);
		add_cell(&stored->cost, old, cell, reads ? RANDOM_READ : RANDOM_WRITE,
			 reads && saw_random
				 ? fminf(exp2f(old->log_latency[OLD_SCATTERED_READS]), OLD_FLOOR_NS)
				 : OLD_FLOOR_NS);
	}
	add_cell(&stored->cost, old, OLD_FLUSHES, ANY_FLUSH, 0);
	/* It does not say of what kinds the load was, so any of them may have been all of it. */
	struct usual_flow *usual = &stored->usual;
	for (size_t way = 0; way < DIRECTIONS; way++) {
		usual->most_ios[way] = old->well_rate[0] > 0 ? old->well_rate[0] : old->flow[0];
		usual->most_bytes[way] =
			old->well_rate[1] > 0 ? old->well_rate[1] : old->flow[1] + old->flow[2];
	}
	usual->lately.length_ns = NS_PER_S;
	usual->closed_ns = NS_PER_S;
	for (size_t kind = 0; kind < IO_KINDS; kind++) {
		usual->lately.ios[kind] = usual->most_ios[BOTH_WAYS];
		usual->lately.bytes[kind] = usual->most_bytes[BOTH_WAYS];
	}
	migrate_sickness(old, stored);
	stored->event_open = old->event_open > 0;
	stored->unresponsive = old->unresponsive > 0;
	stored->accepted = old->accepted > 0;
}
