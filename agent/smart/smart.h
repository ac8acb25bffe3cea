/* The SMART stage: its thread polls every drive, stores the reading and assesses the drive. */
#ifndef AGENT_SMART_SMART_H
#define AGENT_SMART_SMART_H

#include "agent/slowness/slowness.h"
#include "agent/smart/drive_table.h"
#include "model/failure/health/risk.h"

struct smart_services {
	const struct helper *helper;
	struct events *events;
	const struct state_dir *state_dir;
	const struct slowness *slowness;
};

/* Zero it first. Start and stop it through its worker; until then it knows of no drive. */
struct smart {
	struct stage stage;
	struct worker worker;
	struct smart_services services;
	const struct risk_models *models;
	int64_t period_ns;
	struct drive_table drives;
};

void smart_init(struct smart *smart, struct disk_table *table, struct smart_services services,
		int64_t period_ns, const struct risk_models *models);

#endif
