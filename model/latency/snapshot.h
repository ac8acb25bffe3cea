/* Takes the snapshot that readers estimate from. */
#ifndef MODEL_LATENCY_SNAPSHOT_H
#define MODEL_LATENCY_SNAPSHOT_H

#include "client/estimate.h"
#include "model/latency/window.h"

/* All of it but `hidden`, which is the forecaster's. Its totals are those of the window's counters.
 */
void snapshot_take(struct snapshot *snapshot, const struct window *window, int64_t now_ns);

#endif
