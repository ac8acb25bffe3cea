#include "model/failure/input/cohort.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

struct loader {
	struct cohort *cohort;
	struct series_writer writer;
	size_t room, family_lead, in_family;
	bool takes_unknown;
};

static uint64_t hash(const char *text)
{
	struct random mixer = {0};

	for (; *text; text++)
		mixer.state = random_next(&mixer) + (unsigned char)*text;
	return random_next(&mixer);
}

static void *copy_of(const void *data, size_t bytes)
{
	void *copy = malloc(bytes + 1);

	return copy ? memcpy(copy, data, bytes) : NULL;
}

/* Boyer and Moore's majority vote. */
static void vote_for_family(struct loader *loader, const char *model)
{
	if (loader->family_lead == 0) {
		memcpy(loader->cohort->family, model, READING_TEXT_BYTES);
		loader->in_family = 0;
	}
	bool same = strcmp(loader->cohort->family, model) == 0;
	loader->family_lead = same ? loader->family_lead + 1 : loader->family_lead - 1;
	loader->in_family += same;
}

static int keep_drive(struct loader *loader, struct error *err)
{
	struct cohort *cohort = loader->cohort;
	struct series drive = loader->writer.series;

	if ((cohort->rows + drive.rows) * drive.width > COHORT_MAX_CELLS)
		return fail(err, "over the limit of %zu values; give fewer healthy drives or days",
			    COHORT_MAX_CELLS);
	if (cohort->count == loader->room) {
		loader->room = 2 * loader->room + 64;
		struct series *drives = reallocarray(cohort->drives, loader->room, sizeof(drive));
		if (!drives)
			return fail_no_memory(err);
		cohort->drives = drives;
	}
	drive.cells = copy_of(drive.cells, drive.rows * drive.width * sizeof(*drive.cells));
	drive.dates = copy_of(drive.dates, drive.rows * sizeof(*drive.dates));
	drive.offset = cohort->rows;
	cohort->drives[cohort->count++] = drive;
	cohort->rows += drive.rows;
	cohort->failed += drive.failed;
	return drive.cells && drive.dates ? 0 : fail_no_memory(err);
}

static int take_day(void *context, const struct drive_day *day, struct error *err)
{
	struct loader *loader = context;
	struct series *drive = &loader->writer.series;

	if (day->is_first)
		series_restart(&loader->writer, loader->cohort->columns.count);
	if (!drive->failed) {
		if (series_append(&loader->writer, day->day, day->values) < 0)
			return fail_no_memory(err);
		drive->failed = day->failed;
		drive->failed_on = day->day;
	}
	if (!day->is_last)
		return 0;
	if (day->kind == DRIVE_UNKNOWN ? !loader->takes_unknown
				       : day->kind != loader->cohort->kind) {
		loader->cohort->left_out++;
		return 0;
	}
	drive->key = hash(day->serial);
	drive->fold = drive->key % COHORT_FOLDS;
	memcpy(drive->model, day->model, sizeof(drive->model));
	vote_for_family(loader, day->model);
	return keep_drive(loader, err);
}

int cohort_load(struct cohort *cohort, struct sorter *sorter, enum drive_kind kind,
		const struct columns *columns, struct error *err)
{
	struct loader loader = {cohort, .takes_unknown = sorter_is_mostly_unknown(sorter, kind)};

	*cohort = (struct cohort){.kind = kind};
	if (columns)
		cohort->columns = *columns;
	else
		sorter_choose_columns(sorter, kind, &cohort->columns);
	int result = sorter_each_day(sorter, &cohort->columns, take_day, &loader, err);
	series_free(&loader.writer.series);
	if (2 * loader.in_family <= cohort->count)
		cohort->family[0] = '\0';
	if (result == 0 && cohort->count == 0)
		return fail(err, "the data holds no drives%s%s", kind ? " of the kind " : "",
			    kind ? drive_kind_name(kind) : "");
	return result;
}

void cohort_free(struct cohort *cohort)
{
	for (size_t i = 0; i < cohort->count; i++)
		series_free(&cohort->drives[i]);
	free(cohort->drives);
}

int cohort_part(struct cohort *part, const struct cohort *whole, size_t without_fold,
		int32_t until_day)
{
	*part = *whole;
	part->count = part->failed = 0;
	part->drives = calloc(whole->count + 1, sizeof(*part->drives));
	for (size_t i = 0; part->drives && i < whole->count; i++) {
		struct series drive = series_until(&whole->drives[i], until_day);

		if (drive.rows && cohort_fold(&drive) != without_fold) {
			part->drives[part->count++] = drive;
			part->failed += drive.failed;
		}
	}
	return part->drives ? 0 : -1;
}

void cohort_span(const struct cohort *cohort, int32_t *first_day, int32_t *last_day)
{
	*first_day = INT32_MAX;
	*last_day = INT32_MIN;
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		if (drive->dates[0].day < *first_day)
			*first_day = drive->dates[0].day;
		if (drive->dates[drive->rows - 1].day > *last_day)
			*last_day = drive->dates[drive->rows - 1].day;
	}
}
