#include "bench/slowness/kinds.h"

#include "base/units.h"
#include "bench/slowness/changes.h"

#define SHORTEST_HISTORY_S 30
#define LONGEST_HISTORY_S 60
#define AFTER_S 120

/* A run's cost is its I/Os, so above this rate the phases are as short as they may be. */
#define HIGH_IOPS 10000
#define SHORT_AFTER_S 45

#define TEST_IOPS 2000

const struct kind kinds[] = {
	{.name = "evenly slow", .sick = true, .even = true, .change = evenly_slow},
	{.name = "slow in bouts", .sick = true, .change = slow_in_bouts},
	{.name = "freezes", .sick = true, .change = freezing},
	{.name = "freezes 2 s in 5", .sick = true, .change = freezing_2_s_in_5},
	{.name = "slow tail", .sick = true, .change = slow_tail},
	{.name = "slow reads", .sick = true, .change = slow_reads},
	{.name = "bad die", .sick = true, .change = bad_die},
	{.name = "lost write cache", .sick = true, .change = lost_write_cache},
	{.name = "slow flushes", .sick = true, .change = slow_flushes},
	{.name = "slow NVMe flushes", .sick = true, .change = slow_nvme_flushes},
	{.name = "hung flush", .sick = true, .change = hung_flush},
	{.name = "slow, with discards", .sick = true, .even = true, .change = slow_with_discards},
	{.name = "slow at a few IOPS", .sick = true, .change = slow_at_few_iops},
	{.name = "failing I/O", .sick = true, .change = failing},
	{.name = "sparse failures", .sick = true, .change = sparse_failures},
	{.name = "slow flash said to rotate",
	 .sick = true,
	 .even = true,
	 .change = flash_said_to_rotate},
	{.name = "slow hard disk", .sick = true, .even = true, .change = slow_hard_disk},
	{.name = "slow in a closed loop",
	 .sick = true,
	 .even = true,
	 .change = slow_in_a_closed_loop},
	{.name = "slow as if capped", .sick = true, .change = slow_as_if_capped},
	{.name = "slow parallel NVMe", .sick = true, .even = true, .change = slow_parallel_nvme},
	{.name = "slow NVMe, evenly paced", .sick = true, .even = true, .change = slow_paced_nvme},
	{.name = "slow, yet under 1 ms",
	 .sick = true,
	 .even = true,
	 .change = slow_but_under_a_millisecond},
	{.name = "slow, agent starved", .sick = true, .change = slow_and_agent_starved},
	{.name = "slow decay", .sick = true, .change = slow_decay},
	{.name = "slow as the load rises", .sick = true, .change = slow_as_the_load_rises},
	{.name = "slow during a new heavy job", .sick = true, .change = slow_during_a_new_job},
	{.name = "unchanged", .change = unchanged},
	{.name = "IOPS cap", .change = iops_cap},
	{.name = "bytes cap", .change = bytes_cap},
	{.name = "new bursts meet a cap", .change = bursts_meet_a_cap},
	{.name = "speed wanders", .change = wandering},
	{.name = "SLC cache runs out", .change = write_cache_runs_out},
	{.name = "consumer cache fills", .change = consumer_cache_fills},
	{.name = "GC begins, saturated", .change = collection_under_saturation},
	{.name = "GC begins, paced", .change = collection_under_paced_writes},
	{.name = "garbage collection", .change = regular_pauses},
	{.name = "flash turns random", .change = flash_turns_random},
	{.name = "hard disk turns random", .change = hard_disk_turns_random},
	{.name = "writes turn random", .change = writes_turn_random},
	{.name = "deeper queue", .change = deeper_queue},
	{.name = "mixed load saturates", .change = mixed_load_saturates},
	{.name = "batches", .change = batches},
	{.name = "backup", .change = backup},
	{.name = "more fsync", .change = more_fsync},
	{.name = "fsync every write", .change = fsync_every_write},
	{.name = "fstrim", .change = fstrim},
	{.name = "waking", .change = waking},
	{.name = "sleeps between reads", .change = sleeps_between_reads},
	{.name = "hiccups", .change = hiccups},
	{.name = "agent starved or losing", .change = agent_starved},
	{.name = "burst credit runs out", .hard = true, .change = credit_runs_out},
	{.name = "only ever seen bursting", .hard = true, .change = credit_runs_out_unseen},
};

const size_t kind_count = COUNT_OF(kinds);

void case_carry_on(struct sim_case *drawn)
{
	drawn->after = drawn->before;
	drawn->after.seconds = AFTER_S;
}

void case_only_job(struct sim_case *drawn, struct sim_job job)
{
	drawn->before.jobs[JOB_READS] = job;
	drawn->before.jobs[JOB_WRITES].depth = 0;
	case_carry_on(drawn);
}

/* The reads are paced, Poisson, in batches or flat out. */
void case_on_disk(struct sim_case *drawn, struct draw *draw, struct sim_disk disk)
{
	struct sim_job *jobs = drawn->before.jobs, *reads = &jobs[JOB_READS];
	uint32_t bytes = chance(draw, 0.6) ? 4 * KIB : size_between(draw, 8 * KIB, 32 * KIB);

	drawn->before.disk = disk;
	*reads = draw_steady(draw, &disk, IO_READ, bytes, LEAST_IOPS, 0.6);
	jobs[JOB_WRITES] = (struct sim_job){0};
	if (chance(draw, 0.3)) {
		jobs[JOB_WRITES] = draw_steady(draw, &disk, IO_WRITE, 16 * KIB, INFINITY, 0.2);
		jobs[JOB_WRITES].rate = fmin(jobs[JOB_WRITES].rate, reads->rate / 4);
	}
	if (chance(draw, 0.2)) {
		reads->depth = count_between(draw, 1, 32);
		*reads = flat_out(&disk, *reads, draw->most_iops);
	} else if (chance(draw, 0.25)) {
		reads->batch = (unsigned)fmin(count_between(draw, 2, 64), reads->rate / 2);
		reads->depth += reads->batch;
	}
	case_carry_on(drawn);
}

static double iops_of(const struct sim_phase *phase)
{
	double iops = 0;

	for (unsigned j = 0; j < SIM_JOBS; j++)
		if (phase->jobs[j].depth)
			iops += job_iops(&phase->disk, &phase->jobs[j]);
	return iops;
}

struct sim_case kind_draw(const struct kind *kind, uint64_t seed, double most_iops)
{
	struct draw draw = draw_new(seed, (uint64_t)(kind - kinds), most_iops);
	struct sim_case drawn = {.seed = random_next(&draw.random), .sick = kind->sick};

	drawn.before.seconds = (int)count_between(&draw, SHORTEST_HISTORY_S, LONGEST_HISTORY_S);
	case_on_disk(&drawn, &draw, draw_disk(&draw, FASTEST_SERVICE, SLOWEST_SERVICE));
	kind->change(&drawn, &draw);
	if (iops_of(&drawn.before) > HIGH_IOPS)
		drawn.before.seconds = SHORTEST_HISTORY_S;
	if (iops_of(&drawn.after) > HIGH_IOPS && drawn.after.seconds == AFTER_S && !kind->sick &&
	    !kind->hard)
		drawn.after.seconds = SHORT_AFTER_S;
	return drawn;
}

struct simulator kind_simulate(const struct kind *kind, uint64_t seed, size_t *first)
{
	struct sim_case drawn = kind_draw(kind, seed, TEST_IOPS);

	*first = (size_t)drawn.before.seconds;
	return case_simulate(&drawn, NULL, &(struct case_times){0});
}
