/*
 * Each disk's forecaster and baseline, kept between runs under its identity. Names are relative:
 * the agent works in its own folder, since it may have no right to the folders above.
 */
#ifndef AGENT_LEARN_STORE_H
#define AGENT_LEARN_STORE_H

#include "agent/disk/inventory.h"
#include "model/latency/net/model.h"
#include "model/slowness/baseline.h"

/* NULL if there is none for this task. A file that cannot be used is logged and set aside. */
struct latency_model *store_load(const struct disk *disk, struct latency_task task);

/* A failure is logged: the model still serves until the agent stops. */
void store_save(const struct disk *disk, const struct latency_model *model);

/* The same for the latency that is usual for it. */
bool store_load_baseline(const struct disk *disk, struct baseline *usual, bool *event_open);
void store_save_baseline(const struct disk *disk, const struct baseline *usual, bool event_open);

#endif
