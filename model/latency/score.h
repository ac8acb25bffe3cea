/* Precision, recall and the like. Runs are so rare that accuracy would reward "never slow". */
#ifndef MODEL_LATENCY_SCORE_H
#define MODEL_LATENCY_SCORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Verdicts against what then happened. */
struct confusion {
	uint64_t hits, false_alarms, misses, quiet; /* `quiet` counts true negatives */
};

void confusion_count(struct confusion *confusion, bool said_slow, bool was_run);
void confusion_merge(struct confusion *sum, const struct confusion *part);
uint64_t confusion_total(const struct confusion *confusion);

/* NaN when there was no alarm, or no run, to take a share of. */
double confusion_precision(const struct confusion *confusion);
double confusion_recall(const struct confusion *confusion);

/* 0 when there was no hit. */
double confusion_f1(const struct confusion *confusion);

struct scored {
	float score;
	float weight; /* how many I/Os it stands for */
	bool positive;
};

struct ranking {
	double average_precision; /* NaN without a positive */
	float best_cut;		  /* calling scores above it slow gives the best F1 */
};

/* Sorts the items. Equal scores rank together, so a constant score earns only the base rate. */
struct ranking score_ranking(struct scored *items, size_t count);

#endif
