#include "model/slowness/load.h"

#include <math.h>
#include <stddef.h>

/* Both means fall slowly, or after a quiet night the usual load would pass for growth. */
#define FLOW_RISE_S 600.0
#define ORDINARY_RISE_S 1800.0
#define FALL_S 86400.0
#define ORDINARY_FIRST_S 20.0 /* until then it is a plain mean */
#define SETTLING_S 35.0	      /* a trickle that lasts this long is the ordinary load after all */
#define WELL_MEMORY_S 4.0

/* Growth from next to nothing is no growth. */
#define SLACK_IOS 20.0
#define SLACK_BYTES 2e6
#define MOST_GROWTH 8.0
#define CATCH_UP_S 2.0			      /* nor is working off what piled up in a stall */
#define MEAN_FLOW_SPAN_S (2 * CATCH_UP_S + 1) /* of a plain mean that is as steady */

/* A second with either of these is one unit of discarding. */
#define DISCARDS_A_UNIT 50.0
#define DISCARD_BYTES_A_UNIT 0x1p24

#define CAP_MARGIN 0.1	    /* above the ordinary load, and */
#define CAP_DEVIATIONS 2.0  /* of a Poisson count */
#define STEADY_SHARE 0.12   /* the change from one second to the next */
#define STAYING_SHARE 0.5   /* likewise, once it is at its limit */
#define DEEPEST_FALL 12.0   /* from a burst to the cap */
#define LOWEST_CAP_IOS 80.0 /* a little under the smallest cloud volumes */
#define LOWEST_CAP_BYTES 10e6
#define UNCHANGED_SHARE 0.1

void load_note(struct recent_load *recent, const struct load_tick *tick)
{
	for (size_t f = 0; f < FLOWS; f++) {
		recent->flow[f] = tick->done[f] / tick->seconds;
		recent->mean_flow[f] += (recent->flow[f] - recent->mean_flow[f]) * tick->seconds /
					(CATCH_UP_S + tick->seconds);
	}
	for (size_t r = 0; r < RATES; r++)
		recent->rate_before[r] = recent->rate[r];
	recent->rate[RATE_IOS] = recent->flow[FLOW_IOS];
	recent->rate[RATE_BYTES] = recent->flow[FLOW_READ_BYTES] + recent->flow[FLOW_WRITE_BYTES];
	/* A drive acknowledges discards at once and works them off later. */
	recent->discarding = fmax(
		recent->discarding * exp2(-tick->seconds),
		(tick->discards / DISCARDS_A_UNIT + tick->discard_bytes / DISCARD_BYTES_A_UNIT) /
			fmin(tick->seconds, 1));
}

static void blend(float *mean, double memory_s, double value, double seconds)
{
	*mean += (float)((value - *mean) * seconds / (memory_s + seconds));
}

static bool is_near(double rate, double other, double share, double ios)
{
	return fabs(rate - other) <= other * (share + 2 / ios);
}

static bool is_trickle(const double rate[RATES], double share)
{
	return rate[RATE_IOS] < share * SLACK_IOS && rate[RATE_BYTES] < share * SLACK_BYTES;
}

/*
 * A trickle, or a second in which a load began or ended, says nothing of the ordinary one. The
 * seconds before decide what is a trickle, or of a light load only the peaks would be learned.
 */
static void learn_ordinary(struct usual_load *usual, const struct recent_load *recent,
			   double seconds)
{
	double ios = recent->rate[RATE_IOS];

	if (is_trickle(recent->well_rate, 1) || is_trickle(recent->rate, 0.5) ||
	    !is_near(recent->rate_before[RATE_IOS], ios, STAYING_SHARE, ios))
		return;
	for (size_t r = 0; r < RATES; r++) {
		double log_rate = log2(recent->rate[r] + 1),
		       memory_s = log_rate > usual->log_ordinary[r] ? ORDINARY_RISE_S : FALL_S;

		blend(&usual->log_ordinary[r],
		      usual->ordinary_seconds < ORDINARY_FIRST_S ? usual->ordinary_seconds
								 : memory_s,
		      log_rate, seconds);
	}
	usual->ordinary_seconds = (float)fmin(usual->ordinary_seconds + seconds, ORDINARY_FIRST_S);
}

