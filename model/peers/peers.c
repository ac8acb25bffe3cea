#include "model/peers/peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The means follow about an hour. */
#define REMEMBERED_STEPS 12

/* Every peer at a like load is used. If those are few, the next nearest make up the number. */
#define LIKE_LOAD 1.25
#define ENOUGH_PEERS 5
#define MOST_PEERS 16
#define MOST_LOOKED_AT 128

/* A disk that is busier than this, against a peer, may be saturated where the peer is not. */
#define MUCH_BUSIER 1.5
/* Loads that are further apart than this may be different work, or let a drive doze. */
#define UNLIKE_LOAD 4.0
/* Beyond these, two disks have different workloads. */
#define UNLIKE_SIZE 2.0
#define UNLIKE_READ_SHARE 0.15

/* A load that changes by under 2% a step may be at a cap, and hides how latency follows it. */
#define LEAST_LOAD_VARIANCE 4e-4
/* A normal distribution's standard deviation over its median absolute deviation. */
#define DEVIATIONS_PER_MAD 1.4826

int64_t peers_step_end(int64_t time_s)
{
	return (time_s + PEERS_STEP_S - 1) / PEERS_STEP_S * PEERS_STEP_S;
}

void peer_add(struct peer *peer, int64_t time_s, struct peer_sample sample)
{
	struct peer_slot *slot = &peer->slots[(peers_step_end(time_s) - time_s) / PEERS_SLOT_S];

	if (!isfinite(sample.bytes_per_s))
		return;
	slot->samples++;
	if (!isfinite(sample.latency_ns) || sample.latency_ns <= 0 || sample.bytes_per_s <= 0)
		return;
	slot->timed++;
	slot->sum.bytes_per_s += sample.bytes_per_s;
	slot->sum.latency_ns += sample.latency_ns;
	slot->sum.ios_per_s += sample.ios_per_s;
	slot->sum.read_share += sample.read_share;
}

