/* Brings a failure model's forecast into a drive's health. */
#ifndef MODEL_FAILURE_HEALTH_RISK_H
#define MODEL_FAILURE_HEALTH_RISK_H

#include "model/failure/blend/model.h"
#include "model/failure/health/health.h"

#define RISK_HISTORY_DAYS 180 /* enough for a wear trend */

struct risk_models {
	struct failure_model *by_kind[DRIVE_KINDS]; /* each sets the risk, and may be NULL */
	struct failure_model
		*papers[METHOD_PAPERS]; /* built in; they give opinions of hard disks */
};

/*
 * Loads the models in `paths`, which ends in NULL. Adds the papers' models, and the built-in one
 * unless one of them is for hard disks. risk_models_free is safe after a failure.
 */
int risk_models_load(struct risk_models *models, char *const *paths, struct error *err);
void risk_models_free(struct risk_models *models);

/* One drive's readings, oldest first, with the last as day 0. Returns -1 if out of memory. */
int risk_series(struct series *series, const struct columns *columns,
		const struct reading *readings, size_t count);

/* Calls health_assess, and then applies the model for that kind of drive, if there is one. */
void risk_assess_quickly(struct health *health, const struct risk_models *models,
			 const struct reading *readings, size_t count);

/* Adds the opinion of each paper's model that can score the drive. */
void risk_add_opinions(struct health *health, const struct risk_models *models,
		       const struct reading *readings, size_t count);

/* Both of those. */
void risk_assess(struct health *health, const struct risk_models *models,
		 const struct reading *readings, size_t count);

/* Such as "risk 4.1% (alarm); other opinions: siadfp 0.3%, asldp 5.2% (alarm)". It needs a risk. */
struct risk_summary {
	char text[160];
};

struct risk_summary risk_summary(const struct health *health);

#endif
