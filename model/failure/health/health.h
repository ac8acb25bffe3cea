/* One answer for a drive, from what it says of itself now and what it said before. */
#ifndef MODEL_FAILURE_HEALTH_HEALTH_H
#define MODEL_FAILURE_HEALTH_HEALTH_H

#include "model/failure/reading.h"

#define HEALTH_MAX_REASONS 16

/* `failing` is for a page, and takes the drive's own word. All that we infer is a `warning`. */
enum health_level { HEALTH_UNKNOWN, HEALTH_OK, HEALTH_WARNING, HEALTH_FAILING };

struct health {
	enum health_level level;
	char basis[280];
	bool has_risk, alarm; /* from a failure model */
	double risk;
	size_t count, by_level[HEALTH_FAILING + 1];
	char reasons[HEALTH_MAX_REASONS][200]; /* the gravest first */
};

const char *health_name(enum health_level level);

/* Raises the level to at least that. */
PRINTF_LIKE(3)
void health_add(struct health *health, enum health_level level, const char *format, ...);

/* `readings` are of one drive, oldest first, and the last is the one judged. */
void health_judge(struct health *health, const struct reading *readings, size_t count);

/* The start of a basis, for a drive with that many readings. */
const char *health_sources(size_t count);

#endif
