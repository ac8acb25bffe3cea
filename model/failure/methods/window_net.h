/* What SiaDFP and Early Bird share: a net that reads a drive's last days, scaled to 0 to 1. */
#ifndef MODEL_FAILURE_METHODS_WINDOW_NET_H
#define MODEL_FAILURE_METHODS_WINDOW_NET_H

#include "model/failure/methods/method.h"
#include "model/nn/tape.h"

#define WINDOW_MAX_DAYS 60
#define WINDOW_MAX_TRACKS 24
#define WINDOW_MAX_BATCH 128

/* One input of the net: a column's level or its daily change, and how it is scaled. */
struct track {
	size_t column;
	bool is_change;
	float low, span, usual; /* `usual` stands in for what is unknown */
};

struct track track_fit(const struct cohort *cohort, size_t column, bool is_change);

struct track_day {
	float value, missing, change_point;
};

/*
 * Fills track_days[days], `stride` apart, with the days up to `row`, as they were known then.
 * Before a short history its first level is repeated, marked as missing.
 */
void track_read(const struct track *track, const struct series *drive, size_t row, size_t days,
		struct track_day *track_days, size_t stride);

struct window_net {
	size_t days, count;
	struct track tracks[WINDOW_MAX_TRACKS];
	struct nn_net *net;
	struct nn_tape *tape;
	size_t batch; /* the samples that the tape holds */
};

/* How a method lays track_days[days][count] into one or more samples of the tape. */
struct window_layout {
	size_t samples;
	void (*load)(const struct window_net *net, const struct track_day *track_days,
		     size_t sample);
	float (*score)(const float *outputs);
};

/* `days`, `count` and `tracks` must be set. */
int window_net_build(struct window_net *net, const char *description, struct random *random,
		     struct error *err);
void window_net_release(void *learner);

void window_net_read(const struct window_net *net, const struct series *drive, size_t row,
		     struct track_day *track_days);

/* Sometimes marks a column as missing, so that the net learns to score drives that lack one. */
void window_net_drop_column(const struct window_net *net, struct track_day *track_days,
			    struct random *random);

void window_net_score(const struct window_net *net, const struct window_layout *layout,
		      const struct series *drive, size_t first, float *scores);

struct window_schedule {
	size_t steps;
	float rate, decay;

	/* Loads a batch, runs it forward, and fills in the loss's gradient for each output. */
	void (*step)(void *context, float *d_outputs);
	void *context;
};

int window_net_learn(struct window_net *net, struct window_schedule schedule, struct error *err);

void window_net_put(const void *learner, struct safetensors *file);
int window_net_get(struct window_net *net, const struct safetensors *file, size_t width,
		   struct error *err);

#endif
