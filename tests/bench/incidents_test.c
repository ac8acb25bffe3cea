/* The simulated benchmark of stalls must plant what it says, and be able to fail the agent. */
#include <stdio.h>

#include "base/units.h"
#include "bench/incidents/verdict.h"
#include "tests/support/support.h"

static struct scene scene;
static struct truth truth;

static void play(const struct incident_kind *kind, uint64_t seed)
{
	struct simulator sim = simulator_unwatched(seed);

	scene = scene_draw(kind, seed, 500);
	truth = truth_new(scene.phase.seconds);
	sim.observer = (struct sim_observer){.see = truth_see, .context = &truth};
	scene_play(&scene, &sim);
	simulator_free(&sim);
}

Test(incident_bench, most_incidents_of_each_kind_stall_someone)
{
	for (size_t k = 0; k < incident_kind_count; k++) {
		int counted = 0;

		for (uint64_t seed = 1; seed <= 5; seed++) {
			play(&incident_kinds[k], seed);
			counted +=
				verdict_of(&scene, &truth, NULL, 0).runs[0].marks[MARK_NOT_FOUND];
			truth_free(&truth);
		}
		cr_expect_geq(counted, 3, "%s", incident_kinds[k].name);
	}
}

/* Job N has owner N + 1. The reader takes 1 ms, but `slow_ms` while the culprit writes. */
static void make_up(int64_t slow_ms, double seconds)
{
	scene = (struct scene){
		.runs = {{.start = 40, .end = 40 + seconds}}, .run_count = 1, .cause = "writes"};
	for (uint32_t j = 0; j < ROLES; j++)
		scene.phase.jobs[j] = (struct sim_job){.depth = 1, .owner = j + 1};
	truth = truth_new(60);
	for (int64_t ms = 0; ms < 60000; ms += 10) {
		bool during = ms >= 40000 && (double)ms < 40000 + 1000 * seconds;

		truth_see(&truth, &(struct io){.issue_ns = ms * NS_PER_MS,
					       .latency_ns = (during ? slow_ms : 1) * NS_PER_MS,
					       .pid = SIM_FIRST_PID + READER});
	}
}

static bool counts(int64_t slow_ms, double seconds)
{
	make_up(slow_ms, seconds);
	bool counted = verdict_of(&scene, &truth, NULL, 0).runs[0].marks[MARK_COUNTED];
	truth_free(&truth);
	return counted;
}

Test(incident_bench, an_incident_counts_if_it_holds_an_io_or_lasts)
{
	cr_assert(counts(60, 0.01) && counts(12, 1.5));
	cr_assert(!counts(40, 0.5) && !counts(8, 10));
}

static struct scene_verdict judged(int start_s, enum stall_cause cause, enum role culprit,
				   enum role victim)
{
	struct stall stall = {.start_ns = start_s * NS_PER_S,
			      .end_ns = (start_s + 2) * NS_PER_S,
			      .cause = cause,
			      .victim_count = 1,
			      .culprit_count = cause != CAUSE_DEVICE};

	snprintf(stall.culprits[0].owner.name, OWNER_NAME_BYTES, "%u", culprit + 1);
	snprintf(stall.victims[0].owner.name, OWNER_NAME_BYTES, "%u", victim + 1);
	return verdict_of(&scene, &truth, &stall, 1);
}

Test(incident_bench, each_part_of_an_answer_is_judged)
{
	make_up(100, 2);
	struct scene_verdict right = judged(40, CAUSE_WRITES, CULPRIT, READER);
	struct scene_verdict bystander = judged(40, CAUSE_WRITES, STREAM, READER);
	struct scene_verdict device = judged(40, CAUSE_DEVICE, CULPRIT, CULPRIT);
	struct scene_verdict elsewhere = judged(50, CAUSE_WRITES, CULPRIT, READER);

	cr_assert(right.runs[0].marks[MARK_RIGHT] && !right.false_stalls);
	for (enum mark mark = MARK_PUT_DOWN_TO_DEVICE; mark <= MARK_CULPRIT_AS_VICTIM; mark++)
		cr_assert(!right.runs[0].marks[mark]);
	cr_assert(!judged(40, CAUSE_READS, CULPRIT, READER).runs[0].marks[MARK_RIGHT]);
	cr_assert(!bystander.runs[0].marks[MARK_RIGHT] &&
		  bystander.runs[0].marks[MARK_BYSTANDER_BLAMED]);
	cr_assert(device.runs[0].marks[MARK_PUT_DOWN_TO_DEVICE] &&
		  device.runs[0].marks[MARK_CULPRIT_AS_VICTIM]);
	cr_assert(elsewhere.runs[0].marks[MARK_NOT_FOUND] && elsewhere.false_stalls == 1);
	truth_free(&truth);
}
