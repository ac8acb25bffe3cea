/* What to say of a disk at this moment: its report for the board, and when to look again. */
#ifndef AGENT_TRACE_ASSESSMENT_H
#define AGENT_TRACE_ASSESSMENT_H

#include "agent/trace/live_score.h"
#include "agent/trace/poll_interval.h"
#include "agent/trace/silence.h"
#include "model/latency/net/forecaster.h"

/* What the stream cannot know. */
struct assess_context {
	int64_t now_ns;
	bool caught_up; /* every event up to now has been read */
	bool lasting;
	struct silence silence;
};

struct assessment {
	uint8_t said;		   /* for the live score */
	int64_t oldest_pending_ns; /* the age of the oldest read or write, if it is surely there */
	int64_t oldest_flush_ns;   /* likewise */
	struct poll_interval poll_interval;
};

/*
 * Fills in all of the report but the two ids. Its snapshot has the totals of the window's own
 * counters. `forecaster` is NULL until the disk is calibrated.
 */
struct assessment assess_disk(struct board_report *report, struct forecaster *forecaster,
			      const struct stream *stream, struct assess_context now);

#endif