void load_learn(struct usual_load *usual, struct recent_load *recent, double seconds, bool capped)
{
	double share = seconds / (WELL_MEMORY_S + seconds);

	if (recent->rate[RATE_IOS] == 0)
		return;
	for (size_t r = 0; r < RATES; r++)
		recent->served_rate[r] += (recent->rate[r] - recent->served_rate[r]) * share;
	if (capped)
		return;
	for (size_t f = 0; f < FLOWS; f++)
		blend(&usual->flow[f],
		      recent->flow[f] > usual->flow[f] || usual->seconds < SETTLING_S
			      ? usual->seconds
			      : FALL_S,
		      recent->flow[f], seconds);
	usual->seconds = (float)fmin(usual->seconds + seconds, FLOW_RISE_S);
	learn_ordinary(usual, recent, seconds);
	if (usual->ordinary_seconds < ORDINARY_FIRST_S && usual->seconds > SETTLING_S)
		load_assume_ordinary(usual);
	for (size_t r = 0; r < RATES; r++)
		recent->well_rate[r] += (recent->rate[r] - recent->well_rate[r]) * share;
}

/* Until the ordinary load has settled, the plain mean stands in, unless a trickle drags it down. */
static double ordinary_rate(const struct usual_load *usual, size_t rate)
{
	double learned = exp2f(usual->log_ordinary[rate]);
	double plain = rate == RATE_IOS
			       ? usual->flow[FLOW_IOS]
			       : usual->flow[FLOW_READ_BYTES] + usual->flow[FLOW_WRITE_BYTES];

	return usual->ordinary_seconds >= ORDINARY_FIRST_S || learned > 2 * plain ? learned : plain;
}

void load_assume_ordinary(struct usual_load *usual)
{
	for (size_t r = 0; r < RATES; r++)
		usual->log_ordinary[r] = (float)log2(ordinary_rate(usual, r) + 1);
	usual->ordinary_seconds = (float)fmin(usual->seconds, ORDINARY_FIRST_S);
}

double load_allowance(const struct usual_load *usual, const struct recent_load *recent)
{
	double slack_bytes =
		SLACK_BYTES + 0.1 * (usual->flow[FLOW_READ_BYTES] + usual->flow[FLOW_WRITE_BYTES]);
	double growth = 1;

	for (size_t f = 0; f < FLOWS; f++)
		growth = fmax(growth, fmin(recent->flow[f], recent->mean_flow[f]) /
					      fmax(usual->flow[f],
						   f == FLOW_IOS ? SLACK_IOS : slack_bytes));
	return fmin(growth, MOST_GROWTH) * (1 + recent->discarding) * (1 + recent->discarding);
}

bool load_is_capped(const struct usual_load *usual, const struct recent_load *recent,
		    bool was_capped)
{
	const double *mean = recent->mean_flow, ios = recent->rate[RATE_IOS];
	const double mean_rate[RATES] = {mean[FLOW_IOS],
					 mean[FLOW_READ_BYTES] + mean[FLOW_WRITE_BYTES]};

	if (usual->seconds == 0 || ios == 0)
		return false;
	double chance = was_capped ? 0 : CAP_DEVIATIONS / sqrt(ios * MEAN_FLOW_SPAN_S);
	for (size_t r = 0; r < RATES; r++) {
		double ordinary = ordinary_rate(usual, r);

		if (recent->rate[r] > ordinary * (1 + CAP_MARGIN) &&
		    mean_rate[r] > ordinary * (1 + CAP_MARGIN + chance) &&
		    recent->rate[r] > recent->served_rate[r] / DEEPEST_FALL &&
		    is_near(recent->rate[r], recent->rate_before[r],
			    was_capped ? STAYING_SHARE : STEADY_SHARE, ios))
			return true;
	}
	return false;
}

double load_wait_at_cap_ns(const struct usual_load *usual, double ios, double bytes)
{
	double seconds = fmax(ios / fmax(ordinary_rate(usual, RATE_IOS), LOWEST_CAP_IOS),
			      bytes / fmax(ordinary_rate(usual, RATE_BYTES), LOWEST_CAP_BYTES));

	return 1e9 * seconds / (1 + CAP_MARGIN);
}

bool load_is_unchanged(const struct recent_load *recent)
{
	double ios = recent->rate[RATE_IOS], share = UNCHANGED_SHARE + CAP_DEVIATIONS / sqrt(ios);

	return ios > 0 && is_near(ios, recent->well_rate[RATE_IOS], share, ios) &&
	       is_near(recent->rate[RATE_BYTES], recent->well_rate[RATE_BYTES], share, ios);
}
