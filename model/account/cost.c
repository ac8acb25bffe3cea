#include "model/account/cost.h"

#include <string.h>

#define PAGE_BYTES 4096.0F
#define USUAL_READ_NS 100e3F /* of a page, until the disk has shown its own */

/* While they are programmed, written pages cost a drive up to a sixteenth of as many reads. */
#define WRITTEN_PAGES_A_READ 16
#define DISCARDED_PAGES_A_READ 8
#define UNKNOWN_FLUSH_NS 50e6F /* a hard disk's */
#define READS_A_FLUSH 100      /* or so many reads' time, if that is more */

#define MOST_WEIGHT_A_S 200 /* so that seconds, and not only I/Os, make a point sure */
#define KNOWN_WEIGHT 8	    /* the typical time is in doubt by this over the weight */
#define TAIL_WEIGHT 200	    /* and the mean, which a rare slow I/O can double, by this */
#define FIRST_WEIGHT 600    /* which takes half a minute or more */
#define FIRST_WEIGHT_A_S 20

#define LATELY_S 180.0
#define DRIFT 1.75F   /* times its first time: the most that a disk's speed may wander */
#define QUICKER 0.8F  /* than lately, which a disk that only decays never is */
#define WANDER_S 600  /* of such time, for the first point to follow */
#define FORGET_S 3600 /* the best rate */

size_t cost_level_of(const float met[MET_COUNT])
{
	float pages = 1 + met[MET_WRITTEN_BYTES] / (WRITTEN_PAGES_A_READ * PAGE_BYTES) +
		      (met[MET_FLUSHING_NS] + met[MET_DISCARDING_NS]) / USUAL_READ_NS;

	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++)
		pages += fmaxf(met[MET_IOS + kind], met[MET_BYTES + kind] / PAGE_BYTES);
	return (size_t)fmin(ilogbf(pages), COST_LEVELS - 1);
}

static struct cost_point point_of(const struct class_sums *sums)
{
	struct cost_point point = {.weight = sums->ios,
				   .mean_ns = sums->latency_ns / sums->ios,
				   .typical_ns = exp2f(sums->log_latency / sums->ios)};

	for (size_t i = 0; i < MET_COUNT; i++)
		point.met[i] = sums->met[i] / sums->ios;
	return point;
}

/* From the smallest random read that is known. A fourfold size takes about twice as long. */
static float page_ns_of(const float *service_ns)
{
	for (int size = 0; size < CLASS_SIZES; size++)
		if (service_ns[RANDOM_READ * CLASS_SIZES + size] > 0)
			return ldexpf(service_ns[RANDOM_READ * CLASS_SIZES + size],
				      size ? 1 - size : 0);
	return fmaxf(USUAL_READ_NS, service_ns[class_of(RANDOM_WRITE, 1)]);
}

static float unknown_flush_ns(const float *service_ns)
{
	return fmaxf(UNKNOWN_FLUSH_NS, READS_A_FLUSH * page_ns_of(service_ns));
}

/* What the load adds, beyond the point's own. */
static float extra_ns(const struct prices *prices, size_t class, const struct cost_point *point,
		      const float *from, const float *met)
{
	float byte_ns = page_ns_of(prices->service_ns) / PAGE_BYTES, each[MET_COUNT], sum = 0;

	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++) {
		each[MET_IOS + kind] = prices->rates.io_ns[kind];
		each[MET_BYTES + kind] = prices->rates.byte_ns[kind];
	}
	each[MET_FLUSHING_NS] = each[MET_DISCARDING_NS] = 1;
	each[MET_WRITTEN_BYTES] = byte_ns / WRITTEN_PAGES_A_READ;
	each[MET_OWN_BYTES] = op_of_class(class) == IO_FLUSH ? byte_ns : point->mean_ns;
	for (size_t i = 0; i < MET_COUNT; i++) {
		float by_share = point->mean_ns / (point->met[i] + 1e-9F), more = met[i] - from[i];

		/* A discard may be done long before its price is up, so no share follows from that.
		 */
		if (by_share < each[i] && i != MET_DISCARDING_NS)
			each[i] = by_share;
		each[i] *= more > 0 ? more : 0;
	}
	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++)
		sum += fmaxf(each[MET_IOS + kind], each[MET_BYTES + kind]);
	for (size_t i = MET_FLUSHING_NS; i < MET_COUNT; i++)
		sum += each[i];
	return sum;
}

