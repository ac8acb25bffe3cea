/* What to say of a disk at this moment: its verdict, its share of reads, and when to look again. */
#ifndef AGENT_TRACE_ASSESSMENT_H
#define AGENT_TRACE_ASSESSMENT_H

#include "agent/trace/live_score.h"
#include "agent/trace/poll_interval.h"
#include "agent/trace/stream.h"
#include "model/latency/admission.h"
#include "model/latency/net/forecaster.h"

/* Zero it to start. */
struct judge {
	struct forecaster *forecaster; /* NULL until the disk is calibrated */
	struct admission admission;
};

/* What the stream cannot know. */
struct circumstances {
	int64_t now_ns;
	bool caught_up;	  /* every event up to now has been read */
	bool busy_before; /* I/O from before the tracing may still be in flight */
	bool lasting, has_readers;
};

struct ruling {
	enum verdict verdict;
	uint8_t said; /* for the scorecard */
	double share;
	int64_t wait_ns;	   /* the latency that the disk shows now */
	int64_t oldest_pending_ns; /* the age of the oldest read or write, if it is surely there */
	struct pace pace;
};

struct ruling judge_disk(struct judge *judge, const struct stream *stream,
			 struct circumstances now);

#endif
