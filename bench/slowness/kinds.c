#include "bench/slowness/kinds.h"

#include <math.h>

#include "base/units.h"

#define AFTER_S 120

/* Uniform in the logarithm. */
static double between(struct random *random, double low, double high)
{
	return low * pow(high / low, random_unit(random));
}

static unsigned count_between(struct random *random, unsigned low, unsigned high)
{
	return (unsigned)between(random, low, high + 1);
}

static bool chance(struct random *random, double share)
{
	return random_unit(random) < share;
}

/* Flash or a cloud volume, serial or parallel, under a light load or a closed loop. */
static struct sim_case healthy_case(struct random *random)
{
	static const unsigned channels[] = {1, 4, 16, 0};
	struct sim_phase phase = {.seconds = (int)between(random, 40, 100)};
	struct sim_disk *disk = &phase.disk;
	struct sim_job *reads = &phase.jobs[0];

	disk->service = between(random, 0.2e-3, 4e-3);
	disk->spread = between(random, 0.05, 0.6);
	disk->speed = between(random, 200e6, 2e9);
	disk->channels = channels[random_below(random, COUNT_OF(channels))];
	disk->flush = disk->service * between(random, 1, 4);
	disk->discard = disk->service;
	disk->tail_share = chance(random, 0.5) ? between(random, 0.001, 0.02) : 0;
	disk->tail = disk->service * between(random, 4, 20);
	*reads = (struct sim_job){IO_READ, 4096U << random_below(random, 4)};
	reads->depth = count_between(random, 1, 128);
	reads->rate = fmax(between(random, 0.03, 0.4) / disk->service, 20);
	reads->paced = chance(random, 0.4);
	if (chance(random, 0.3))
		phase.jobs[1] = (struct sim_job){IO_WRITE, 16384, 16, reads->rate / 4};
	if (chance(random, 0.2)) {
		reads->rate = 0;
		reads->depth = count_between(random, 1, 4);
	}
	struct sim_case drawn = {phase, phase};
	drawn.after.seconds = AFTER_S;
	return drawn;
}

/* For a kind that has changed the healthy phase. */
static void carry_on(struct sim_case *drawn)
{
	drawn->after = drawn->before;
	drawn->after.seconds = AFTER_S;
}

static void only_job(struct sim_case *drawn, struct sim_job job)
{
	drawn->before.jobs[0] = job;
	drawn->before.jobs[1].depth = 0;
	carry_on(drawn);
}

static void evenly_slow(struct sim_case *drawn, struct random *random)
{
	drawn->after.disk.slower = between(random, 6, 100);
}

static void slow_in_bouts(struct sim_case *drawn, struct random *random)
{
	drawn->after.disk.slower = between(random, 10, 100);
	drawn->after.disk.period = between(random, 3, 60);
	drawn->after.disk.bout = drawn->after.disk.period * between(random, 0.5, 0.9);
}

static void freezing(struct sim_case *drawn, struct random *random)
{
	drawn->after.disk.freezes = true;
	drawn->after.disk.period = between(random, 2, 30);
	drawn->after.disk.bout = drawn->after.disk.period * between(random, 0.6, 0.95);
}

static void slow_tail(struct sim_case *drawn, struct random *random)
{
	drawn->after.disk.tail_share = between(random, 0.08, 0.3);
	drawn->after.disk.tail = drawn->after.disk.service * between(random, 80, 400);
}

static void slow_flushes(struct sim_case *drawn, struct random *random)
{
	drawn->before.jobs[1] = (struct sim_job){IO_WRITE, 4096, 4, 20};
	drawn->before.jobs[2] = (struct sim_job){IO_FLUSH, 0, 1, between(random, 2, 30)};
	carry_on(drawn);
	drawn->after.disk.flush = between(random, 0.2, 2);
}

static void hung_flush(struct sim_case *drawn, struct random *random)
{
	slow_flushes(drawn, random);
	drawn->after.disk.flush = 1e4;
}

static void slow_with_discards(struct sim_case *drawn, struct random *random)
{
	drawn->before.jobs[2] = (struct sim_job){IO_DISCARD, 4096U << random_below(random, 6), 1};
	drawn->before.jobs[2].rate = between(random, 3, 30);
	carry_on(drawn);
	drawn->after.disk.slower = between(random, 15, 60);
}

static void slow_at_few_iops(struct sim_case *drawn, struct random *random)
{
	only_job(drawn, (struct sim_job){IO_READ, 4096, 4, between(random, 2, 10),
					 drawn->before.jobs[0].paced});
	drawn->after.disk.service = between(random, 0.05, 0.3);
}