/* Lowers `expected` to what the point shows, if that is less. */
static void bound_by(struct expected *expected, const struct prices *prices, size_t class,
		     struct cost_point point, float drift, const float *met)
{
	float idle[MET_COUNT] = {[MET_OWN_BYTES] = point.met[MET_OWN_BYTES]};

	if (point.weight < KNOWN_WEIGHT)
		return;
	float extra = extra_ns(prices, class, &point, point.met, met);
	/* What its load may have added to a few I/Os, a steadier load may add to all. */
	float typical =
		extra + fminf(point.typical_ns + extra_ns(prices, class, &point, idle, point.met),
			      point.mean_ns);
	float mean = point.mean_ns + extra,
	      most_mean = mean * drift * (1 + TAIL_WEIGHT / point.weight),
	      most_typical = typical * drift * (1 + KNOWN_WEIGHT / point.weight);

	if (most_mean < expected->most_mean_ns) {
		expected->most_mean_ns = most_mean;
		expected->mean_ns = mean;
	}
	if (most_typical < expected->most_typical_ns) {
		expected->most_typical_ns = most_typical;
		expected->typical_ns = typical;
	}
}

static struct cost_point lately_of(const struct cost *cost, const struct cost_cell *cell)
{
	struct cost_point point = cell->lately;

	point.weight *= expf((float)((cell->used_s - cost->clock_s) / LATELY_S));
	return point;
}

/* Where I/O comes at its own pace, a drift makes the queue longer too, and that is no load. */
static void bound_by_first(struct expected *expected, struct cost_query query, size_t class,
			   const struct cost_cell *cell, float drift, struct cost_point now)
{
	for (size_t i = MET_IOS; query.independent && i < MET_FLUSHING_NS; i++)
		now.met[i] *= fminf(cell->first.typical_ns / cell->lately.typical_ns, 1);
	bound_by(expected, query.prices, class, cell->first, drift, now.met);
}

static void bound_by_levels(struct expected *expected, const struct cost *cost,
			    struct cost_query query, size_t class, unsigned levels,
			    struct cost_point now)
{
	for (; levels; levels &= levels - 1) {
		const struct cost_cell *cell = &cost->cells[class][__builtin_ctz(levels)];

		bound_by(expected, query.prices, class, lately_of(cost, cell), 1, now.met);
		bound_by_first(expected, query, class, cell, DRIFT, now);
	}
}

/*
 * The classes that bound one that is not known, in turn: its other sizes, and then for sequential
 * I/O the random. Nothing bounds random I/O by sequential, or a flush by one that had nothing to
 * do.
 */
static size_t next_lender(size_t class, size_t *turn)
{
	size_t kind = class / CLASS_SIZES, size = class % CLASS_SIZES;
	bool sequential = kind == SEQUENTIAL_READ || kind == SEQUENTIAL_WRITE;

	while (*turn < (sequential ? 2 : 1) * (size_t)CLASS_SIZES) {
		size_t step = *turn % CLASS_SIZES, from = kind - (*turn)++ / CLASS_SIZES;
		size_t other = step <= size ? size - step : step;

		if (kind != ANY_FLUSH || other || !size)
			return from * CLASS_SIZES + other;
	}
	return IO_CLASSES;
}

bool cost_expect(const struct cost *cost, struct cost_query query, const struct class_sums *sums,
		 struct expected *expected)
{
	struct cost_point now = point_of(sums);
	size_t level = cost_level_of(now.met), class = sums->class, turn = 0;

