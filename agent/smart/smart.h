/* The SMART stage: its thread polls and assesses every drive, and the history thread stores. */
#ifndef AGENT_SMART_SMART_H
#define AGENT_SMART_SMART_H

#include "agent/slowness/slowness.h"
#include "agent/smart/device_list.h"
#include "agent/smart/drive_table.h"
#include "agent/smart/history_store.h"

struct smart_services {
	const struct helper *helper;
	struct events *events;
	const struct state_dir *state_dir;
	const struct slowness *slowness;
};

/* Zero it first. Until it is started it knows of no drive. */
struct smart {
	struct stage stage;
	struct worker worker;
	struct smart_services services;
	const struct risk_models *models;
	int64_t period_ns;
	struct device_choice choice;
	struct drive_table drives;
	struct history_store store;

	/* Only for the SMART thread. */
	struct device_list list;
	uint64_t rounds;
	int64_t last_round_ns;
	bool is_restored, has_had_drives;
};

void smart_init(struct smart *smart, struct disk_table *table, struct smart_services services,
		int64_t period_ns, const struct risk_models *models, struct device_choice choice);

/* Starts both threads. Stop `worker` first, and `store.worker` after it. */
int smart_start(struct smart *smart, struct error *err);
void smart_free(struct smart *smart);

#endif
