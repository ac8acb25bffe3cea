/*
 * A failure model: one method or a blend, for one kind of drive. Each method has a learner for each
 * fold, which never saw that fold's drives. Their scores on those drives set the risk and the
 * alarm, and a forecast is their mean.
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

/* It serves one thread at a time. */
struct failure_model {
	enum drive_kind kind;
	char family[READING_TEXT_BYTES];
	uint64_t failed, healthy; /* drives that it learned from */
	struct columns columns;
	size_t clue_count,
		clues[SERIES_MAX_COLUMNS]; /* a drive that lacks most of these gets no risk */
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

/* Of the parts whose bits are set. */
struct failure_name failure_model_name(const struct failure_model *model, unsigned parts);

/* The first fold's. NULL if it has no such part, or is NULL itself. */
void *failure_model_learner(const struct failure_model *model, const struct method *method);

bool failure_model_can_judge(const struct failure_model *model, const struct series *drive,
			     size_t row);

/*
 * The log odds of failure within FAILURE_HORIZON days, for the rows from `first` on; NaN where it
 * cannot judge. The series must have the model's columns. Returns -1 if out of memory.
 */
int failure_model_score(struct failure_model *model, const struct series *drive, size_t first,
			float *odds);

/*
 * Whether those odds are an alarm. They never are on a first reading, which cannot tell old counts
 * from new, nor when the clues have all stood still for FAILURE_HORIZON days.
 */
bool failure_model_alarms(const struct failure_model *model, const struct series *drive, size_t row,
			  float odds);

/* Fails if it can judge no row at all. */
int failure_model_check_cohort(const struct failure_model *model, const struct cohort *cohort,
			       struct error *err);

int failure_model_save(const struct failure_model *model, const char *path, struct error *err);
struct failure_model *failure_model_load(const char *path, struct error *err);

/* Built in, for hard disks: the one that sets their risk, and a SiaDFP for its attention map. */
struct failure_model *failure_model_default(struct error *err);
struct failure_model *failure_model_explainer(struct error *err);

#endif
