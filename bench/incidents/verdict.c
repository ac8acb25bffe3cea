#include "bench/incidents/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

#define SLACK_S 0.25 /* by which a stall's times may be off */

static struct scene_span span_of(const struct stall *stall)
{
	return (struct scene_span){.start = (double)stall->start_ns / NS_PER_S,
				   .end = (double)stall->end_ns / NS_PER_S};
}

/* Negative if they are apart. */
static double overlap(struct scene_span a, struct scene_span b)
{
	return fmin(a.end, b.end) - fmax(a.start, b.start);
}

static uint32_t number_of(const struct owner *owner)
{
	return (uint32_t)strtoul(owner->name, NULL, 10);
}

static bool has_cause(const struct stall *stall, const char *cause)
{
	return cause && strcmp(stall_cause_name(stall->cause), cause) == 0;
}

static bool stalled_a_regular(const struct scene *scene, const struct truth *truth,
			      struct scene_span run)
{
	for (enum role role = READER; role < NEWCOMER; role++)
		if (scene->phase.jobs[role].owner != scene_culprit(scene) &&
		    truth_was_stalled(truth, role, run))
			return true;
	return false;
}

/* Those that an unclear stall names are suspects, and are not blamed. */
static void mark_wrongs(bool *marks, const struct scene *scene, const struct stall *stall)
{
	uint32_t culprit = scene_culprit(scene);

	marks[MARK_PUT_DOWN_TO_DEVICE] |= culprit && has_cause(stall, "device");
	for (size_t c = 0; c < stall->culprit_count && !has_cause(stall, "unclear"); c++)
		marks[MARK_BYSTANDER_BLAMED] |= number_of(&stall->culprits[c].owner) != culprit;
	/* A namesake's regular I/O may truly have suffered. */
	for (size_t v = 0; v < stall->victim_count && culprit && !scene_has_namesake(scene); v++)
		marks[MARK_CULPRIT_AS_VICTIM] |= number_of(&stall->victims[v].owner) == culprit;
}

static void judge_run(struct run_verdict *verdict, const struct scene *scene, struct scene_span run,
		      const struct stall *stalls, size_t count)
{
	const struct stall *chief = NULL;
	bool *marks = verdict->marks;

	for (const struct stall *stall = stalls; stall < stalls + count; stall++) {
		double shared = overlap(run, span_of(stall));

		if (shared > 0)
			mark_wrongs(marks, scene, stall);
		if (shared > (chief ? overlap(run, span_of(chief)) : -SLACK_S))
			chief = stall;
	}
	marks[MARK_BY_NEIGHBOUR] = scene_culprit(scene);
	marks[MARK_NOT_FOUND] = !chief;
	if (!chief)
		return;
	mark_wrongs(marks, scene, chief);
	verdict->said = stall_explanation(chief);
	marks[MARK_UNCLEAR] = has_cause(chief, "unclear");
	marks[MARK_RIGHT] =
		(has_cause(chief, scene->cause) || has_cause(chief, scene->other_cause)) &&
		(chief->culprit_count ? number_of(&chief->culprits[0].owner) : 0) ==
			scene_culprit(scene);
}

/* Read and written, as iotop counts them. */
static double bytes_a_second(const struct truth *truth, enum role role, struct scene_span span)
{
	return (truth_sum(truth, role, IO_READ, span).bytes +
		truth_sum(truth, role, IO_WRITE, span).bytes) /
	       (span.end - span.start);
}

static void find_suspect(struct run_verdict *verdict, const struct scene *scene,
			 const struct truth *truth, struct scene_span run)
{
	double rises[ROLES + 1] = {0}, usual = 0;
	uint32_t suspect = 0;

	for (enum role role = READER; role < ROLES; role++) {
		double was = bytes_a_second(truth, role,
					    (struct scene_span){.start = 0, .end = HISTORY_S});

		rises[scene->phase.jobs[role].owner] += bytes_a_second(truth, role, run) - was;
		usual += was;
	}
	for (uint32_t owner = 1; owner <= ROLES; owner++)
		suspect = rises[owner] > rises[suspect] ? owner : suspect;
	verdict->suspect_is_culprit = suspect && suspect == scene_culprit(scene);
	verdict->suspect_share = rises[suspect] / usual;
}

static bool is_real(const struct truth *truth, const struct stall *stall)
{
	struct scene_span span = span_of(stall);

	span.start -= SLACK_S;
	span.end += SLACK_S;
	for (enum role role = READER; role < CULPRIT; role++)
		if (truth_was_stalled(truth, role, span))
			return true;
	return false;
}

struct scene_verdict verdict_of(const struct scene *scene, const struct truth *truth,
				const struct stall *stalls, size_t count)
{
	struct scene_verdict verdict = {.run_count = scene->run_count, .stalls = count};

	for (size_t r = 0; r < scene->run_count; r++) {
		struct run_verdict *run = &verdict.runs[r];

		run->marks[MARK_COUNTED] = stalled_a_regular(scene, truth, scene->runs[r]);
		run->marks[MARK_LEFT_OUT] = !run->marks[MARK_COUNTED];
		if (run->marks[MARK_LEFT_OUT])
			continue;
		judge_run(run, scene, scene->runs[r], stalls, count);
		find_suspect(run, scene, truth, scene->runs[r]);
	}
	for (const struct stall *stall = stalls; stall < stalls + count; stall++) {
		if (is_real(truth, stall) || verdict.false_stalls++)
			continue;
		verdict.first_false_s = span_of(stall).start;
		verdict.first_false = stall_explanation(stall);
	}
	return verdict;
}