static void failing(struct sim_case *drawn, struct random *random)
{
	drawn->after.disk.fail_share = fmin(between(random, 0.3, 3), 1);
	drawn->after.disk.fail = between(random, 0.001, 5);
}

static void flash_said_to_rotate(struct sim_case *drawn, struct random *random)
{
	drawn->rotational = true;
	drawn->before.disk.service = between(random, 0.1e-3, 0.8e-3);
	drawn->before.disk.tail = 10 * drawn->before.disk.service;
	only_job(drawn, (struct sim_job){IO_READ, 4096, 8, between(random, 30, 300)});
	drawn->after.disk.service = between(random, 6e-3, 20e-3);
}

static struct sim_disk hard_disk(struct random *random)
{
	return (struct sim_disk){between(random, 6e-3, 15e-3), 0.4, 150e6, 1, .reorders = true};
}

static void slow_hard_disk(struct sim_case *drawn, struct random *random)
{
	drawn->rotational = true;
	drawn->before.disk = hard_disk(random);
	only_job(drawn, (struct sim_job){IO_READ, 16384, 32, between(random, 10, 50)});
	drawn->after.disk.slower = between(random, 6, 30);
}

static void slow_in_a_closed_loop(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.service = between(random, 1e-3, 4e-3);
	only_job(drawn, (struct sim_job){IO_READ, 4096, count_between(random, 4, 32)});
	evenly_slow(drawn, random);
}

/* It serves at a flat rate, as a capped volume does, but below what it used to. */
static void slow_as_if_capped(struct sim_case *drawn, struct random *random)
{
	double rate = between(random, 0.03, 0.2) / drawn->before.disk.service;

	only_job(drawn, (struct sim_job){IO_READ, 4096, count_between(random, 1, 64), rate});
	drawn->after.disk.cap_iops = rate * between(random, 0.2, 0.9);
}

static void slow_parallel_nvme(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk = (struct sim_disk){between(random, 80e-6, 200e-6), 0.3, 3e9};
	drawn->before.seconds = 40;
	only_job(drawn, (struct sim_job){IO_READ, 4096, 1024, between(random, 2000, 15000)});
	drawn->after.disk.service = between(random, 2e-3, 20e-3);
	drawn->after.seconds = 40;
}

static void slow_and_agent_starved(struct sim_case *drawn, struct random *random)
{
	evenly_slow(drawn, random);
	drawn->after.starved = true;
}

static void boiling_frog(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.service = between(random, 0.5e-3, 2e-3);
	only_job(drawn, (struct sim_job){IO_READ, 4096, 16, between(random, 20, 60)});
	drawn->after.disk.doubles_in = between(random, 60, 900);
	drawn->after.seconds = (int)(4 * drawn->after.disk.doubles_in);
}

static void slow_paced_nvme(struct sim_case *drawn, struct random *random)
{
	slow_parallel_nvme(drawn, random);
	drawn->before.jobs[0].paced = drawn->after.jobs[0].paced = true;
}

static void slow_as_the_load_rises(struct sim_case *drawn, struct random *random)
{
	evenly_slow(drawn, random);
	drawn->after.jobs[0].rate *= between(random, 1.5, 4);
}

static void slow_but_under_a_millisecond(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk = (struct sim_disk){between(random, 50e-6, 100e-6), 0.3, 3e9};
	only_job(drawn, (struct sim_job){IO_READ, 4096, 64, between(random, 200, 1000)});
	drawn->after.disk.slower = between(random, 5, 10);
}

static void unchanged(struct sim_case *drawn, struct random *random)
{
}

static void meet_a_cap(struct sim_case *drawn, struct random *random, bool by_bytes, double credit)
{
	struct sim_disk *disk = &drawn->before.disk;
	double cap = by_bytes ? between(random, 20, 500) : between(random, 100, 3000);
	uint32_t bytes = by_bytes ? 65536U << random_below(random, 5) : 4096;

	disk->channels = 0;
	disk->service = between(random, 0.4e-3, 2e-3);
	*(by_bytes ? &disk->cap_bytes : &disk->cap_iops) = by_bytes ? cap * bytes : cap;
	disk->credit = credit;
	disk->refill = chance(random, 0.3) ? between(random, 0.01, 0.1) : 0;
	only_job(drawn,
		 (struct sim_job){IO_READ, bytes, count_between(random, 4, 128),
				  cap * between(random, 0.2, 0.75), drawn->before.jobs[0].paced});
	drawn->after.jobs[0].rate = cap * between(random, 1, 5);
}

static void iops_cap(struct sim_case *drawn, struct random *random)
{
	meet_a_cap(drawn, random, false, between(random, 0.01, 1));
}

