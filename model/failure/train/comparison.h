/* Methods side by side, each beside the rule, by the protocol in catches.h. */
#ifndef MODEL_FAILURE_TRAIN_COMPARISON_H
#define MODEL_FAILURE_TRAIN_COMPARISON_H

#include "model/failure/methods/detection_rate.h"
#include "model/failure/train/train.h"

struct scoreboard {
	size_t count;
	struct scoreboard_row {
		const char *name;
		struct catch_report report;
	} rows[METHOD_COUNT + 2];
	struct failure_name chosen; /* the methods of the row named auto or model */
	bool has_alarm;
	struct catch alarm; /* at the model's own threshold */
};

/* From the trial's held-out scores. Its first part must be the rule. */
int scoreboard_of_trial(struct scoreboard *board, const struct trial *trial, struct error *err);

/* Of a finished model, on a cohort that was loaded with failure_model_test_columns. */
int scoreboard_of_model(struct scoreboard *board, struct failure_model *model,
			const struct cohort *cohort, struct error *err);

/* The model's columns, and after them any others that the rule needs. */
struct columns failure_model_test_columns(const struct failure_model *model);

#endif
