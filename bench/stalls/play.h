/* Carries out a plan in real time. */
#ifndef BENCH_STALLS_PLAY_H
#define BENCH_STALLS_PLAY_H

#include "bench/stalls/record.h"

/* The disks are emulated ones, in the plan's order. The FIFO of disk N is `folder`/control-N. */
int play_plan(struct record *record, char *const *devices, const char *folder, struct error *err);

#endif
