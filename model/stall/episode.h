/* The record of a stretch of slices that is, or may become, a stall. */
#ifndef MODEL_STALL_EPISODE_H
#define MODEL_STALL_EPISODE_H

#include "model/stall/delay.h"

/* What the whole disk usually does while it is in use. */
struct disk_usual {
	struct stall_load load[IO_DISCARD + 1];
	struct stall_load moved; /* each second, over the last 20 s or so */
	double ahead;		 /* the work that an I/O meets in flight */
};

/* Of the whole disk, over some slices. */
struct stretch {
	int64_t length_ns, stalled_ns, frozen_ns;
	struct stall_load moved; /* in all */
	int64_t heavy_ns;	 /* in which it moved more I/Os or bytes than usual */
	int64_t level_ns;	 /* of that, at much the same rate as in the slice before */
	struct tally ops[IO_DISCARD + 1];
	uint64_t held_back;
	uint16_t least_late_ahead;
	bool reset, failed_over, has_gap;
};

struct episode {
	int64_t start_ns, end_ns;
	int64_t first_slice_ns;
	struct disk_usual usual; /* as it began */
	struct stretch during;	 /* up to the last slice that counts in it */
	struct stretch since;
	struct stall_load moved;      /* each second, in the last slice */
	struct io stuck;	      /* if still in flight; its latency is its age, or else 0 */
	struct slice_waiters waiters; /* while one is stuck; it is among them, if there are any */
};

/* After parties_follow_surges, for the slice that begins it. episode_add must follow. */
void episode_begin(struct episode *episode, struct parties *parties, const struct slice *slice,
		   const struct delay *delay, const struct disk_usual *usual);

void episode_add(struct episode *episode, struct parties *parties, const struct slice *slice,
		 const struct delay *delay);

/* Makes the slices that were added since the last call a part of it. */
void episode_extend(struct episode *episode, struct parties *parties, int64_t end_ns, bool open);

#endif
