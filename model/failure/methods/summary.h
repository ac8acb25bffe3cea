/* A drive's recent history as one row of features, for the methods built on trees. */
#ifndef MODEL_FAILURE_METHODS_SUMMARY_H
#define MODEL_FAILURE_METHODS_SUMMARY_H

#include "model/failure/series.h"

/* For each column: its level; its changes over 1 to 30 days; on how many of 30 days it moved. */
enum { SUMMARY_LEVEL, SUMMARY_CHANGES, SUMMARY_MOVES = SUMMARY_CHANGES + 5, SUMMARY_FEATURES };

#define SUMMARY_MAX (SUMMARY_FEATURES * SERIES_MAX_COLUMNS)

/*
 * Fills out[SUMMARY_FEATURES][count], all on a log scale and NaN where unknown. In a short history
 * a change is over as many days as there are.
 */
void summary_fill(const struct series *drive, size_t row, const size_t *columns, size_t count,
		  float *out);

#endif
