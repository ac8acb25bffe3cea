/* Runs the drawn cases, and scores blkcast beside alerts on await. */
#ifndef BENCH_SLOWNESS_SCORE_H
#define BENCH_SLOWNESS_SCORE_H

#include "base/json.h"
#include "bench/sim/batch.h"

/* Prints the tables, and adds their figures to `result`. */
int score_cases(struct batch *batch, json_object *result, struct error *err);

#endif
