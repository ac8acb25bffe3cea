/* One disk and its users: half a minute of history, and then an incident. Times are in seconds. */
#ifndef BENCH_INCIDENTS_SCENE_H
#define BENCH_INCIDENTS_SCENE_H

#include "bench/sim/draw.h"

#define HISTORY_S 30
#define MAX_RUNS 3

/* The places of the jobs. Their owners' numbers say nothing of these. */
enum role { READER, STREAM, JOURNAL, BURSTY, NEWCOMER, CULPRIT, ROLES };

struct scene_span {
	double start, end;
};

struct scene {
	struct sim_phase phase;
	uint64_t seed;

	struct scene_span runs[MAX_RUNS]; /* each is scored as an incident */
	size_t run_count;
	const char *cause, *other_cause; /* that are right, by stall_cause_name */

	/* What else changes during a run, beside the jobs that start and stop by themselves. */
	struct sim_disk during;
	bool freezes;
	double rise; /* of the steady jobs' rates; 0 for none */
};

struct incident_kind {
	const char *name;
	void (*plant)(struct scene *scene, struct draw *draw);
};

extern const struct incident_kind incident_kinds[];
extern const size_t incident_kind_count;

struct scene scene_draw(const struct incident_kind *kind, uint64_t seed, double most_iops);

/* The culprit's owner, or 0 if there is none. */
uint32_t scene_culprit(const struct scene *scene);

/* Whether the culprit has the name of one of the regular users. */
bool scene_has_namesake(const struct scene *scene);

void scene_play(const struct scene *scene, struct simulator *simulator);

/* For the kinds: starts again on that disk, with its regular users and one run of 2 to 15 s. */
void scene_set(struct scene *scene, struct draw *draw, struct sim_disk disk);

#endif
