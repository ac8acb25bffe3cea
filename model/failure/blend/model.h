/*
 * A failure model for one kind of drive: one method, or a blend of several (its parts). Each part
 * has a learner for each cross-validation fold, trained without that fold's drives. The held-out
 * scores calibrate the risk and set the alarm threshold. A forecast is the mean of the learners.
 */
#ifndef MODEL_FAILURE_BLEND_MODEL_H
#define MODEL_FAILURE_BLEND_MODEL_H

#include "model/failure/blend/calibration.h"
#include "model/failure/methods/method.h"

struct failure_part {
	const struct method *method;
	void *learners[COHORT_FOLDS];
	struct calibration calibration;
};

/* Only one thread at a time may use a model. */
struct failure_model {
	enum drive_kind kind;
	char family[READING_TEXT_BYTES];
	uint64_t failed, healthy; /* drives that it learned from */
	struct columns columns;
	/* Those that feature selection chose or, for the growth method, the media error counters.
	 */
	size_t key_column_count, key_columns[SERIES_MAX_COLUMNS];
	uint64_t needs; /* how many of those a drive must have to get a risk */
	size_t part_count;
	struct failure_part parts[METHOD_COUNT];
	struct calibration calibration; /* of the mean of the parts' log odds */
	float alarm_odds;
};

void failure_model_free(struct failure_model *model);

/* Such as "rule+boosted". */
struct failure_name {
	char text[64];
};

/* Names the parts whose bits are set in `parts`. */
struct failure_name failure_model_name(const struct failure_model *model, unsigned parts);

/* The first fold's learner for that method. NULL if the model is NULL or lacks the method. */
void *failure_model_learner(const struct failure_model *model, const struct method *method);

/* Whether the growth method is its only part. */
bool failure_model_is_growth(const struct failure_model *model);

/* How many of the key columns are known that day; 0 if the drive reported none of them. */
size_t failure_model_known(const struct failure_model *model, const struct series *drive,
			   size_t row);

/* Whether that is as many as the model needs. */
bool failure_model_can_score(const struct failure_model *model, const struct series *drive,
			     size_t row);

/*
 * The log odds of failure within FAILURE_HORIZON days, for the rows from `first` on; NaN where it
 * cannot score. The series must have the model's columns. Returns -1 if out of memory.
 */
int failure_model_score(struct failure_model *model, const struct series *drive, size_t first,
			float *odds);

/*
 * False on a first reading, which cannot tell old counts from new, and when the key columns have
 * all been unchanged for FAILURE_HORIZON days. The growth method must have seen a change, however
 * short the history.
 */
bool failure_model_can_alarm(const struct failure_model *model, const struct series *drive,
			     size_t row);

/* Whether those odds are over the threshold, on a day that can have an alarm. */
bool failure_model_alarms(const struct failure_model *model, const struct series *drive, size_t row,
			  float odds);

/* Fails if it can score no row at all. */
int failure_model_check_cohort(const struct failure_model *model, const struct cohort *cohort,
			       struct error *err);

int failure_model_save(const struct failure_model *model, const char *path, struct error *err);
struct failure_model *failure_model_load(const char *path, struct error *err);

/* The built-in model that sets a hard disk's risk. */
struct failure_model *failure_model_default(struct error *err);

/* The built-in model of one of method_papers, also for hard disks. */
struct failure_model *failure_model_of_paper(size_t paper, struct error *err);

#endif
