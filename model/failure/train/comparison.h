/* Compares each method's detection rate with the rule's, as detection_rate.h defines it. */
#ifndef MODEL_FAILURE_TRAIN_COMPARISON_H
#define MODEL_FAILURE_TRAIN_COMPARISON_H

#include "model/failure/methods/detection_rate.h"
#include "model/failure/train/train.h"

struct method_comparison {
	size_t count;
	struct comparison_row {
		const char *name;
		struct detection_report report;
	} rows[METHOD_COUNT + 2];
	struct failure_name chosen; /* the methods of the row named auto or model */
	bool has_alarm;
	struct detection_rate alarm; /* at the model's own threshold */
};

/* From the held-out scores of a cross-validation, whose first part must be the rule. */
int comparison_of_methods(struct method_comparison *comparison,
			  const struct cross_validation *validation, struct error *err);

/* Of a finished model, on a cohort that was loaded with failure_model_test_columns. */
int comparison_of_model(struct method_comparison *comparison, struct failure_model *model,
			const struct cohort *cohort, struct error *err);

/* The model's columns, and after them any others that the rule needs. */
struct columns failure_model_test_columns(const struct failure_model *model);

#endif
