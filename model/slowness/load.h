/*
 * How much a disk is used to doing, and so how much of its slowness the load explains. A sick disk
 * does no more than it used to. A busy one, or one that has met its limit, does.
 */
#ifndef MODEL_SLOWNESS_LOAD_H
#define MODEL_SLOWNESS_LOAD_H

#include <stdbool.h>

enum { FLOW_IOS, FLOW_READ_BYTES, FLOW_WRITE_BYTES, FLOWS };
enum { RATE_IOS, RATE_BYTES, RATES }; /* what a volume can be capped by */

/* Stored with the baseline. Zero it to start. */
struct usual_load {
	float flow[FLOWS]; /* a second: the mean over about the last `seconds` of health */
	float seconds;
	float log_ordinary[RATES]; /* log2, a second: so slow a mean that a burst leaves it alone */
	float ordinary_seconds;
};

/* What the disk did in one tick. */
struct load_tick {
	double seconds;
	double done[FLOWS];
	double discards, discard_bytes;
};

/* The last few seconds. Zero it to start. */
struct recent_load {
	double flow[FLOWS];	   /* a second, in the last tick */
	double mean_flow[FLOWS];   /* over the last few */
	double rate[RATES];	   /* a second, in the last tick */
	double rate_before[RATES]; /* in the one before */
	double well_rate[RATES];   /* just before the disk last turned slow */
	double served_rate[RATES]; /* likewise, but with any time at its cap */
	double discarding;	   /* 0 if there have been no discards to speak of */
};

void load_note(struct recent_load *recent, const struct load_tick *tick);

/* For a tick in which the disk was well, or at its cap, which never becomes its usual load. */
void load_learn(struct usual_load *usual, struct recent_load *recent, double seconds, bool capped);

/* Settles the ordinary load on what is known so far, which may be only `flow`. */
void load_assume_ordinary(struct usual_load *usual);

/* How many times slower the disk may rightly be, for a growth in throughput and for discards. */
double load_allowance(const struct usual_load *usual, const struct recent_load *recent);

/*
 * Whether the disk steadily delivers more than its ordinary load, as it does at a cap: with or
 * without a burst before, from credit or a write cache. `was_capped` asks for less steadiness.
 */
bool load_is_capped(const struct usual_load *usual, const struct recent_load *recent,
		    bool was_capped);

/* The longest that so much work could take under a cap that lets the ordinary load through. */
double load_wait_at_cap_ns(const struct usual_load *usual, double ios, double bytes);

/* Whether the throughput is what it was before the disk turned slow. */
bool load_is_unchanged(const struct recent_load *recent);

#endif
