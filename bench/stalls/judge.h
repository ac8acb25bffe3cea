/* Holds the output of `blkcast stalls --json` against what was planted. */
#ifndef BENCH_STALLS_JUDGE_H
#define BENCH_STALLS_JUDGE_H

#include "base/json.h"
#include "bench/stalls/record.h"

/*
 * Returns {"incidents", "unplanted"}: a row for each incident, and for each stall that matches
 * none. An incident is judged by the stall that overlaps it most, and by that stall's first culprit
 * and first victim. A bystander is blamed if any stall in the incident names one, in any place.
 */
json_object *judge(const struct record *record, json_object *stalls);

#endif
