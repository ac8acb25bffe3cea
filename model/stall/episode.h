/* A stretch of slices in which someone was kept waiting, and what it shows of the whole disk. */
#ifndef MODEL_STALL_EPISODE_H
#define MODEL_STALL_EPISODE_H

#include "model/stall/parties.h"

/* For this long after a stall, each party is watched for whether it goes on. */
#define AFTER_NS (500 * NS_PER_MS)
#define FAR_RISE 4 /* times its usual, which no common rise in load explains */

/* Of the whole disk, over some slices. */
struct stretch {
	struct flow flow;
	int64_t stalled_ns, frozen_ns;
	bool reset, failed_over, has_gap;
};

/* It is, or may become, a stall. */
struct episode {
	int64_t start_ns, end_ns;
	struct stretch during; /* up to the last slice that counts in it */
	struct stretch since;
	int64_t silent_ns; /* of a freeze that goes on */
	double after_ns;   /* see `after` in struct party */
	struct usual_flow usual;
};

/* An episode, summed up. Work is a share of the disk's time. */
struct overview {
	const struct episode *episode;
	const struct parties *parties;
	struct queueing queueing;
	double length_ns, stalled_ns;
	double work;
	double queued_bytes; /* in flight, times the time */
	struct steady {
		double work, usual_work, ios, usual_ios;
	} steady;      /* what all would have done, if those who surged by far had not */
	bool frozen;   /* for most of it */
	bool at_limit; /* the queue was of the load's making, even if no one surged */
};

struct overview overview_of(const struct episode *episode, const struct parties *parties);

/* Each second, without the surge that led up to the stall. */
struct load overview_usual(const struct overview *view, const struct party *party);

/* If that load took so long. */
double overview_work(const struct overview *view, const struct party *party, struct load load,
		     double length_ns);

/* Its share of the bytes that were in flight. */
double overview_queue_share(const struct overview *view, const struct party *party);

/* Whether the others were busier too. */
bool overview_others_rose(const struct overview *view, const struct party *party);

#endif
