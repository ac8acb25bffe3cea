#include "bench/slowness/case.h"

#include "base/units.h"

/* A trial ends at so many of the op, or at a few of them if the others have been many. */
#define TRIAL_IOS 20000
#define TRIAL_FEW_IOS 20
#define TRIAL_MOST_IOS 200000
#define TRIAL_MOST_S 600
#define MAX_STEPS 100

#define TICKS_TO_SEE_S 2 /* an agent that judges each second has seen an I/O so long after */

struct trial {
	enum io_op op;
	double ios, all_ios, seconds;
};

static void add_to_trial(void *context, const struct io *io)
{
	struct trial *trial = context;

	trial->all_ios++;
	if (io->op != trial->op)
		return;
	trial->ios++;
	trial->seconds += (double)io_time_ns(io) / NS_PER_S;
}

double case_mean_time(const struct sim_phase *phase, enum io_op op)
{
	struct simulator sim = simulator_unwatched(1);
	struct trial trial = {.op = op};

	sim.observer = (struct sim_observer){.see = add_to_trial, .context = &trial};
	simulator_begin(&sim, phase);
	while (trial.ios < TRIAL_IOS && sim.now < TRIAL_MOST_S &&
	       (trial.all_ios < TRIAL_MOST_IOS || trial.ios < TRIAL_FEW_IOS))
		simulator_run(&sim, 1.2 * sim.now + 0.01);
	simulator_free(&sim);
	return trial.ios > 0 ? trial.seconds / trial.ios : NAN;
}

/* The new load, on the disk as it was or as it ends up. */
static double mean_after(const struct sim_case *drawn, const struct sim_disk *disk, enum io_op op)
{
	struct sim_phase phase = drawn->after;

	phase.disk = *disk;
	phase.disk.slower_from = 0;
	phase.disk.nvme.free_bytes = 0;
	if (!disk->freezes)
		phase.disk.period = 0;
	return case_mean_time(&phase, op);
}

/*
 * A load that waits for its I/O sends little during a bout, which would hide the bout from a plain
 * mean. So bouts are weighed by their share of the time.
 */
void case_make_sick(struct sim_case *drawn, double *knob, double step)
{
	const struct sim_disk *disk = &drawn->after.disk;
	double usual = mean_after(drawn, &drawn->before.disk, drawn->op);
	double share = disk->period > 0 ? disk->bout / disk->period : 1;

	for (int i = 0; i < MAX_STEPS &&
			share * mean_after(drawn, disk, drawn->op) < SICK_TIMES * usual + SICK_PLUS;
	     i++)
		*knob *= step;
}

static bool is_too_slow(const struct sim_case *drawn, enum io_op op)
{
	return mean_after(drawn, &drawn->after.disk, op) >
	       HEALTHY_TIMES * mean_after(drawn, &drawn->before.disk, op) + HEALTHY_PLUS;
}

void case_make_healthy(struct sim_case *drawn, double *rate)
{
	for (int i = 0;
	     i < MAX_STEPS && (is_too_slow(drawn, IO_READ) || is_too_slow(drawn, IO_WRITE)); i++)
		*rate *= 0.8;
}

static void scale_phase(struct sim_phase *phase, double scale)
{
	phase->disk = disk_scaled(phase->disk, scale);
	for (unsigned j = 0; j < SIM_JOBS; j++)
		phase->jobs[j].rate /= scale;
}

struct sim_case case_scaled(struct sim_case drawn, double scale)
{
	scale_phase(&drawn.before, scale);
	scale_phase(&drawn.after, scale);
	return drawn;
}

struct timing {
	const struct sim_case *drawn;
	struct case_times *times;
	int64_t from_ns;
	unsigned failures;
	bool begun;
};

static void watch_for_onset(void *context, const struct io *io)
{
	struct timing *timing = context;

	if (!timing->begun && io->op == timing->drawn->op && io->issue_ns >= timing->from_ns) {
		timing->begun = true;
		timing->times->onset = (double)io->issue_ns / NS_PER_S;
		if (!timing->drawn->failures)
			timing->times->deadline = timing->times->onset + FOUND_WITHIN_S;
	}
	if (io->outcome == IO_ERROR && ++timing->failures == timing->drawn->failures)
		timing->times->deadline =
			(double)(io->issue_ns + io->latency_ns) / NS_PER_S + TICKS_TO_SEE_S;
}

struct simulator case_simulate(const struct sim_case *drawn, struct trace_file *trace,
			       struct case_times *times)
{
	struct simulator sim = simulator_new(drawn->seed, drawn->before.disk.rotational);
	double onset = drawn->before.seconds + drawn->onset;
	struct timing timing = {
		.drawn = drawn, .times = times, .from_ns = llrint(onset * NS_PER_S)};

	*times = (struct case_times){.onset = onset,
				     .deadline = drawn->before.seconds + drawn->after.seconds};
	sim.trace = trace;
	simulate(&sim, &drawn->before);
	if (drawn->sick)
		sim.observer = (struct sim_observer){.see = watch_for_onset, .context = &timing};
	simulator_begin(&sim, &drawn->after);
	while (sim.now + 1 <= times->deadline)
		simulator_run(&sim, sim.now + 1);
	sim.observer = (struct sim_observer){0};
	return sim;
}
