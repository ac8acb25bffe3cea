/* What a lightly used host does to its disk next. */
#ifndef BENCH_SLOWNESS_DAY_LOAD_H
#define BENCH_SLOWNESS_DAY_LOAD_H

#include "bench/sim/draw.h"

/* It lasts from 3 s to half an hour. A day of them comes to about 3 million I/Os. */
struct sim_phase day_load_draw(struct draw *draw, const struct sim_disk *disk);

#endif