/* Of a few values, which it reorders. Those that are not finite are left out; NaN if all are. */
static float median(float *values, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		float value = values[i];
		size_t at = kept;

		if (!isfinite(value))
			continue;
		for (kept++; at && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
	return kept ? (values[(kept - 1) / 2] + values[kept / 2]) / 2 : NAN;
}

static void follow(float *mean, double value, double steps)
{
	*mean += (float)((value - *mean) / steps);
}

/* Empties the slots into `step`. False if the disk had too little I/O for most of the time. */
static bool end_step(struct peer *peer, int64_t end_s)
{
	float loads[PEERS_SLOTS], latencies[PEERS_SLOTS], sizes[PEERS_SLOTS], shares[PEERS_SLOTS];
	size_t seen = 0, busy = 0;

	for (const struct peer_slot *slot = peer->slots; slot < peer->slots + PEERS_SLOTS; slot++) {
		seen += slot->samples > 0;
		if (!slot->timed || slot->sum.bytes_per_s < PEERS_LEAST_BYTES_PER_S * slot->samples)
			continue;
		loads[busy] = slot->sum.bytes_per_s / slot->samples;
		latencies[busy] = slot->sum.latency_ns / slot->timed;
		sizes[busy] = slot->sum.bytes_per_s / slot->sum.ios_per_s;
		shares[busy++] = slot->sum.read_share / slot->timed;
	}
	memset(peer->slots, 0, sizeof(peer->slots));
	struct peer_step step = {end_s, logf(median(loads, busy)), logf(median(latencies, busy)),
				 logf(median(sizes, busy)), median(shares, busy)};

	if (2 * busy < seen || !isfinite(step.load + step.latency))
		return false;
	if (peer->step.end_s) {
		double rise = step.load - peer->step.load;

		follow(&peer->record.load_variance, rise * rise, REMEMBERED_STEPS);
		follow(&peer->record.covariance, rise * (step.latency - peer->step.latency),
		       REMEMBERED_STEPS);
	}
	step.steps = fminf(peer->step.steps + 1, REMEMBERED_STEPS);
	step.usual_load = peer->step.usual_load;
	follow(&step.usual_load, step.load, step.steps);
	peer->step = step;
	return true;
}

/* In log load, by this step or by the last hour, whichever says more. */
static double busier_by(const struct peer_step *own, const struct peer_step *other)
{
	return fmaxf(own->load - other->load, own->usual_load - other->usual_load);
}

/* A comparison with NaN is false, so a figure that is not known rules nothing out. */
static bool is_comparable(const struct peer_step *own, const struct peer_step *other,
			  double most_busier)
{
	return !(busier_by(own, other) > log(most_busier) ||
		 fabsf(own->size - other->size) > log(UNLIKE_SIZE) ||
		 fabsf(own->read_share - other->read_share) > UNLIKE_READ_SHARE);
}

/*
 * The most log latency that the difference in load could explain. Latency may grow in proportion to
 * load, or as steeply as it has been seen to on this disk, which near saturation is far more. It
 * may grow faster still at a load that is far beyond the peer's.
 */
static float load_allowance(const struct peer *peer, const struct peer_step *other)
{
	const struct peer_record *record = &peer->record;
	double slope =
		fmax(1, record->covariance / fmax(record->load_variance, LEAST_LOAD_VARIANCE));
	double busier = busier_by(&peer->step, other), idler = busier_by(other, &peer->step);

	return (float)(slope * fmax(0, busier) + fmax(0, busier - log(MUCH_BUSIER)) +
		       fmax(0, idler - log(UNLIKE_LOAD)) +
		       fmax(0, fabsf(peer->step.size - other->size)));
}

/* `group` is in order of usual load. Returns how many were chosen. */
static size_t choose_peers(struct peer *const *group, size_t count, size_t index,
			   double most_busier, const struct peer_step *chosen[MOST_PEERS])
{
	const struct peer_step *own = &group[index]->step;
	size_t below = index, above = index + 1, found = 0;

	while (found < MOST_PEERS && above - below < count && above - below <= MOST_LOOKED_AT) {
		float down = below ? own->usual_load - group[below - 1]->step.usual_load : INFINITY;
		float up =
			above < count ? group[above]->step.usual_load - own->usual_load : INFINITY;
		const struct peer_step *other = &group[down < up ? --below : above++]->step;

		if (found >= ENOUGH_PEERS && fminf(down, up) > log(LIKE_LOAD))
			break;
		if (is_comparable(own, other, most_busier))
			chosen[found++] = other;
	}
	return found;
}

/* In log latency. The truth lies between `least` and `most`, as load explains much or nothing. */
struct comparison {
	double least, most, scatter;
};

static struct comparison compare(const struct peer *peer, const struct peer_step *const *others,
				 size_t count)
{
	float plain[MOST_PEERS], allowed[MOST_PEERS];

	for (size_t i = 0; i < count; i++) {
		plain[i] = peer->step.latency - others[i]->latency;
		allowed[i] = plain[i] - load_allowance(peer, others[i]);
	}
	float most = median(plain, count);
	for (size_t i = 0; i < count; i++)
		plain[i] = fabsf(plain[i] - most);
	/* A few values lie closer to their own median than to the true one. */
	double small_sample = (double)count / ((double)count - 0.8);
	return (struct comparison){median(allowed, count), most,
				   DEVIATIONS_PER_MAD * small_sample * median(plain, count)};
}

static void weigh(const struct peers_settings *settings, struct peer_record *record,
		  struct comparison now)
{
	record->steps = fminf(record->steps + 1, REMEMBERED_STEPS);
	follow(&record->scatter, now.scatter, record->steps);
	/* An allowance makes a disk look level with its peers at best, and never faster. */
	follow(&record->log_ratio, fmax(now.least, fmin(now.most, 0)), record->steps);

	/* Doubt about load neither flags a disk nor clears it. */
	double excess = record->slow ? now.most : now.least;
	double limit = fmax(log(settings->margin), settings->scatters * record->scatter);
	/* A whole step for at half as much again as the limit, and against at half of it. */
	double vote = fmax(-1, fmin(1, 2 * (excess - limit) / limit));
	double evidence = record->evidence + vote * PEERS_STEP_S / settings->evidence_s;

	/* Or rounding would decide whether whole steps add up to the last one. */
	record->evidence = evidence > 1 - 1e-4 ? 1 : evidence < 1e-4 ? 0 : (float)evidence;
	record->slow = record->slow ? record->evidence > 0 : record->evidence >= 1;
}

static int by_load(const void *left, const void *right)
{
	const struct peer_step *a = &(*(struct peer *const *)left)->step;
	const struct peer_step *b = &(*(struct peer *const *)right)->step;

	if (a->usual_load != b->usual_load)
		return a->usual_load < b->usual_load ? -1 : 1;
	return (a->latency > b->latency) - (a->latency < b->latency);
}

void peers_judge(const struct peers_settings *settings, struct peer **group, size_t count,
		 int64_t end_s)
{
	size_t busy = 0;

	for (size_t i = 0; i < count; i++) {
		struct peer *peer = group[i];

		if (end_step(peer, end_s)) {
			group[i] = group[busy];
			group[busy++] = peer;
		}
	}
	qsort(group, busy, sizeof(struct peer *), by_load);
	for (size_t i = 0; i < busy; i++) {
		const struct peer_step *others[MOST_PEERS];
		size_t found = choose_peers(group, busy, i, MUCH_BUSIER, others);

		if (found < PEERS_FEWEST && group[i]->record.load_variance > LEAST_LOAD_VARIANCE)
			found = choose_peers(group, busy, i, UNLIKE_LOAD, others);
		if (found < PEERS_FEWEST)
			continue;
		weigh(settings, &group[i]->record, compare(group[i], others, found));
		group[i]->compared_s = end_s;
	}
}

double peer_ratio(const struct peer *peer, int64_t now_s)
{
	bool recent = now_s - peer->compared_s <= REMEMBERED_STEPS * PEERS_STEP_S;

	return peer->record.steps && (recent || peer->record.slow) ? expf(peer->record.log_ratio)
								   : NAN;
}
