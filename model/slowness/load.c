#include "model/slowness/load.h"

#include <math.h>
#include <stddef.h>

/* Both means fall slowly, or after a quiet night the usual load would pass for growth. */
#define FLOW_RISE_S 600.0
#define ORDINARY_RISE_S 1800.0
#define FALL_S 86400.0
#define ORDINARY_FIRST_S 20.0 /* until then it is a plain mean */
#define WELL_MEMORY_S 4.0

/* Growth from next to nothing is no growth. */
#define SLACK_IOS 20.0
#define SLACK_BYTES 2e6
#define MOST_GROWTH 8.0
#define CATCH_UP_S 2.0 /* nor is working off what piled up in a stall */

/* A second with either of these is one unit of discarding. */
#define DISCARDS_A_UNIT 50.0
#define DISCARD_BYTES_A_UNIT 0x1p24

#define CAP_MARGIN 0.1	   /* above the ordinary load, or */
#define CAP_DEVIATIONS 2.5 /* of a Poisson count, if that is more */
#define STEADY_SHARE 0.12  /* the change from one second to the next */
#define STAYING_SHARE 0.5  /* likewise, once it is at its limit */
#define DEEPEST_FALL 12.0  /* from a burst to the cap */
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

/* A trickle, or a second in which a load began or ended, says nothing of the ordinary one. */
static void learn_ordinary(struct usual_load *usual, const struct recent_load *recent,
			   double seconds)
{
	double ios = recent->rate[RATE_IOS];

	if (ios < SLACK_IOS || !is_near(recent->rate_before[RATE_IOS], ios, STAYING_SHARE, ios))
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

void load_learn(struct usual_load *usual, struct recent_load *recent, double seconds)
{
	if (recent->rate[RATE_IOS] == 0)
		return;
	for (size_t f = 0; f < FLOWS; f++)
		blend(&usual->flow[f], recent->flow[f] > usual->flow[f] ? usual->seconds : FALL_S,
		      recent->flow[f], seconds);
	usual->seconds = (float)fmin(usual->seconds + seconds, FLOW_RISE_S);
	learn_ordinary(usual, recent, seconds);
	for (size_t r = 0; r < RATES; r++)
		recent->well_rate[r] += (recent->rate[r] - recent->well_rate[r]) * seconds /
					(WELL_MEMORY_S + seconds);
}

void load_assume_ordinary(struct usual_load *usual)
{
	usual->log_ordinary[RATE_IOS] = log2f(usual->flow[FLOW_IOS] + 1);
	usual->log_ordinary[RATE_BYTES] =
		log2f(usual->flow[FLOW_READ_BYTES] + usual->flow[FLOW_WRITE_BYTES] + 1);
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
	double ios = recent->rate[RATE_IOS];

	if (usual->seconds == 0 || ios == 0)
		return false;
	double margin = was_capped ? CAP_MARGIN : fmax(CAP_MARGIN, CAP_DEVIATIONS / sqrt(ios));
	/* With no ordinary load yet, it has had only trickles and bursts. */
	const double least[RATES] = {SLACK_IOS, usual->ordinary_seconds > 0 ? 0 : SLACK_BYTES};
	for (size_t r = 0; r < RATES; r++)
		if (recent->rate[r] >
			    fmax(exp2f(usual->log_ordinary[r]), least[r]) * (1 + margin) &&
		    recent->rate[r] > recent->well_rate[r] / DEEPEST_FALL &&
		    is_near(recent->rate[r], recent->rate_before[r],
			    was_capped ? STAYING_SHARE : STEADY_SHARE, ios))
			return true;
	return false;
}

bool load_is_unchanged(const struct recent_load *recent)
{
	double ios = recent->rate[RATE_IOS], share = UNCHANGED_SHARE + CAP_DEVIATIONS / sqrt(ios);

	return ios > 0 && is_near(ios, recent->well_rate[RATE_IOS], share, ios) &&
	       is_near(recent->rate[RATE_BYTES], recent->well_rate[RATE_BYTES], share, ios);
}
