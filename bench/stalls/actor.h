/* The body of one process of the plan. */
#ifndef BENCH_STALLS_ACTOR_H
#define BENCH_STALLS_ACTOR_H

#include "bench/stalls/record.h"

/* Takes the actor's name, and sends its I/O to `device` until its time is up. */
int actor_play(struct record *record, size_t number, const char *device, struct error *err);

#endif