	*expected = (struct expected){.most_mean_ns = INFINITY, .most_typical_ns = INFINITY};
	/* Latency can rise faster than any bound, so what the disk has shown at a level stands. */
	if (cost->cells[class][level].first.weight >= TAIL_WEIGHT)
		bound_by_levels(expected, cost, query, class, 1U << level, now);
	for (size_t other; !expected->mean_ns && (other = next_lender(class, &turn)) < IO_CLASSES;)
		bound_by_levels(expected, cost, query, other, cost->levels[other], now);
	if (!expected->mean_ns && op_of_class(class) == IO_FLUSH)
		bound_by(expected, query.prices, class,
			 (struct cost_point){.weight = INFINITY,
					     .mean_ns = unknown_flush_ns(cost->service_ns),
					     .typical_ns = unknown_flush_ns(cost->service_ns)},
			 1, now.met);
	return expected->mean_ns > 0;
}

static void blend(struct cost_point *point, const struct cost_point *now, float share)
{
	point->mean_ns += (now->mean_ns - point->mean_ns) * share;
	point->typical_ns =
		share < 1 ? point->typical_ns * powf(now->typical_ns / point->typical_ns, share)
			  : now->typical_ns;
	for (size_t i = 0; i < MET_COUNT; i++) {
		point->met[i] += (now->met[i] - point->met[i]) * share;
		point->met[i] = point->met[i] > 1e-6F ? point->met[i] : 0;
	}
}

static void find_service(struct cost *cost, size_t class)
{
	float least_ns = INFINITY;

	for (unsigned levels = cost->levels[class]; levels; levels &= levels - 1) {
		const struct cost_cell *cell = &cost->cells[class][__builtin_ctz(levels)];
		const struct cost_point *point =
			cell->lately.weight >= KNOWN_WEIGHT ? &cell->lately : &cell->first;
		float most_ns = point->typical_ns * (1 + KNOWN_WEIGHT / point->weight);

		if (point->weight >= KNOWN_WEIGHT && most_ns < least_ns) {
			least_ns = most_ns;
			cost->service_ns[class] = point->typical_ns;
			cost->service_bytes[class] = point->met[MET_OWN_BYTES];
		}
	}
}

static void follow_best(float *best_ns, float ns, double seconds)
{
	*best_ns = ns < *best_ns || *best_ns == 0
			   ? ns
			   : *best_ns * powf(ns / *best_ns, (float)fmin(seconds / FORGET_S, 1));
}

/* By Little's law, a disk that ends an I/O and those ahead of it in some time serves at that rate.
 */
static void learn_rates(struct cost *cost, size_t kind, const struct cost_point *point,
			double seconds)
{
	if (kind >= TRANSFER_KINDS || point->weight < KNOWN_WEIGHT)
		return;
	float mean_ns = point->mean_ns * (1 + KNOWN_WEIGHT / point->weight);
	follow_best(&cost->io_ns[kind], mean_ns / (1 + point->met[MET_IOS + kind]), seconds);
	follow_best(&cost->byte_ns[kind],
		    mean_ns / fmaxf(point->met[MET_OWN_BYTES] + point->met[MET_BYTES + kind],
				    PAGE_BYTES),
		    seconds);
}

/* A decay makes a queue, and so a level that is new. That must not give the decay a fresh start. */
static void learn_first(const struct cost *cost, struct cost_query query, size_t class,
			struct cost_cell *cell, struct cost_point now, double seconds)
{
	struct expected bound = {.mean_ns = INFINITY,
				 .typical_ns = INFINITY,
				 .most_mean_ns = INFINITY,
				 .most_typical_ns = INFINITY};
	float weight = fminf(now.weight, (float)(FIRST_WEIGHT_A_S * seconds));

	for (const struct cost_cell *lower = cost->cells[class]; lower < cell; lower++)
		if (lower->first.weight >= TAIL_WEIGHT)
			bound_by_first(&bound, query, class, lower, 1, now);
	now.mean_ns *= fminf(bound.typical_ns / now.typical_ns, 1);
	now.typical_ns = fminf(now.typical_ns, bound.typical_ns);
	blend(&cell->first, &now, weight / (cell->first.weight += weight));
}

bool cost_is_new(const struct cost *cost, size_t class)
{
	float weight = 0;

	for (unsigned levels = cost->levels[class]; levels; levels &= levels - 1)
		weight += cost->cells[class][__builtin_ctz(levels)].first.weight;
	return weight < TAIL_WEIGHT;
}

