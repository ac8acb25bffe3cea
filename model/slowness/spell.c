#include "model/slowness/spell.h"

#include <math.h>

#include "base/units.h"

/*
 * A slow I/O marks the time until a little after its end, and until a few more have been issued.
 * So one stall marks little however many I/Os it catches, and a slow tenth marks most at any rate.
 */
#define MARKED_NS (100 * NS_PER_MS)
#define MARKED_IOS 8
#define LONGEST_GAP_NS 1e9

#define SLOPE_IOS 100
#define FLAT_SLOPE 0.4 /* it is 1 on a disk that serves one at a time */
#define SLOPE_ERRORS 3
#define MOST_DISPERSION                                                          \
	3 /* of the queue's length: 1 for Poisson arrivals, and more for batches \
	   */

void spell_add(struct spell *spell, const struct spell_io *io)
{
	struct spell_trail *trail = &spell->trail;
	double gap_ns =
		fmin(fmax((double)(io->issue_ns - trail->last_issue_ns), 1), LONGEST_GAP_NS);

	trail->last_issue_ns = io->issue_ns;
	spell->count++;
	spell->failed += io->failed;
	spell->span_ns += gap_ns;
	spell->latency_ns += (double)io->latency_ns;
	for (int s = 0; s < STANDARDS; s++) {
		if (isnan(io->ratio[s]))
			continue;
		spell->by[s].count++;
		spell->by[s].ratio_sum +=
			s == BY_TYPICAL ? log2f((float)io->ratio[s] + 1e-3F) : io->ratio[s];
		if (trail->slow_for_ios[s] || io->issue_ns < trail->slow_until_ns[s])
			spell->by[s].slow_ns += gap_ns;
		trail->slow_for_ios[s] -= trail->slow_for_ios[s] > 0;
		if (io->ratio[s] <= SLOW_RATIO)
			continue;
		int64_t until_ns = io->issue_ns + io->latency_ns + MARKED_NS;
		trail->slow_for_ios[s] = MARKED_IOS;
		if (until_ns > trail->slow_until_ns[s])
			trail->slow_until_ns[s] = until_ns;
	}
	if (!(io->ratio[BY_IDLE_DISK] > 0))
		return;
	double x = io->log_work, y = log2f((float)io->ratio[BY_IDLE_DISK]);
	spell->n++;
	spell->x += x;
	spell->y += y;
	spell->xx += x * x;
	spell->xy += x * y;
	spell->yy += y * y;
}

void spell_restart(struct spell *spell)
{
	*spell = (struct spell){.trail = spell->trail};
}

double spell_ratio(const struct spell *spell, enum standard standard)
{
	const struct tally *tally = &spell->by[standard];
	double mean = tally->count > 0 ? tally->ratio_sum / tally->count : NAN;

	return standard == BY_TYPICAL ? exp2(mean) : mean;
}

double spell_slow_share(const struct spell *spell, enum standard standard)
{
	return spell->span_ns > 0 ? spell->by[standard].slow_ns / spell->span_ns : 0;
}

bool spell_queue_is_an_effect(const struct spell *spell)
{
	double n = spell->n;

	if (n < SLOPE_IOS)
		return false;
	double xx = spell->xx - spell->x * spell->x / n, xy = spell->xy - spell->x * spell->y / n,
	       yy = spell->yy - spell->y * spell->y / n;
	/* By Little's law. For a Poisson queue, the variance of its logarithm is one over this. */
	double in_flight = spell->latency_ns / spell->span_ns;
	double dispersion = in_flight * xx / n * M_LN2 * M_LN2;
	if (dispersion < 1.0 / MOST_DISPERSION || dispersion > MOST_DISPERSION)
		return false;
	double slope = xy / xx, error = sqrt(fmax(yy - slope * xy, 0) / (n - 2) / xx);
	return slope + SLOPE_ERRORS * error < FLAT_SLOPE;
}
