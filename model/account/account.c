#include "model/account/account.h"

#define ENOUGH_IOS 32 /* for a mean, or else as many as come in a second */

/* The flow follows half a second, or as many I/Os if that takes longer, up to the last. */
#define FLOW_S 0.5
#define FLOW_IOS 64
#define LONGEST_FLOW_S 4

#define LONGEST_REFILL_NS (125 * NS_PER_MS) /* of a cap's tokens: a longer silence is a freeze */

static void add_sums(struct class_sums *sum, const struct class_sums *more)
{
	sum->class = more->class;
	sum->ios += more->ios;
	sum->latency_ns += more->latency_ns;
	sum->log_latency += more->log_latency;
	for (size_t i = 0; i < MET_COUNT; i++)
		sum->met[i] += more->met[i];
}

static bool is_at_limit(const struct time_account *account, const struct slice *slice,
			const struct slice_entry *entry, double latency_ns)
{
	double service_ns = (double)entry->service_ns / entry->ended;

	/* The slice alone shows a burst that the longer flow has thinned out. */
	if (flow_is_behind_writes(&account->flow, &account->queueing, entry->op, latency_ns,
				  service_ns) ||
	    flow_is_behind_writes(&slice->flow, &account->queueing, entry->op, latency_ns,
				  service_ns))
		return slice->frozen_ns < SURELY_PENDING_NS;
	return slice->frozen_ns <= LONGEST_REFILL_NS &&
	       flow_is_capped(&account->flow, &account->queueing, entry->op, latency_ns);
}

/* Quick I/Os of a while ago do not outweigh one that has just been slow with no queue. */
static void follow_flow(struct time_account *account, const struct slice *slice)
{
	struct queue_fit *fits = account->flow.fits;
	double seconds = slice_seconds(slice);

	for (size_t op = IO_READ; op <= IO_WRITE; op++)
		if (slice->flow.fits[op].lone_y > SLOW_RATIO * slice->flow.fits[op].lone)
			for (struct queue_fit *fit = fits; fit <= fits + IO_WRITE; fit++)
				if (fit->lone_y < SLOW_RATIO * fit->lone)
					fit->lone = fit->lone_y = 0;
	flow_add(&account->flow,
		 exp(-fmin(seconds / FLOW_S,
			   fmax(slice->flow.all.arrivals / FLOW_IOS, seconds / LONGEST_FLOW_S))),
		 &slice->flow);
	if (slice->entry_count)
		account->queueing = flow_judge(&account->flow, &account->usual,
					       slice->rates.page_ns, account->queueing);
}

void account_take(struct time_account *account, const struct slice *slice)
{
	/* Where events were lost the load is not known, but a failure is still a failure. */
	if (!slice->has_gap)
		follow_flow(account, slice);
	for (size_t i = 0; i < slice->class_count && !slice->has_gap; i++)
		add_sums(&account->sums[slice->classes[i].class], &slice->classes[i]);
	FOR_EACH_ENTRY (entry, slice) {
		struct gathered *gathered = &account->gathered[entry->op];

		if (slice->has_gap && !entry->failed)
			continue;
		if (gathered->ios == 0)
			gathered->start_ns = slice->start_ns;
		gathered->ios += entry->ended;
		gathered->failed += entry->failed;
		gathered->worst_ns = max_i64(gathered->worst_ns, entry->worst_ns);
		gathered->wait_ns += (double)entry->wait_ns;
		if (entry->late)
			gathered->frozen_ns = max_i64(gathered->frozen_ns, slice->frozen_ns);
		if (!entry->ended)
			continue;
		double latency_ns = (double)(entry->time_ns - entry->wait_ns);
		gathered->latency_ns += latency_ns;
		if (is_at_limit(account, slice, entry, latency_ns / entry->ended))
			gathered->at_limit_ns += latency_ns;
		else if (slice->frozen_ns <= LONGEST_REFILL_NS &&
			 flow_is_bursts(&account->flow, &account->queueing, entry->op,
					(double)entry->late / entry->ended))
			gathered->in_bursts_ns += latency_ns;
	}
}

bool account_is_due(const struct time_account *account, enum io_op op, int64_t now_ns)
{
	const struct gathered *gathered = &account->gathered[op];

	return gathered->ios >= ENOUGH_IOS ||
	       (gathered->ios > 0 && now_ns - gathered->start_ns >= NS_PER_S);
}