static void bytes_cap(struct sim_case *drawn, struct random *random)
{
	meet_a_cap(drawn, random, true, between(random, 0.01, 1));
}

static void credit_runs_out(struct sim_case *drawn, struct random *random)
{
	meet_a_cap(drawn, random, chance(random, 0.5), between(random, 5, 60));
}

/* The cache is a bucket that fills at the speed of the flash behind it. */
static void write_cache_runs_out(struct sim_case *drawn, struct random *random)
{
	double flash = between(random, 150e6, 600e6);

	drawn->before.disk = (struct sim_disk){100e-6, 0.4, flash * between(random, 2, 8), 16,
					       .cap_bytes = flash};
	drawn->before.disk.credit = between(random, 10, 60);
	drawn->before.jobs[1] = (struct sim_job){IO_WRITE, 1 << 20, 8, between(random, 3, 30)};
	drawn->before.jobs[0].rate = between(random, 50, 500);
	carry_on(drawn);
	drawn->after.jobs[1].rate = 0;
}

static void flash_turns_random(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.service = between(random, 20e-6, 100e-6);
	drawn->before.disk.tail_share = 0;
	only_job(drawn, (struct sim_job){IO_READ, 4096, count_between(random, 1, 8),
					 between(random, 100, 3000), .sequential = true});
	drawn->after.jobs[0].sequential = false;
	drawn->after.disk.service = between(random, 0.2e-3, 0.9e-3);
}

static void hard_disk_turns_random(struct sim_case *drawn, struct random *random)
{
	struct sim_disk seeking = hard_disk(random);

	drawn->rotational = true;
	drawn->before.disk = (struct sim_disk){between(random, 0.1e-3, 0.4e-3), 0.3, 150e6, 1};
	only_job(drawn, (struct sim_job){IO_READ, 4096U << random_below(random, 6),
					 count_between(random, 1, 32), between(random, 50, 800),
					 .sequential = true});
	drawn->after.jobs[0].sequential = false;
	drawn->after.disk = seeking;
}

static void deeper_queue(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.channels = count_between(random, 1, 8);
	drawn->before.disk.service = fmax(drawn->before.disk.service, 0.5e-3);
	carry_on(drawn);
	drawn->after.jobs[0].rate = 0;
	drawn->after.jobs[0].depth = count_between(random, 8, 256);
}

static void batches(struct sim_case *drawn, struct random *random)
{
	drawn->after.jobs[0].batch = count_between(random, 8, 128);
	drawn->after.jobs[0].depth = drawn->after.jobs[0].rate > 0 ? 256 : 1;
}

static void backup(struct sim_case *drawn, struct random *random)
{
	drawn->after.jobs[2] =
		(struct sim_job){chance(random, 0.5) ? IO_READ : IO_WRITE,
				 131072U << random_below(random, 4), .sequential = true};
	drawn->after.jobs[2].depth = count_between(random, 1, 32);
}

static void more_fsync(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.flush = between(random, 1e-3, 30e-3);
	drawn->before.jobs[2] = (struct sim_job){IO_FLUSH, 0, chance(random, 0.5), 2};
	carry_on(drawn);
	drawn->after.jobs[1] = (struct sim_job){IO_WRITE, 16384, 4, between(random, 30, 300)};
	drawn->after.jobs[2] = (struct sim_job){IO_FLUSH, 0, 1, between(random, 20, 300)};
}

static void fstrim(struct sim_case *drawn, struct random *random)
{
	uint32_t bytes = 1U << (20 + random_below(random, 9));

	drawn->after.disk.discard_speed = between(random, 0.3e9, 10e9);
	drawn->after.jobs[2] = (struct sim_job){IO_DISCARD, bytes, 1, .paced = true};
	drawn->after.jobs[2].rate =
		drawn->after.disk.discard_speed / bytes * between(random, 0.3, 0.9);
}

/* NVMe power states, link power management, unloaded heads, or a motor that has stopped. */
static void waking(struct sim_case *drawn, struct random *random)
{
	double rest = between(random, 0.1, 60);

	drawn->after.disk.rest = rest;
	drawn->after.disk.waking = rest * between(random, 0.02, 0.25);
	drawn->after.jobs[0] = (struct sim_job){IO_READ, 4096, 32, .paced = true};
	drawn->after.jobs[0].batch = count_between(random, 1, 16);
	drawn->after.jobs[0].rate = drawn->after.jobs[0].batch / (rest * between(random, 1.5, 3));
	drawn->after.jobs[1].depth = 0;
	drawn->after.seconds = 600;
}

