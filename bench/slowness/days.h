/* Healthy disks, each for a day under a load that keeps changing. Every page is false. */
#ifndef BENCH_SLOWNESS_DAYS_H
#define BENCH_SLOWNESS_DAYS_H

#include "base/json.h"
#include "bench/sim/batch.h"

/* Runs `batch->cases` days, prints the table, and adds its figures to `result`. */
int days_run(struct batch *batch, json_object *result, struct error *err);

#endif
