/* Keeps each disk's forecaster between runs, under the disk's identity. */
#ifndef AGENT_LEARN_MODEL_STORE_H
#define AGENT_LEARN_MODEL_STORE_H

#include "agent/core/state_dir.h"
#include "agent/disk/inventory.h"
#include "model/latency/net/model.h"

/* NULL if there is none for this task. A file that cannot be used is logged and quarantined. */
struct latency_model *model_store_load(const struct state_dir *dir, const struct disk *disk,
				       struct latency_task task);

/* A failure is logged: the model still serves until the agent stops. */
void model_store_save(const struct state_dir *dir, const struct disk *disk,
		      const struct latency_model *model);

#endif
