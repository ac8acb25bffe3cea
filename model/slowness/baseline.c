#include "model/slowness/baseline.h"

#include <math.h>
#include <string.h>

#include "model/nn/safetensors.h"

#define ASLEEP (BASELINE_DEPTHS - 1)
#define KNOWN_WEIGHT 60	 /* a cell is known after this many I/Os */
#define SPELL_WEIGHT 30	 /* of which one spell gives at most this many */
#define MEMORY_S 86400.0 /* a day of traffic: slow decay is not taken for the new normal */
#define FLOW_MEMORY_S 600.0F
#define MIN_COMPARED 5
#define QUEUE_DOUBT 0.58 /* log2 of 1.5: latency in step with the queue is the very worst case */
#define AWAKE_EXCESS 0.8 /* log2: after a rest, only an I/O this near the usual says anything */

/*
 * Cells do not know sequential I/O from random, so no less is ever expected than a random one
 * takes.
 */
#define FLASH_FLOOR_NS 60e3
#define SEEK_FLOOR_NS 6e6 /* for it and each request ahead of it */
#define NOISE_NS 10000	  /* added to both sides, as a few microseconds more is no sickness */

#define FORMAT "blkcast-baseline"
#define FORMAT_VERSION 1

static size_t depth_of(uint32_t ahead)
{
	if (ahead == IO_AHEAD_ASLEEP)
		return ASLEEP;
	size_t depth = ahead ? (size_t)(32 - __builtin_clz(ahead)) : 0;
	return depth < ASLEEP ? depth : ASLEEP - 1;
}

static void blend(float *mean, double weight, double value, double added)
{
	*mean += (float)((value - *mean) * added / (weight + added));
}

void baseline_add_io(struct baseline *spell, const struct io *io)
{
	if (!io_moves_data(io) || io->outcome != IO_OK)
		return;
	size_t cell = threshold_class(io->op, io->bytes) * BASELINE_DEPTHS + depth_of(io->ahead);
	uint32_t pages = (io->bytes + 4095) / 4096 + (io->ahead == IO_AHEAD_ASLEEP ? 0 : io->ahead);
	blend(&spell->log_work[cell], spell->weight[cell], log2f(fmaxf((float)pages, 1)), 1);
	blend(&spell->log_latency[cell], spell->weight[cell]++,
	      log2f((float)(io->latency_ns + NOISE_NS)), 1);
}

void baseline_add_time(struct baseline *spell, double seconds, const double done[FLOWS])
{
	for (size_t f = 0; f < FLOWS; f++)
		blend(&spell->flow[f], spell->seconds, done[f] / seconds, seconds);
	spell->seconds += (float)seconds;
}

double baseline_count(const struct baseline *spell)
{
	double count = 0;

	for (size_t cell = 0; cell < BASELINE_CELLS; cell++)
		count += spell->weight[cell];
	return count;
}

/*
 * For a cell that is not known: at worst, latency grows in step with the work. INFINITY if none is.
 */
static double extrapolate(const struct baseline *usual, size_t base, size_t size, double log_work)
{
	double nearest = INFINITY, expected = INFINITY;

	for (size_t s = 0; s < THRESHOLD_SIZES; s++) {
		for (size_t d = 0; d < ASLEEP; d++) {
			size_t cell = base + s * BASELINE_DEPTHS + d;

			if (usual->weight[cell] < KNOWN_WEIGHT)
				continue;
			double bigger = (double)size - (double)s,
			       deeper = log_work - usual->log_work[cell];
			double distance = fabs(bigger) + fabs(deeper);
			if (distance < nearest) {
				nearest = distance;
				expected = usual->log_latency[cell] +
					   fmax(0, fmax(bigger,
							deeper - fmin(deeper / 5, QUEUE_DOUBT)));
			}
		}
	}
	return expected;
}

/* Log2 of how much more the disk is doing than it is used to, or 0. */
static double log_growth(const struct baseline *usual, const struct baseline *spell)
{
	double slack = 0.1 * (usual->flow[FLOW_READ_BYTES] + usual->flow[FLOW_WRITE_BYTES]) + 1,
	       growth = 1;

	for (size_t f = 0; f < FLOWS; f++)
		growth = fmax(growth,
			      spell->flow[f] / (usual->flow[f] + (f == FLOW_IOS ? 1 : slack)));
	return log2(growth);
}

