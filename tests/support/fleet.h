/* A made-up fleet, for the tests of the failure models. */
#ifndef TESTS_SUPPORT_FLEET_H
#define TESTS_SUPPORT_FLEET_H

#include "model/failure/train/train.h"
#include "tests/support/support.h"

#define FLEET_DAYS 70

/* The columns, in order. Failing drives lose spare, or gain errors, in their last 8 days. */
enum { FLEET_SPARE, FLEET_WRITTEN, FLEET_ERRORS, FLEET_HEAT, FLEET_COLUMNS };

struct fleet_plan {
	uint64_t seed;
	size_t drives; /* every fifth fails */
	size_t sign;   /* the column that shows it */
};

/* A few days are left out, and a few healthy drives have old errors. */
void made_up_fleet(struct cohort *cohort, struct fleet_plan plan);

struct failure_model *trained_model(const struct cohort *cohort, const struct method *method,
				    struct method_options options);

/* At 1% false alarms. */
double detected_by_model(struct failure_model *model, const struct cohort *cohort);

#endif
