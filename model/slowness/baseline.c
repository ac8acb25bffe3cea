#include "model/slowness/baseline.h"

#include <math.h>
#include <string.h>

#define RESTED (BASELINE_DEPTHS - 1)
#define SAMPLE_WEIGHT 30		      /* the most that one sample gives to a cell */
#define KNOWN_WEIGHT 60			      /* then it is used */
#define SETTLED_WEIGHT 900		      /* then it gets a ceiling */
#define MOST_WEIGHT (86400.0 * SAMPLE_WEIGHT) /* a day of traffic */
#define LARGEST_STEP 2.5 /* times a known cell's mean: what a slower sample is learned as */

/*
 * A mean alone would follow a disk that decays slowly enough. So a cell may rise only to twice the
 * best that it has been.
 */
#define CEILING_HEADROOM 1.0F

#define QUEUE_DOUBT 0.58F /* log2 of 1.5: latency in step with the queue is the very worst case */

/*
 * A cache or a sequential load can make a disk look far quicker than its medium. So no less is ever
 * expected than a random I/O takes on a modest drive of its kind.
 */
#define FLASH_FLOOR_NS 500e3
#define FLASH_PARALLEL 4  /* requests, beyond which that floor grows with their square root */
#define SEEK_FLOOR_NS 8e6 /* for it and each request ahead of it */
#define QUICKEST_SEEK_NS 1.5e6
#define SEQUENTIAL_GAIN 2 /* cells that beat scattered reads by this are of sequential ones */

#define MOST_SKEW 4 /* of the mean over the typical I/O: beyond it, the typical one hit a cache */

#define FLUSH_FLOOR_NS 8e6
#define SEEKING_FLUSH_FLOOR_NS 40e6
#define UNKNOWN_FLUSH_NS 60e6
#define FLUSH_NS_A_BYTE 20 /* 50 MB/s */

#define NO_CELL BASELINE_ALL_CELLS

static uint32_t pages_of(const struct io *io)
{
	return io->bytes > 4096 ? (io->bytes - 1) / 4096 + 1 : 1;
}

static uint32_t pages_ahead(const struct io *io)
{
	return io->ahead == IO_AHEAD_ASLEEP ? 0 : io->ahead;
}

size_t baseline_cell_of(const struct io *io, bool rested)
{
	uint32_t ahead = pages_ahead(io);
	size_t depth = ahead ? (size_t)(32 - __builtin_clz(ahead)) : 0;

	if (io->op == IO_FLUSH)
		return BASELINE_FLUSHES;
	depth = depth < RESTED ? depth : RESTED - 1;
	return threshold_class(io->op, io->bytes) * BASELINE_DEPTHS + (rested ? RESTED : depth);
}

double baseline_log_work_of(const struct io *io)
{
	return log2f((float)(pages_of(io) + pages_ahead(io)));
}

bool baseline_knows(const struct baseline *usual, size_t cell)
{
	return usual->weight[cell] >= KNOWN_WEIGHT;
}

double baseline_mean_ns(const struct baseline *usual, size_t cell)
{
	return baseline_knows(usual, cell) ? exp2f(usual->log_mean[cell]) : NAN;
}

/* RAID controllers and hypervisors say that flash rotates. No head is this quick, though. */
static bool seeks(const struct price_list *list)
{
	const struct baseline *usual = list->usual;

	return list->rotational &&
	       !(baseline_mean_ns(usual, BASELINE_SCATTERED) < 2 * QUICKEST_SEEK_NS &&
		 exp2f(usual->log_latency[BASELINE_SCATTERED]) < QUICKEST_SEEK_NS);
}

static double size_of(size_t cell)
{
	return (double)(cell / BASELINE_DEPTHS % THRESHOLD_SIZES);
}

/* The known cell of that direction that is most like it. One after a rest is the last resort. */
static size_t nearest_known(const struct baseline *usual, size_t cell, double log_work)
{
	size_t first = cell - cell % (BASELINE_CELLS / 2), nearest = NO_CELL;
	double least = INFINITY;

	if (baseline_knows(usual, cell))
		return cell;
	for (size_t other = first; other < first + BASELINE_CELLS / 2; other++) {
		double distance = fabs(size_of(cell) - size_of(other)) +
				  fabs(log_work - usual->log_work[other]) +
				  (other % BASELINE_DEPTHS == RESTED ? BASELINE_DEPTHS : 0);

		if (baseline_knows(usual, other) && distance < least) {
			least = distance;
			nearest = other;
		}
	}
	return nearest;
}

/* At worst, latency grows in step with the size or with the work. */
static const struct quote *quote_for(struct price_list *list, size_t cell, double log_work)
{
	const struct baseline *usual = list->usual;
	struct quote *quote = &list->quotes[cell];

	if (quote->mean_ns != 0)
		return quote;
	size_t known = nearest_known(usual, cell, log_work);
	if (known == NO_CELL) {
		quote->mean_ns = NAN;
		return quote;
	}
	double size = size_of(known), log_known = usual->log_work[known];
	/* The request at the head of a queue may be all but done, which flatters a short one. */
	double log_served = fmin(log_known, log2(fmax(exp2(log_known) - exp2(size), exp2(size))));
	*quote = (struct quote){
		.mean_ns = exp2f(usual->log_mean[known]),
		.skew = fminf(fmaxf(exp2f(usual->log_mean[known] - usual->log_latency[known]), 1),
			      MOST_SKEW),
		.log_larger = (float)fmax(size_of(cell) - size, 0),
		.log_work = (float)(known == cell ? log_known + QUEUE_DOUBT : log_served),
	};
	return quote;
}

