/* The parts of health_assess. `readings` are as it takes them, and there is at least one. */
#ifndef MODEL_FAILURE_HEALTH_CHECKS_H
#define MODEL_FAILURE_HEALTH_CHECKS_H

#include "model/failure/health/health.h"

/*
 * Gives the last reading, with the bad news of earlier ones on each matter that it is silent on.
 * Returns how many readings there are up to the last that has attributes.
 */
size_t health_recall(struct reading *known, const struct reading *readings, size_t count);

/* What the drive says of itself: its verdict, alarms, spare capacity and self-tests. */
void health_check_verdict(struct health *health, const struct reading *known);

void health_check_counters(struct health *health, const struct reading *readings, size_t count);

/* Spare capacity, endurance and normalised values that are on their way to a limit. */
void health_check_margins(struct health *health, const struct reading *readings, size_t count);

/* Adds to a poll what health_check_counters could not tell from the last reading of each day. */
void health_mark_counters(struct reading *now, const struct reading *before);

#endif
