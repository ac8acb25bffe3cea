#include "bench/nvme/fit.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"

#define FIT_IOS 30000

/* The bounds keep each physical, where the data says little about it. */
static const struct knob {
	const char *name;
	size_t offset;
	double low, high;
} knobs[] = {
#define KNOB(field, least, most)                                                              \
	{                                                                                     \
		.name = #field, .offset = offsetof(struct nvme_model, field), .low = (least), \
		.high = (most)                                                                \
	}
	KNOB(depth, 64, 1024),
	KNOB(spec.read, 40e-6, 120e-6),
	KNOB(spec.write, 5e-6, 20e-6),
	KNOB(spec.read_spread, 0.05, 0.5),
	KNOB(spec.write_spread, 0.05, 0.5),
	KNOB(spec.suspend, 20e-6, 400e-6),
	KNOB(spec.blocking, 0.001, 1),
	KNOB(spec.amplification, 1.5, 12),
	KNOB(spec.buffer_bytes, 2.7e5, 3e7),
	KNOB(spec.erase, 1e-4, 20e-3),
	KNOB(spec.erase_every_bytes, 1e6, 2e7),
#undef KNOB
};

static double *value_of(struct nvme_model *model, const struct knob *knob)
{
	return (double *)((char *)model + knob->offset);
}

static double loss_of(const struct nvme_model *model, const struct real_drive *real)
{
	double loss = 0;

	for (size_t p = 0; p < real->point_count; p++) {
		if (!fit_uses(p))
			continue;
		struct load_point point = measure_load(model, real->points[p].iops, FIT_IOS);

		for (int op = IO_READ; op <= IO_WRITE; op++)
			for (int f = 0; f < FIGURES; f++)
				loss += log1p(
					measure_error(real->points[p].us[op][f], point.us[op][f]));
	}
	return loss;
}

void fit_model(struct nvme_model *model, const struct real_drive *real, uint64_t steps)
{
	double best = loss_of(model, real);
	struct random random = {1};

	for (uint64_t step = 0; step < steps; step++) {
		struct nvme_model tried = *model;
		double reach = random_unit(&random) * random_unit(&random);

		for (size_t changes = 1 + random_below(&random, 2); changes > 0; changes--) {
			const struct knob *knob = &knobs[random_below(&random, COUNT_OF(knobs))];
			double *value = value_of(&tried, knob);

			*value *= exp(reach * (2 * random_unit(&random) - 1));
			*value = fmin(fmax(*value, knob->low), knob->high);
		}
		double loss = loss_of(&tried, real);
		if (loss < best) {
			best = loss;
			*model = tried;
		}
	}
	printf("%s:", model->name);
	for (size_t k = 0; k < COUNT_OF(knobs); k++)
		printf(" .%s = %.3g,", knobs[k].name, *value_of(model, &knobs[k]));
	putchar('\n');
}