static float cost_ns(const struct quote *quote, float log_work)
{
	float deeper = log_work - quote->log_work;
	float growth = fmaxf(quote->log_larger, deeper - fminf(deeper / 5, QUEUE_DOUBT));

	return growth > 0 ? quote->mean_ns * exp2f(growth) : quote->mean_ns;
}

/*
 * Flash too may serve one at a time, which cells that were learned from sequential reads do not
 * show. Gives what a scattered read may then take for each request, or 0 if the cells cover it.
 */
static double scattered_ns(const struct baseline *usual, const struct io *io, double alone_ns)
{
	if (!baseline_knows(usual, BASELINE_SCATTERED))
		return FLASH_FLOOR_NS;
	float requests = fmaxf(exp2f(usual->log_work[BASELINE_SCATTERED]) / (float)pages_of(io), 1);
	double each_ns = baseline_mean_ns(usual, BASELINE_SCATTERED) / requests;
	return each_ns > SEQUENTIAL_GAIN * alone_ns ? fmin(each_ns, FLASH_FLOOR_NS) : 0;
}

struct price baseline_price(struct price_list *list, const struct io *io, double log_work)
{
	size_t cell = baseline_cell_of(io, false);
	const struct quote *queued = quote_for(list, cell, log_work);
	double requests = 1 + (double)pages_ahead(io) / pages_of(io);

	if (isnan(queued->mean_ns))
		return (struct price){NAN, NAN, NAN};
	const struct quote *alone = quote_for(list, cell - cell % BASELINE_DEPTHS, size_of(cell));
	bool seeking = seeks(list);
	double floor_ns = seeking ? SEEK_FLOOR_NS : FLASH_FLOOR_NS,
	       queued_ns = cost_ns(queued, (float)log_work);
	double least_ns =
		floor_ns * (seeking ? requests : sqrt(fmax(requests / FLASH_PARALLEL, 1)));
	double alone_ns = cost_ns(alone, (float)size_of(cell));

	if (io->op == IO_READ && io->order == IO_RANDOM && requests > 1)
		least_ns = fmax(least_ns, scattered_ns(list->usual, io, alone_ns) * requests);
	return (struct price){fmax(queued_ns, least_ns), fmax(queued_ns / queued->skew, least_ns),
			      fmax(alone_ns, floor_ns)};
}

double baseline_flush_price_ns(const struct price_list *list, double dirty_bytes)
{
	double mean_ns = baseline_mean_ns(list->usual, BASELINE_FLUSHES);

	return fmax(isnan(mean_ns) ? UNKNOWN_FLUSH_NS : mean_ns,
		    seeks(list) ? SEEKING_FLUSH_FLOOR_NS : FLUSH_FLOOR_NS) +
	       dirty_bytes * FLUSH_NS_A_BYTE;
}

static void blend(float *mean, double value, double share)
{
	*mean += (float)((value - *mean) * share);
}

void baseline_learn(struct baseline *usual, size_t cell, struct cell_sample sample, bool in_doubt)
{
	if (sample.count == 0 || (in_doubt && !baseline_knows(usual, cell)))
		return;
	double added = fmin(sample.count, SAMPLE_WEIGHT), weight = usual->weight[cell] + added;
	double mean_ns = exp2f(usual->log_mean[cell]);
	double seen_ns = fmin(fmax(sample.latency_ns / sample.count, 1),
			      in_doubt ? LARGEST_STEP * mean_ns : INFINITY);
	float log_mean = (float)log2(mean_ns + (seen_ns - mean_ns) * added / weight),
	      *ceiling = &usual->log_ceiling[cell];

	if (weight >= SETTLED_WEIGHT) {
		*ceiling = fminf(*ceiling > 0 ? *ceiling : INFINITY, log_mean + CEILING_HEADROOM);
		log_mean = fminf(log_mean, *ceiling);
	}
	usual->log_mean[cell] = log_mean;
	if (!in_doubt)
		blend(&usual->log_latency[cell], sample.log_latency / sample.count, added / weight);
	blend(&usual->log_work[cell], sample.log_work / sample.count, added / weight);
	usual->weight[cell] = (float)fmin(weight, MOST_WEIGHT);
}

/* Keeps `sorted` in order. */
static void insert(float *sorted, size_t count, float value)
{
	for (; count && sorted[count - 1] > value; count--)
		sorted[count] = sorted[count - 1];
	sorted[count] = value;
}

void baseline_of_peers(struct baseline *typical, const struct baseline *const *peers, size_t count)
{
	float sorted[BASELINE_MAX_PEERS];

	memset(typical, 0, sizeof(*typical));
	for (size_t cell = 0; cell < BASELINE_ALL_CELLS; cell++) {
		size_t known = 0;
		float log_work = 0, log_skew = 0;

		for (size_t p = 0; p < count; p++)
			if (baseline_knows(peers[p], cell)) {
				log_work += peers[p]->log_work[cell];
				log_skew += peers[p]->log_mean[cell] - peers[p]->log_latency[cell];
				insert(sorted, known++, peers[p]->log_mean[cell]);
			}
		if (!known)
			continue;
		typical->weight[cell] = KNOWN_WEIGHT;
		typical->log_work[cell] = log_work / (float)known;
		typical->log_mean[cell] = sorted[known / 2];
		typical->log_latency[cell] = sorted[known / 2] - log_skew / (float)known;
	}
	for (size_t f = 0; count && f < FLOWS; f++) {
		for (size_t p = 0; p < count; p++)
			insert(sorted, p, peers[p]->load.flow[f]);
		typical->load.flow[f] = sorted[count / 2];
	}
}