static struct cost_query query_of(const struct time_account *account)
{
	return (struct cost_query){.prices = &account->prices,
				   .independent = account->queueing.independent};
}

/* Shrinks the queue to what the same arrivals would have made on a disk as quick as it was. */
static struct class_sums as_offered(const struct time_account *account, struct class_sums sums)
{
	if (!account->queueing.is_effect)
		return sums;
	float service_ns =
		prices_service_ns(&account->prices, sums.class, sums.met[MET_OWN_BYTES] / sums.ios);

	for (size_t i = MET_IOS; i < MET_FLUSHING_NS; i++)
		sums.met[i] *= fminf(service_ns * sums.ios / sums.latency_ns, 1);
	return sums;
}

/* Sums over the I/Os of a statement: plain for the means, and of logarithms for typical times. */
struct measure {
	double took, usual, most;
};

static void compare(struct statement *statement, struct measure mean, struct measure typical)
{
	statement->over = (struct over){.mean = mean.took / slow_beyond_ns(mean.most),
					.typical = typical.took / slow_beyond_ns(typical.most)};
	if (statement->over.typical > 1 &&
	    (statement->over.mean <= 1 || typical.took * mean.usual > typical.usual * mean.took))
		mean = typical;
	statement->latency_ns = mean.took;
	statement->usual_ns = mean.usual;
}

struct statement account_read(const struct time_account *account, const struct cost *cost,
			      enum io_op op)
{
	const struct gathered *gathered = &account->gathered[op];
	struct statement statement = {.start_ns = gathered->start_ns,
				      .frozen_ns = gathered->frozen_ns,
				      .worst_ns = gathered->worst_ns,
				      .ios = gathered->ios,
				      .failed = gathered->failed,
				      .parts.wait_ns = gathered->wait_ns};
	struct measure mean = {0}, typical = {0};
	struct expected expected;

	for (const struct class_sums *sums = account->sums; sums < account->sums + IO_CLASSES;
	     sums++) {
		if (sums->ios == 0 || op_of_class(sums->class) != op)
			continue;
		struct class_sums load = as_offered(account, *sums);
		if (!cost_expect(cost, query_of(account), &load, &expected))
			continue;
		statement.known += sums->ios;
		statement.parts.service_ns +=
			sums->ios * fminf(prices_service_ns(&account->prices, sums->class,
							    sums->met[MET_OWN_BYTES] / sums->ios),
					  expected.mean_ns);
		mean.took += sums->latency_ns;
		mean.usual += sums->ios * expected.mean_ns;
		mean.most += sums->ios * expected.most_mean_ns;
		typical.took += sums->log_latency;
		typical.usual += sums->ios * log2f(expected.typical_ns);
		typical.most += sums->ios * log2f(expected.most_typical_ns);
	}
	double n = statement.known;
	if (n == 0)
		return statement;
	statement.parts.load_ns = mean.usual - statement.parts.service_ns;
	statement.parts.device_ns = mean.took - mean.usual;
	compare(&statement, (struct measure){mean.took / n, mean.usual / n, mean.most / n},
		(struct measure){exp2(typical.took / n), exp2(typical.usual / n),
				 exp2(typical.most / n)});
	statement.at_limit = 2 * gathered->at_limit_ns > gathered->latency_ns;
	statement.in_bursts =
		2 * (gathered->at_limit_ns + gathered->in_bursts_ns) > gathered->latency_ns;
	return statement;
}

void account_settle(struct time_account *account, enum io_op op, double seconds, bool calm,
		    bool slow)
{
	for (struct class_sums *sums = account->sums; sums < account->sums + IO_CLASSES; sums++) {
		if (sums->ios == 0 || op_of_class(sums->class) != op)
			continue;
		struct class_sums load = as_offered(account, *sums);
		if (calm || cost_is_new(&account->cost, sums->class))
			cost_learn(&account->cost, query_of(account), &load, seconds, slow);
		*sums = (struct class_sums){0};
	}
	account->gathered[op] = (struct gathered){0};
	if (seconds > 0)
		account_refresh(account);
}

void account_learn_flow(struct time_account *account, const struct slice *slice)
{
	account->cost.clock_s += slice_seconds(slice);
	if (!slice->has_gap)
		usual_flow_learn(&account->usual, &slice->flow, &account->flow);
}

void account_refresh(struct time_account *account)
{
	cost_prices(&account->cost, &account->prices);
}
