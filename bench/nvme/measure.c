#include "bench/nvme/measure.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "model/trace/flights.h"

/* Bins of latency, each 2% wider than the last, from 1 us. */
#define BINS 640
#define BINS_PER_E 50

#define CLIFF_FREE_BYTES 4e9

struct histogram {
	double count, sum_us, bins[BINS];
};

static void histogram_add(struct histogram *histogram, double us)
{
	histogram->count++;
	histogram->sum_us += us;
	histogram->bins[(int)fmin(BINS_PER_E * log(fmax(us, 1)), BINS - 1)]++;
}

static double quantile_us(const struct histogram *histogram, double share)
{
	double left = share * histogram->count;
	int bin = 0;

	for (; bin < BINS - 1 && left > histogram->bins[bin]; bin++)
		left -= histogram->bins[bin];
	return exp((bin + 0.5) / BINS_PER_E);
}

struct load_point measure_load(const struct nvme_model *model, double iops, size_t ios)
{
	struct histogram histograms[IO_WRITE + 1] = {0};
	struct flights flights = {.note_bytes = 1};
	struct load_point point = {.iops = iops};
	struct nvme_command command = {.bytes = 4096, .slower = 1};
	struct nvme_drive drive = {0};
	struct random random = {1};

	nvme_prepare(&drive, &model->spec);
	for (size_t i = 0; i < ios + ios / 2; i++) {
		command.op = random_below(&random, 2) ? IO_WRITE : IO_READ;
		command.start = fmax(command.start, (double)i / iops);
		if ((double)flights.count >= model->depth)
			command.start = fmax(command.start,
					     (double)flights_take(&flights).end_ns / NS_PER_S);
		double end = nvme_serve(&drive, &model->spec, &command, &random);

		if (!flights_add(&flights, llrint(end * NS_PER_S)))
			abort();
		if (i >= ios / 2)
			histogram_add(&histograms[command.op], 1e6 * (end - command.start));
	}
	flights_free(&flights);
	for (int op = IO_READ; op <= IO_WRITE; op++) {
		point.us[op][FIGURE_MEAN] = histograms[op].sum_us / histograms[op].count;
		point.us[op][FIGURE_P50] = quantile_us(&histograms[op], 0.5);
		point.us[op][FIGURE_P99] = quantile_us(&histograms[op], 0.99);
	}
	return point;
}

double measure_error(double real, double simulated)
{
	return fmax(real / simulated, simulated / real) - 1;
}

/* Large writes, one at a time, keep the buffer full. Returns the megabytes a second. */
static double write_flat_out(struct nvme_drive *drive, const struct nvme_spec *spec)
{
	struct nvme_command command = {.op = IO_WRITE, .bytes = 1 << 18, .slower = 1};
	double began = drive->idle_from;
	struct random random = {1};

	command.start = began;
	for (int i = 0; i < CLIFF_FREE_BYTES / command.bytes; i++)
		command.start = nvme_serve(drive, spec, &command, &random);
	return CLIFF_FREE_BYTES / 1e6 / (command.start - began);
}

struct cliff measure_cliff(const struct nvme_model *model, double amplification)
{
	struct nvme_spec spec = model->spec;
	struct nvme_drive drive = {0};
	struct cliff cliff;

	/* The pauses were fitted to a fuller drive, whose amplification is not this one. */
	spec.erase *= (amplification - 1) / (spec.amplification - 1);
	spec.amplification = amplification;
	spec.free_bytes = CLIFF_FREE_BYTES;
	nvme_prepare(&drive, &spec);
	cliff.before_mb_per_s = write_flat_out(&drive, &spec);
	write_flat_out(&drive, &spec);
	cliff.after_mb_per_s = write_flat_out(&drive, &spec);
	return cliff;
}