void cost_learn(struct cost *cost, struct cost_query query, const struct class_sums *sums,
		double seconds, bool slow)
{
	struct cost_point now = point_of(sums);
	size_t level = cost_level_of(now.met);
	struct cost_cell *cell = &cost->cells[sums->class][level];
	float weight = fminf(now.weight, (float)(MOST_WEIGHT_A_S * seconds));

	if (!(weight > 0) || (slow && lately_of(cost, cell).weight < KNOWN_WEIGHT))
		return;
	if (slow) {
		now.mean_ns =
			fminf(now.mean_ns, MOST_OVER * (float)slow_beyond_ns(cell->lately.mean_ns));
		now.typical_ns = cell->lately.typical_ns;
	}
	cell->lately = lately_of(cost, cell);
	cell->used_s = cost->clock_s;
	if (cell->first.weight < FIRST_WEIGHT)
		learn_first(cost, query, sums->class, cell, now, seconds);
	else if (now.typical_ns < QUICKER * cell->lately.typical_ns)
		blend(&cell->first, &now, (float)seconds / WANDER_S);
	blend(&cell->lately, &now, weight / (cell->lately.weight += weight));
	cost->levels[sums->class] |= (uint16_t)(1U << level);
	find_service(cost, sums->class);
	learn_rates(cost, sums->class / CLASS_SIZES, &cell->lately, seconds);
}

void cost_restore(struct cost *cost, size_t class, size_t level, struct cost_cell cell)
{
	cost->cells[class][level] = cell;
	cost->levels[class] |= (uint16_t)(1U << level);
	find_service(cost, class);
	learn_rates(cost, class / CLASS_SIZES, &cell.lately, 0);
}

void cost_copy(struct cost *to, const struct cost *from)
{
	for (size_t class = 0; class < IO_CLASSES; class ++)
		if (to->levels[class] || from->levels[class])
			memcpy(to->cells[class], from->cells[class], sizeof(to->cells[class]));
	memcpy(to, from, offsetof(struct cost, cells));
}

void cost_prices(const struct cost *cost, struct prices *prices)
{
	float page_ns = page_ns_of(cost->service_ns);

	for (size_t class = 0; class < IO_CLASSES; class ++) {
		size_t turn = 0, from;

		while ((from = next_lender(class, &turn)) < IO_CLASSES && !cost->service_ns[from])
			continue;
		prices->service_ns[class] = from < IO_CLASSES ? cost->service_ns[from] : 0;
		prices->bytes[class] = from < IO_CLASSES ? cost->service_bytes[from] : 0;
	}
	/* Until the disk has shown better, it serves one page at a time, and in any order. */
	for (size_t kind = 0; kind < IO_KINDS; kind++) {
		size_t like = kind < TRANSFER_KINDS && cost->io_ns[kind] == 0 ? kind & ~1U : kind;
		bool known = kind < TRANSFER_KINDS && cost->io_ns[like] > 0;

		prices->rates.io_ns[kind] = known ? cost->io_ns[like] : page_ns;
		prices->rates.byte_ns[kind] = known ? cost->byte_ns[like] : page_ns / PAGE_BYTES;
	}
	float flush_ns = prices->service_ns[class_of(ANY_FLUSH, 1)];
	prices->rates.io_ns[ANY_FLUSH] =
		flush_ns > 0 ? flush_ns : unknown_flush_ns(cost->service_ns);
	prices->rates.byte_ns[ANY_FLUSH] = 0;
	prices->rates.page_ns = page_ns;
	prices->rates.byte_ns[ANY_DISCARD] =
		fmaxf(page_ns, USUAL_READ_NS) / (DISCARDED_PAGES_A_READ * PAGE_BYTES);
}

double cost_log_slower(const struct cost *other, const struct cost *own)
{
	double sum = 0, count = 0;

	for (size_t class = 0; class < IO_CLASSES; class ++) {
		if (other->service_ns[class] > 0 && own->service_ns[class] > 0) {
			sum += logf(other->service_ns[class] / own->service_ns[class]);
			count++;
		}
	}
	return count > 0 ? sum / count : NAN;
}
