/* Who suffered in a stretch of slices, and what caused it. */
#ifndef MODEL_STALL_CAUSE_H
#define MODEL_STALL_CAUSE_H

#include "model/stall/parties.h"
#include "model/stall/stall.h"

/* For this long after a stall, each party is watched for whether it goes on. */
#define AFTER_NS (500 * NS_PER_MS)

/* Of the whole disk, over some slices. */
struct stretch {
	struct flow flow;
	int64_t stalled_ns, frozen_ns;
	bool reset, failed_over, has_gap;
};

/* A stretch that is, or may become, a stall. */
struct episode {
	int64_t start_ns, end_ns;
	struct stretch during; /* up to the last slice that counts in it */
	struct stretch since;
	int64_t silent_ns; /* of a freeze that goes on */
	double after_ns;   /* see `after` in struct party */
	struct usual_flow usual;
};

/* What decides whether it is worth telling. */
struct severity {
	bool sharp; /* a victim's I/O was held, or I/O failed, or the controller reset */
	double ratio, worst_ratio; /* of all the victims' time to their usual, and of any one's */
};

/* Fills in all of `stall` but `open`. */
struct severity cause_explain(struct stall *stall, const struct episode *episode,
			      const struct parties *parties, struct owner_source owners);

#endif
