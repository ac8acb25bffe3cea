/* A drive's health, assessed from its latest SMART reading and the ones before it. */
#ifndef MODEL_FAILURE_HEALTH_HEALTH_H
#define MODEL_FAILURE_HEALTH_HEALTH_H

#include "model/failure/reading.h"

#define HEALTH_MAX_REASONS 16
#define HEALTH_MAX_OPINIONS 3

/* Only the drive's own report gives `failing`, which pages. Heat and rated wear alone do not. */
enum health_level { HEALTH_UNKNOWN, HEALTH_OK, HEALTH_WARNING, HEALTH_FAILING };

struct health {
	enum health_level level;
	char basis[280];      /* what data and model the assessment rests on */
	bool has_risk, alarm; /* from a failure model */
	double risk;

	/* What the papers' models say, which never changes the level. */
	size_t opinion_count;
	struct health_opinion {
		const char *method;
		double risk;
		bool alarm;
	} opinions[HEALTH_MAX_OPINIONS];

	size_t count, by_level[HEALTH_FAILING + 1];
	char reasons[HEALTH_MAX_REASONS][200]; /* the most serious first */
};

const char *health_name(enum health_level level);

/* Adds a reason, and raises the level to at least `level`. */
PRINTF_LIKE(3)
void health_add(struct health *health, enum health_level level, const char *format, ...);

/* `readings` are of one drive, oldest first, and the last is the one assessed. */
void health_assess(struct health *health, const struct reading *readings, size_t count);

/*
 * Copies into a new reading the bad news of the one before on which it is silent, such as a failed
 * self-test that has left the log, and notes when its counters last moved. Call it before storing
 * `now`, so that thinning cannot lose that.
 */
void health_carry_forward(struct reading *now, const struct reading *before);

/*
 * For a poll that gave nothing to assess, so that `health` is `unknown` and says why. If the `last`
 * health, whether assessed or kept, was `warning` or `failing`, it stands, with those words added.
 */
void health_keep_bad_news(struct health *health, const struct health *last);

/* The words that `basis` starts with, for a drive with that many readings. */
const char *health_sources(size_t count);

#endif
