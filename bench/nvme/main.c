/* The simulated NVMe drives, beside the real ones that they were fitted to. */
#include <stdlib.h>

#include "base/json.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/nvme/fit.h"
#include "tools/options.h"

#define SHOWN_IOS 200000

static const struct usage_text usage = {
	.command = "bench-nvme",
	.synopsis = "[OPTION...] FOLDER",
	.about =
		"Holds the simulated drives against latency-by-load.csv and write-cliffs.csv.xz in FOLDER.\n"
		"An error is the factor between the real figure and the simulated one, less 1.",
	.min_operands = 1,
	.max_operands = 1,
	.operand_names = "a folder",
};

struct errors {
	double values[NVME_MODELS * REAL_MAX_POINTS * 2 * FIGURES];
	size_t count;
};

struct report {
	struct errors all, held_out, of_figure[IO_WRITE + 1][FIGURES], cliffs;
};

static void add_error(struct errors *errors, double real, double simulated)
{
	errors->values[errors->count++] = measure_error(real, simulated);
}

static void compare_loads(struct report *report, const struct nvme_model *model,
			  const struct real_drive *drive)
{
	printf("\n%s, in us: real/simulated\n%8s %13s %13s %13s %13s %13s %13s\n", model->name,
	       "IOPS", "READ MEAN", "P50", "P99", "WRITE MEAN", "P50", "P99");
	for (size_t p = 0; p < drive->point_count; p++) {
		const struct load_point *real = &drive->points[p];
		struct load_point point = measure_load(model, real->iops, SHOWN_IOS);

		printf("%8.0f", real->iops);
		for (int op = IO_READ; op <= IO_WRITE; op++) {
			for (int f = 0; f < FIGURES; f++) {
				printf(" %7.0f/%-5.0f", real->us[op][f], point.us[op][f]);
				add_error(&report->all, real->us[op][f], point.us[op][f]);
				add_error(&report->of_figure[op][f], real->us[op][f],
					  point.us[op][f]);
				if (!fit_uses(p))
					add_error(&report->held_out, real->us[op][f],
						  point.us[op][f]);
			}
		}
		putchar('\n');
	}
}

/* The amplification comes from the drive's own counters, so the throughput after is a forecast. */
static void compare_cliff(struct report *report, const struct nvme_model *model,
			  const struct real_drive *drive)
{
	const struct real_writing *before = &drive->writing[0], *after = &drive->writing[1];

	if (before->media_bytes <= 0 || after->media_bytes <= 0)
		return;
	double amplification =
		after->media_bytes / after->host_bytes / (before->media_bytes / before->host_bytes);
	struct cliff real = {.before_mb_per_s = before->host_bytes / before->seconds / 1e6,
			     .after_mb_per_s = after->host_bytes / after->seconds / 1e6};
	struct cliff cliff = measure_cliff(model, amplification);

	printf("%-20s %7.0f/%-5.0f %7.0f/%-5.0f %14.1f\n", model->name, real.before_mb_per_s,
	       cliff.before_mb_per_s, real.after_mb_per_s, cliff.after_mb_per_s, amplification);
	add_error(&report->cliffs, real.before_mb_per_s, cliff.before_mb_per_s);
	add_error(&report->cliffs, real.after_mb_per_s, cliff.after_mb_per_s);
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void summarise(json_object *result, const char *name, struct errors *errors)
{
	if (!errors->count)
		return;
	qsort(errors->values, errors->count, sizeof(double), by_value);
	double median = errors->values[errors->count / 2],
	       p90 = errors->values[errors->count * 9 / 10];
	double worst = errors->values[errors->count - 1];
	json_object *row = json_object_new_object();

	printf("%-12s %8zu %7.0f%% %7.0f%% %7.0f%%\n", name, errors->count, 100 * median, 100 * p90,
	       100 * worst);
	json_put_figure(row, "median_error", median);
	json_put_figure(row, "p90_error", p90);
	json_put_figure(row, "worst_error", worst);
	json_object_object_add(result, name, row);
}

static void print_errors(struct report *report)
{
	static const char *const names[][FIGURES] = {{"read_mean", "read_p50", "read_p99"},
						     {"write_mean", "write_p50", "write_p99"}};
	json_object *result = json_object_new_object();

	printf("\n%-12s %8s %8s %8s %8s\n", "ERROR OF", "FIGURES", "MEDIAN", "P90", "WORST");
	for (int op = IO_READ; op <= IO_WRITE; op++)
		for (int f = 0; f < FIGURES; f++)
			summarise(result, names[op][f], &report->of_figure[op][f]);
	summarise(result, "all", &report->all);
	summarise(result, "held_out", &report->held_out);
	summarise(result, "cliffs", &report->cliffs);
	puts(json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN));
	json_object_put(result);
}

int main(int argc, char **argv)
{
	static struct real_drive drives[NVME_MODELS];
	static struct report report;
	struct nvme_model models[NVME_MODELS];
	uint64_t steps = 0;
	const struct option_row table[] = {
		{.name = "fit",
		 .argument = "N",
		 .help = "first try N changes to each drive, and print the best parameters",
		 .kind = OPTION_COUNT,
		 .value = &steps},
		{0},
	};
	struct text_list folder;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &folder);

	if (status != OPTIONS_PARSED)
		return status;
	if (real_load(drives, folder.items[0], &err) < 0) {
		log_line("%s", err.text);
		return EXIT_FAILURE;
	}
	for (size_t m = 0; m < NVME_MODELS; m++) {
		models[m] = nvme_models[m];
		if (steps)
			fit_model(&models[m], &drives[m], steps);
	}
	for (size_t m = 0; m < NVME_MODELS; m++)
		compare_loads(&report, &models[m], &drives[m]);
	printf("\nMB/s around the start of garbage collection: real/simulated\n%-20s %13s %13s %14s\n",
	       "DRIVE", "BEFORE", "AFTER", "AMPLIFICATION");
	for (size_t m = 0; m < NVME_MODELS; m++)
		compare_cliff(&report, &models[m], &drives[m]);
	print_errors(&report);
	return EXIT_SUCCESS;
}
