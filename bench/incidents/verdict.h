/* Holds the agent's stalls against what really happened in a scene. */
#ifndef BENCH_INCIDENTS_VERDICT_H
#define BENCH_INCIDENTS_VERDICT_H

#include "bench/incidents/truth.h"
#include "model/stall/stall.h"

enum mark {
	MARK_LEFT_OUT, /* it stalled none of the regular users, and gets no other mark */
	MARK_COUNTED,
	MARK_RIGHT, /* the cause and the first culprit, of the stall that overlaps it most */
	MARK_NOT_FOUND,
	MARK_UNCLEAR,
	MARK_BY_NEIGHBOUR,
	/* These three are given if any stall that overlaps it does so. */
	MARK_PUT_DOWN_TO_DEVICE,
	MARK_BYSTANDER_BLAMED,
	MARK_CULPRIT_AS_VICTIM,
	MARK_RIVAL_RIGHT, /* left to the caller, who has all the scenes to tune the rival on */
	MARKS
};

struct run_verdict {
	bool marks[MARKS];
	struct stall_text said;

	/* The rival's: whose bytes rose most, and by what share of the disk's usual. */
	bool suspect_is_culprit;
	double suspect_share;
};

struct scene_verdict {
	struct run_verdict runs[MAX_RUNS];
	size_t run_count;
	size_t stalls, false_stalls; /* in a false one, no one but a culprit was stalled */
	double first_false_s;
	struct stall_text first_false;
};

struct scene_verdict verdict_of(const struct scene *scene, const struct truth *truth,
				const struct stall *stalls, size_t count);

#endif
