/*
 * Whom a user would blame from a table of processes, such as iotop's or pidstat's. A rival is told
 * when each incident was, and is asked only for the culprit. It blames no one if its suspect's
 * figure is a small enough share of the disk's usual, and that threshold is the best in hindsight.
 */
#ifndef BENCH_STALLS_RIVAL_H
#define BENCH_STALLS_RIVAL_H

#include "bench/stalls/record.h"

enum rival {
	RIVAL_MOST_BYTES,
	RIVAL_BYTES_ROSE, /* over the half minute before */
	/* These two count flushes and discards too, which takes a tracer such as biotop. */
	RIVAL_ALL_BYTES_ROSE,
	RIVAL_IOS_ROSE,
	RIVALS
};

enum blame { BLAME_RIGHT, BLAME_NO_ONE, BLAME_BYSTANDER };

/* Fills in a blame for each incident. */
void rival_blame(const struct record *record, enum rival rival, enum blame *blames);

#endif
