#include "bench/incidents/truth.h"

#include <stdlib.h>

#include "base/units.h"
#include "bench/sim/batch.h"

#define STALLED_TIMES 10
#define HELD_S 0.05
#define LOST_S 0.25

struct truth truth_new(int seconds)
{
	struct truth truth = {.ticks = (size_t)seconds * TRUTH_TICKS_PER_S};

	truth.tallies = batch_array(truth.ticks, sizeof(*truth.tallies));
	return truth;
}

void truth_free(struct truth *truth)
{
	free(truth->tallies);
}

static void add(struct job_tally *sum, struct job_tally more)
{
	sum->ios += more.ios;
	sum->failed += more.failed;
	sum->bytes += more.bytes;
	sum->waited += more.waited;
	sum->worst = more.worst > sum->worst ? more.worst : sum->worst;
}

void truth_see(void *context, const struct io *io)
{
	struct truth *truth = context;
	size_t tick =
		(size_t)((io->issue_ns - io->wait_us * NS_PER_US) / (NS_PER_S / TRUTH_TICKS_PER_S));
	double waited = (double)io_time_ns(io) / NS_PER_S;

	if (tick < truth->ticks)
		add(&truth->tallies[tick][io->pid - SIM_FIRST_PID][io->op],
		    (struct job_tally){.ios = 1,
				       .failed = io->outcome == IO_ERROR,
				       .bytes = io->bytes,
				       .waited = waited,
				       .worst = waited});
}

static size_t first_tick(struct scene_span span)
{
	return (size_t)fmax(span.start * TRUTH_TICKS_PER_S, 0);
}

static size_t end_tick(const struct truth *truth, struct scene_span span)
{
	return (size_t)fmin(ceil(span.end * TRUTH_TICKS_PER_S), (double)truth->ticks);
}

struct job_tally truth_sum(const struct truth *truth, enum role role, enum io_op op,
			   struct scene_span span)
{
	struct job_tally sum = {0};

	for (size_t tick = first_tick(span); tick < end_tick(truth, span); tick++)
		add(&sum, truth->tallies[tick][role][op]);
	return sum;
}

static double usual_of(const struct truth *truth, enum role role, enum io_op op)
{
	const struct scene_span history = {.start = 0, .end = HISTORY_S};
	struct job_tally sum = truth_sum(truth, role, op, history);

	if (sum.ios == 0)
		for (enum role other = 0; other < ROLES; other++)
			add(&sum, truth_sum(truth, other, op, history));
	return sum.ios > 0 ? sum.waited / sum.ios : INFINITY;
}

/* In a run of ticks, each of which that has any I/O is slow. */
static bool was_slow_for_long(const struct truth *truth, enum role role, enum io_op op,
			      struct scene_span span, double usual)
{
	size_t began = 0;
	double lost = 0;

	for (size_t tick = first_tick(span); tick < end_tick(truth, span); tick++) {
		struct job_tally tally = truth->tallies[tick][role][op];

		if (tally.ios == 0)
			continue;
		began = lost > 0 ? began : tick;
		lost = tally.waited >= STALLED_TIMES * usual * tally.ios
			       ? lost + tally.waited - usual * tally.ios
			       : 0;
		if (tick - began >= TRUTH_TICKS_PER_S && lost >= LOST_S)
			return true;
	}
	return false;
}

bool truth_was_stalled(const struct truth *truth, enum role role, struct scene_span span)
{
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		struct job_tally sum = truth_sum(truth, role, op, span);

		if (sum.ios == 0)
			continue;
		double usual = usual_of(truth, role, op);
		if (sum.failed > 0 || sum.worst >= fmax(HELD_S, STALLED_TIMES * usual) ||
		    was_slow_for_long(truth, role, op, span, usual))
			return true;
	}
	return false;
}