static void hiccups(struct sim_case *drawn, struct random *random)
{
	drawn->after.disk.freezes = chance(random, 0.5);
	drawn->after.disk.slower = between(random, 10, 100);
	drawn->after.disk.period = between(random, 40, 200);
	drawn->after.disk.bout = between(random, 0.3, 4);
}

static void garbage_collection(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.freezes = true;
	drawn->before.disk.period = between(random, 0.3, 10);
	drawn->before.disk.bout = drawn->before.disk.period * between(random, 0.005, 0.05);
	carry_on(drawn);
}

static void agent_starved(struct sim_case *drawn, struct random *random)
{
	hiccups(drawn, random);
	drawn->after.losing = chance(random, 0.5);
	drawn->after.starved = !drawn->after.losing;
}

/* The agent never saw it below its cap. */
static void credit_runs_out_unseen(struct sim_case *drawn, struct random *random)
{
	double cap = between(random, 100, 300), burst = between(random, 3, 10);

	drawn->before.disk = (struct sim_disk){0.6e-3, 0.2, .cap_iops = cap};
	drawn->before.disk.credit = (burst - 1) * (drawn->before.seconds + 10);
	only_job(drawn, (struct sim_job){IO_READ, 4096, 16, cap * burst});
}

/* The load is no greater, but now comes in bursts that wait for tokens. */
static void bursts_meet_a_cap(struct sim_case *drawn, struct random *random)
{
	iops_cap(drawn, random);
	carry_on(drawn);
	drawn->after.jobs[0].batch =
		(unsigned)(drawn->after.disk.cap_iops * between(random, 0.5, 4));
}

static void slow_during_a_new_job(struct sim_case *drawn, struct random *random)
{
	drawn->before.disk.channels = 4;
	carry_on(drawn);
	drawn->after.jobs[2] = (struct sim_job){IO_READ, 1 << 18, 8, .sequential = true};
	drawn->after.disk.slower = between(random, 6, 100);
	drawn->after.disk.slower_from = 30;
}

const struct kind kinds[] = {
	{"evenly slow", true, false, evenly_slow},
	{"slow in bouts", true, false, slow_in_bouts},
	{"freezes", true, false, freezing},
	{"slow tail", true, false, slow_tail},
	{"slow flushes", true, false, slow_flushes},
	{"hung flush", true, false, hung_flush},
	{"slow, with discards", true, false, slow_with_discards},
	{"slow at a few IOPS", true, false, slow_at_few_iops},
	{"failing I/O", true, false, failing},
	{"slow flash said to rotate", true, false, flash_said_to_rotate},
	{"slow hard disk", true, false, slow_hard_disk},
	{"slow in a closed loop", true, false, slow_in_a_closed_loop},
	{"slow as if capped", true, false, slow_as_if_capped},
	{"slow parallel NVMe", true, false, slow_parallel_nvme},
	{"slow, agent starved", true, false, slow_and_agent_starved},
	{"slow decay", true, false, boiling_frog},
	{"unchanged", false, false, unchanged},
	{"IOPS cap", false, false, iops_cap},
	{"bytes cap", false, false, bytes_cap},
	{"burst credit runs out", false, false, credit_runs_out},
	{"SLC cache runs out", false, false, write_cache_runs_out},
	{"flash turns random", false, false, flash_turns_random},
	{"hard disk turns random", false, false, hard_disk_turns_random},
	{"deeper queue", false, false, deeper_queue},
	{"batches", false, false, batches},
	{"backup", false, false, backup},
	{"more fsync", false, false, more_fsync},
	{"fstrim", false, false, fstrim},
	{"waking", false, false, waking},
	{"hiccups", false, false, hiccups},
	{"garbage collection", false, false, garbage_collection},
	{"agent starved or losing", false, false, agent_starved},
	{"slow NVMe, evenly paced", true, true, slow_paced_nvme},
	{"slow as the load rises", true, true, slow_as_the_load_rises},
	{"slow during a new heavy job", true, true, slow_during_a_new_job},
	{"slow, yet under 1 ms", true, true, slow_but_under_a_millisecond},
	{"new bursts meet a cap", false, true, bursts_meet_a_cap},
	{"only ever seen bursting", false, true, credit_runs_out_unseen},
};

const size_t kind_count = COUNT_OF(kinds);

struct simulator kind_simulate(const struct kind *kind, uint64_t seed, size_t *first)
{
	struct random random = {random_next(&(struct random){seed}) + (uint64_t)(kind - kinds)};
	struct sim_case drawn = healthy_case(&random);

	kind->change(&drawn, &random);
	struct simulator simulator = simulator_new(random_next(&random), drawn.rotational);
	simulate(&simulator, &drawn.before);
	simulate(&simulator, &drawn.after);
	*first = (size_t)drawn.before.seconds;
	return simulator;
}
