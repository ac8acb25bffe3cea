/*
 * What latency a disk gives at each kind of load, and how a recent interval compares. I/Os
 * are sorted into cells by direction, size and the work that was ahead of them, and only like is
 * compared with like.
 */
#ifndef MODEL_SLOWNESS_BASELINE_H
#define MODEL_SLOWNESS_BASELINE_H

#include "model/latency/threshold.h"

/* The first is for an idle disk, then each doubles the work ahead. The last is after a rest. */
#define BASELINE_DEPTHS 16
#define BASELINE_CELLS ((size_t)THRESHOLD_CLASSES * BASELINE_DEPTHS)

enum { FLOW_IOS, FLOW_READ_BYTES, FLOW_WRITE_BYTES, FLOWS };

/* A long-term record, or a recent interval (a spell) of a few seconds. Zero it to start. */
struct baseline {
	float weight[BASELINE_CELLS];
	float log_latency[BASELINE_CELLS]; /* the mean of log2 nanoseconds */
	float log_work[BASELINE_CELLS];	   /* and of log2 pages: the I/O's own, and those ahead */
	float seconds;
	float flow[FLOWS]; /* the mean, a second */
};

void baseline_add_io(struct baseline *spell, const struct io *io);

/*
 * Adds time in which the disk did that much in all, of which the I/Os added may be only a sample.
 */
void baseline_add_time(struct baseline *spell, double seconds, const double done[FLOWS]);

double baseline_count(const struct baseline *spell);

/*
 * How many times slower a spell was than expected, erring low. NaN if there is too little to say.
 */
struct comparison {
	double ratio;
	double despite_load; /* the same, less all that a growth in throughput could explain */
};

struct comparison baseline_compare(const struct baseline *usual, const struct baseline *spell,
				   bool seeks);

/* With `only_new`, cells that are already known stay as they are. */
void baseline_learn(struct baseline *usual, const struct baseline *spell, bool only_new);
void baseline_learn_flow(struct baseline *usual, double seconds, const double done[FLOWS]);

/* What is typical of a group of disks: the median of each cell over those that know it. */
#define BASELINE_MAX_PEERS 32
void baseline_of_peers(struct baseline *typical, const struct baseline *const *peers, size_t count);

/* A safetensors file. `event_open` is stored too, so that an event can be ended after a crash. */
int baseline_save(const struct baseline *usual, bool event_open, const char *path,
		  struct error *err);
int baseline_load(struct baseline *usual, bool *event_open, const char *path, struct error *err);

#endif
