#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "base/log.h"
#include "model/nn/loss.h"
#include "tools/progress.h"
#include "tools/smart/smart.h"

#define DAYS_AT_ONCE 512

static const struct usage_text usage = {
	"blkcast smart predict",
	"DATA... [--model MODEL] [--kind KIND]",
	"Prints date,serial_number,risk,alarm for each drive and day, drive by drive. The risk is\n"
	"the chance of failure within 30 days, from that day and those before. It is blank for a\n"
	"drive of another kind than the model's, one that does not show its kind, or one that\n"
	"lacks the attributes that the model relies on.",
	1,
	OPTIONS_NO_LIMIT,
	"some DATA",
};

struct job {
	struct failure_model *model;
	struct series_writer writer;
	size_t printed; /* of the series' rows */
	enum drive_kind kind, unknown_as;
	struct progress progress;
	uint64_t days, blanks, unknown;
};

static int print_days(struct job *job, const char *serial, struct error *err)
{
	const struct series *drive = &job->writer.series;
	float odds[DAYS_AT_ONCE + SERIES_LOOKBACK_DAYS + 1];
	bool applies = job->kind == job->model->kind;

	if (applies && failure_model_score(job->model, drive, job->printed, odds) < 0)
		return fail_no_memory(err);
	for (size_t row = job->printed; row < drive->rows; row++) {
		float own = applies ? odds[row - job->printed] : NAN;

		if (!drive->dates[row].reported)
			continue;
		fputs(format_date((int64_t)drive->dates[row].day * SECONDS_A_DAY).text, stdout);
		smart_print_text(serial);
		if (isnan(own))
			puts(",,0");
		else
			printf(",%.7g,%d\n", nn_sigmoid(own),
			       failure_model_alarms(job->model, drive, row, own));
		job->blanks += isnan(own) != 0;
		job->unknown += job->kind == DRIVE_UNKNOWN;
		job->days++;
	}
	series_forget(&job->writer);
	job->printed = drive->rows;
	progress_show(&job->progress, "predicting: %" PRIu64 " rows", job->days);
	return ferror(stdout) ? fail(err, "cannot write the output") : 0;
}

static enum drive_kind kind_of(const struct job *job, const struct drive_day *day)
{
	if (day->kind != DRIVE_UNKNOWN)
		return day->kind;
	return strcmp(day->model, job->model->family) == 0 && day->model[0] ? job->model->kind
									    : job->unknown_as;
}

static int take_day(void *context, const struct drive_day *day, struct error *err)
{
	struct job *job = context;
	enum drive_kind kind = kind_of(job, day);

	if (day->is_first) {
		series_restart(&job->writer, job->model->columns.count);
		job->printed = 0;
	} else if (kind != job->kind && print_days(job, day->serial, err) < 0) {
		return -1;
	}
	job->kind = kind;
	if (series_append(&job->writer, day->day, day->values) < 0)
		return fail_no_memory(err);
	return day->is_last || job->writer.series.rows - job->printed >= DAYS_AT_ONCE
		       ? print_days(job, day->serial, err)
		       : 0;
}

int smart_predict(int argc, char **argv)
{
	const char *model_path = NULL, *kind = NULL;
	const struct option_row table[] = {
		{"model", "MODEL",
		 "one from `smart train` (default: the built-in one, for hard disks)", OPTION_TEXT,
		 &model_path},
		{"kind", "KIND", "hdd, ssd or nvme: that of the drives that do not show theirs",
		 OPTION_TEXT, &kind},
		{0},
	};
	struct text_list data;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &data);

	if (status != OPTIONS_PARSED)
		return status;
	if (kind && drive_kind_named(kind) == DRIVE_UNKNOWN)
		return options_complain(&usage, "--kind is \"%s\", expected hdd, ssd or nvme",
					kind);
	struct job job = {model_path ? failure_model_load(model_path, &err)
				     : failure_model_default(&err),
			  .unknown_as = kind ? drive_kind_named(kind) : DRIVE_UNKNOWN};
	struct sorter *sorter = job.model ? smart_sort(data.all, &err) : NULL;
	int result = -1;
	if (sorter) {
		puts("date,serial_number,risk,alarm");
		job.progress = progress_begin();
		result = sorter_each_day(sorter, &job.model->columns, take_day, &job, &err);
		progress_end(&job.progress);
	}
	if (result == 0 && job.unknown)
		log_line(
			"%" PRIu64 " of %" PRIu64
			" rows have no risk: nothing shows what kind of drive they are from; say so with --kind",
			job.unknown, job.days);
	if (result == 0 && job.blanks > job.unknown)
		log_line(
			"%" PRIu64 " of %" PRIu64
			" rows have no risk: the model is for the kind %s, and needs attributes such as %s",
			job.blanks - job.unknown, job.days, drive_kind_name(job.model->kind),
			job.model->columns.names[job.model->key_columns[0]]);
	series_free(&job.writer.series);
	sorter_free(sorter);
	failure_model_free(job.model);
	return command_exit(result, &err);
}
