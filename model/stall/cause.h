/* Who suffered in a stretch of slices, and what caused it. */
#ifndef MODEL_STALL_CAUSE_H
#define MODEL_STALL_CAUSE_H

#include "model/stall/episode.h"
#include "model/stall/stall.h"

/* What decides whether it is worth telling. */
struct severity {
	bool sharp; /* a victim's I/O was held, or I/O failed, or the controller reset */
	double ratio, worst_ratio; /* of all the victims' time to their usual, and of any one's */
};

/* Fills in all of `stall` but `open`. */
struct severity cause_explain(struct stall *stall, const struct episode *episode,
			      const struct parties *parties, struct owner_source owners);

#endif
