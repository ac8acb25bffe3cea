/* The estimate for a second disk, in the words that `eval` and `report` share. */
#ifndef TOOLS_SECOND_DISK_TEXT_H
#define TOOLS_SECOND_DISK_TEXT_H

#include "model/latency/train/second_disk.h"

#define SECOND_DISK_COLUMNS 7
#define SECOND_DISK_MOST_NOTES 8

struct second_disk_text {
	char lead[256];
	size_t row_count; /* the heading is the first; 0 if there are too few reads */
	struct quantity rows[1 + READ_POLICIES][SECOND_DISK_COLUMNS];
	size_t note_count;
	char notes[SECOND_DISK_MOST_NOTES][320];
};

/* `scored_share` is the part of the trace that the estimate is of. */
void second_disk_describe(struct second_disk_text *text, const struct second_disk *estimate,
			  const struct latency_model *model, double scored_share);

#endif
