/* Folds repeated stalls together, so that a disk with constant blips floods no table. */
#ifndef TOOLS_STALL_FOLD_H
#define TOOLS_STALL_FOLD_H

#include "base/json.h"

/*
 * Takes stalls that are in the order of time for each disk, and returns an array to be put. Its
 * time is linear in the stalls.
 *
 * A stall that has no repeat is in it as it was. A run of repeats is in the place of its first, as
 * one stall with `count` and `until_s`, the end of the last. That has the first's disk and start,
 * the worst's `worst_ns` and `explanation`, and the `duration_s` and `delayed_text` of them all.
 */
json_object *stall_fold(json_object *stalls);

#endif