struct comparison baseline_compare(const struct baseline *usual, const struct baseline *spell,
				   bool seeks)
{
	double known = 0, known_sum = 0, all = 0, all_sum = 0;

	for (size_t cell = 0; cell < BASELINE_CELLS; cell++) {
		size_t size = cell / BASELINE_DEPTHS % THRESHOLD_SIZES,
		       base = cell - cell % (BASELINE_CELLS / 2);
		double count = spell->weight[cell], log_work = spell->log_work[cell];
		bool is_known = usual->weight[cell] >= KNOWN_WEIGHT;

		if (count == 0)
			continue;
		double expected = is_known ? usual->log_latency[cell]
					   : extrapolate(usual, base, size, log_work);
		double floor = seeks ? log2(SEEK_FLOOR_NS) + fmax(log_work - (double)size, 0)
				     : log2(FLASH_FLOOR_NS);
		double excess = spell->log_latency[cell] - fmax(expected, floor);
		/* Waking from a power-saving state can take any time. */
		if (isinf(expected) || (cell % BASELINE_DEPTHS == ASLEEP && excess > AWAKE_EXCESS))
			continue;
		all += count;
		all_sum += count * excess;
		known += is_known ? count : 0;
		known_sum += is_known ? count * excess : 0;
	}
	if (all < MIN_COMPARED)
		return (struct comparison){NAN, NAN};
	/*
	 * Slowness deepens the queue, into cells where the guess hides it. The known ones still
	 * show it.
	 */
	double excess =
		known >= MIN_COMPARED ? fmax(known_sum / known, all_sum / all) : all_sum / all;
	return (struct comparison){
		exp2(excess),
		exp2(excess > 0 ? fmax(excess - log_growth(usual, spell), 0) : excess)};
}

void baseline_learn(struct baseline *usual, const struct baseline *spell, bool only_new)
{
	for (size_t cell = 0; cell < BASELINE_CELLS; cell++) {
		double added = fmin(spell->weight[cell], SPELL_WEIGHT);

		if (added == 0 || cell % BASELINE_DEPTHS == ASLEEP ||
		    (only_new && usual->weight[cell] >= KNOWN_WEIGHT))
			continue;
		blend(&usual->log_work[cell], usual->weight[cell], spell->log_work[cell], added);
		blend(&usual->log_latency[cell], usual->weight[cell], spell->log_latency[cell],
		      added);
		usual->weight[cell] =
			(float)fmin(usual->weight[cell] + added, MEMORY_S * SPELL_WEIGHT);
	}
}

void baseline_learn_flow(struct baseline *usual, double seconds, const double done[FLOWS])
{
	/* Slowly downwards, or after a quiet night the usual load would pass for growth. */
	for (size_t f = 0; f < FLOWS; f++)
		blend(&usual->flow[f],
		      done[f] / seconds > usual->flow[f] ? usual->seconds : MEMORY_S,
		      done[f] / seconds, seconds);
	usual->seconds = fminf(usual->seconds + (float)seconds, FLOW_MEMORY_S);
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
	for (size_t cell = 0; cell < BASELINE_CELLS; cell++) {
		size_t known = 0;

		for (size_t p = 0; p < count; p++)
			if (peers[p]->weight[cell] >= KNOWN_WEIGHT) {
				blend(&typical->log_work[cell], (double)known,
				      peers[p]->log_work[cell], 1);
				insert(sorted, known++, peers[p]->log_latency[cell]);
			}
		typical->weight[cell] = known ? KNOWN_WEIGHT : 0;
		typical->log_latency[cell] = known ? sorted[known / 2] : 0;
	}
	for (size_t f = 0; count && f < FLOWS; f++) {
		for (size_t p = 0; p < count; p++)
			insert(sorted, p, peers[p]->flow[f]);
		typical->flow[f] = sorted[count / 2];
	}
}

int baseline_save(const struct baseline *usual, bool event_open, const char *path,
		  struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);

	safetensors_put(file, "weight", usual->weight, (size_t)THRESHOLD_CLASSES, BASELINE_DEPTHS);
	safetensors_put(file, "log_latency", usual->log_latency, (size_t)THRESHOLD_CLASSES,
			BASELINE_DEPTHS);
	safetensors_put(file, "log_work", usual->log_work, (size_t)THRESHOLD_CLASSES,
			BASELINE_DEPTHS);
	safetensors_put(file, "event_open", &(float){event_open}, 1, 1);
	safetensors_put(file, "seconds", &usual->seconds, 1, 1);
	safetensors_put(file, "flow", usual->flow, 1, FLOWS);
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

int baseline_load(struct baseline *usual, bool *event_open, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_load(path, err);
	float open = 0;
	bool failed = !file || safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0 ||
		      safetensors_get(file, "weight", usual->weight, (size_t)THRESHOLD_CLASSES,
				      BASELINE_DEPTHS, err) < 0 ||
		      safetensors_get(file, "log_latency", usual->log_latency,
				      (size_t)THRESHOLD_CLASSES, BASELINE_DEPTHS, err) < 0 ||
		      safetensors_get(file, "log_work", usual->log_work, (size_t)THRESHOLD_CLASSES,
				      BASELINE_DEPTHS, err) < 0 ||
		      safetensors_get(file, "event_open", &open, 1, 1, err) < 0 ||
		      safetensors_get(file, "seconds", &usual->seconds, 1, 1, err) < 0 ||
		      safetensors_get(file, "flow", usual->flow, 1, FLOWS, err) < 0 ||
		      safetensors_verify(file, err) < 0;

	safetensors_free(file);
	*event_open = open > 0;
	return failed ? fail_at(err, "%s", path) : 0;
}
