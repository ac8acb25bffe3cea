/* What to say of a disk at this moment: its verdict, its share of reads, and when to look again. */
#ifndef AGENT_TRACE_ASSESSMENT_H
#define AGENT_TRACE_ASSESSMENT_H

#include "agent/trace/live_score.h"
#include "agent/trace/poll_interval.h"
#include "agent/trace/stream.h"
#include "model/latency/admission.h"
#include "model/latency/net/forecaster.h"

/* Zero it to start. */
struct assessor {
	struct forecaster *forecaster; /* NULL until the disk is calibrated */
	struct admission admission;
};

/* What the stream cannot know. */
struct assess_context {
	int64_t now_ns;
	bool caught_up;	  /* every event up to now has been read */
	bool busy_before; /* I/O from before the tracing may still be in flight */
	bool lasting, has_readers;
};

struct assessment {
	enum verdict verdict;
	uint8_t said; /* for the live_scorer */
	double share;
	int64_t wait_ns;	   /* the latency that the disk shows now */
	int64_t oldest_pending_ns; /* the age of the oldest read or write, if it is surely there */
	struct poll_interval poll_interval;
};

struct assessment assess_disk(struct assessor *assessor, const struct stream *stream,
			      struct assess_context now);

#endif
