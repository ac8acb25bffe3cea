#include "model/latency/train/second_disk.h"

#include <stdlib.h>

#include "base/random.h"
#include "model/latency/lateness.h"
#include "model/latency/net/estimator.h"

/* A short trace is gone through several times, so that the draw adds little noise of its own. */
#define LEAST_DRAWS 200000

struct read {
	int64_t issue_ns, latency_ns;
	uint32_t bytes;
	float usual_ns, slow_ns;
	float by_net_ns, by_rule_ns;
};

struct reads {
	struct read *items; /* by size */
	size_t count;
};

struct answer {
	int64_t latency_ns;
	bool moved, extra;
};

static int by_size_then_time(const void *a, const void *b)
{
	const struct read *first = a, *second = b;

	if (first->bytes != second->bytes)
		return first->bytes < second->bytes ? -1 : 1;
	return (first->issue_ns > second->issue_ns) - (first->issue_ns < second->issue_ns);
}

static int by_rising_time(const void *a, const void *b)
{
	int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return (first > second) - (first < second);
}

static bool is_timed_read(const struct io *io)
{
	return io->op == IO_READ && io->outcome == IO_OK;
}

static int forecast_reads(struct reads *reads, const struct latency_model *model,
			  struct trace trace, size_t first, int64_t age_ns, struct error *err)
{
	struct estimator *estimator = estimator_new(model, trace, err);
	int result = estimator ? 0 : -1;

	for (size_t i = first; result == 0 && i < trace.count; i++) {
		const struct io *io = &trace.ios[i];
		struct io_estimate estimate;

		if (!is_timed_read(io) ||
		    (result = estimator_ask(estimator, i, age_ns, &estimate, err)) < 0)
			continue;
		reads->items[reads->count++] = (struct read){
			io->issue_ns,
			io->latency_ns,
			io->bytes,
			estimate.usual_ns,
			fmaxf((float)threshold_for(&model->threshold, IO_READ, io->bytes),
			      estimate_limit_ns(estimate.usual_ns)),
			estimate.expected_ns,
			estimate.by_rule_ns};
	}
	estimator_free(estimator);
	qsort(reads->items, reads->count, sizeof(*reads->items), by_size_then_time);
	return result;
}

static float expected_ns(const struct read *read, enum read_policy policy)
{
	return policy == READ_BY_NET ? read->by_net_ns : read->by_rule_ns;
}

/* As blkcast_pick does. To leave a disk that is doing well, the rule must agree. */
static struct answer pick(const struct read *own, const struct read *other, enum read_policy policy)
{
	float bar_ns = estimate_pick_bar_ns(expected_ns(own, policy));
	bool late = expected_ns(own, policy) > estimate_limit_ns(own->usual_ns);
	bool moved = expected_ns(other, policy) <= bar_ns && (late || other->by_rule_ns <= bar_ns);

	return (struct answer){moved ? other->latency_ns : own->latency_ns, moved};
}

/* As blkcast_hedge_delay_ns and blkcast_pick_hedge do. */
static struct answer hedge(const struct read *own, const struct read *other)
{
	float delay_ns = estimate_share(own->by_rule_ns, own->slow_ns) == 0
				 ? 0
				 : fmaxf(estimate_limit_ns(own->by_rule_ns), own->slow_ns);
	/* By then the disk is expected to take at least as long as the read has waited. */
	float bar_ns = estimate_hedge_bar_ns(fmaxf(own->by_rule_ns, delay_ns), own->slow_ns);

	if ((float)own->latency_ns <= delay_ns || other->by_rule_ns > bar_ns)
		return (struct answer){own->latency_ns};
	int64_t gain_ns = own->latency_ns - (int64_t)delay_ns - other->latency_ns;
	return (struct answer){own->latency_ns - (gain_ns > 0 ? gain_ns : 0), gain_ns > 0, true};
}

static struct answer answer_read(const struct read *own, const struct read *other,
				 enum read_policy policy)
{
	if (policy == READ_AS_RECORDED || other == own)
		return (struct answer){own->latency_ns};
	return policy == READ_HEDGED ? hedge(own, other) : pick(own, other, policy);
}

/* The least latency that this many in a thousand do not exceed. */
static double percentile_ns(const int64_t *sorted_ns, size_t count, size_t per_thousand)
{
	size_t rank = (count * per_thousand + 999) / 1000;

	return (double)sorted_ns[rank - 1];
}

/* Every policy gets the same draws. A read that alone has its size stays where it is. */
static int play(struct read_outcome *outcome, struct reads reads, enum read_policy policy,
		struct error *err)
{
	size_t rounds = 1 + LEAST_DRAWS / reads.count, count = 0, moved = 0, extra = 0;
	int64_t *latencies_ns = calloc(rounds * reads.count, sizeof(*latencies_ns));
	struct random random = {1};
	double sum_ns = 0;

	if (!latencies_ns)
		return fail_no_memory(err);
	for (size_t start = 0, end = 0; start < reads.count; start = end) {
		const struct read *alike = reads.items + start;

		while (end < reads.count && reads.items[end].bytes == alike->bytes)
			end++;
		for (size_t i = 0, size = end - start; i < rounds * size; i++) {
			size_t shift = 1 + random_below(&random, size - 1);
			struct answer answer =
				answer_read(&alike[i % size], &alike[(i + shift) % size], policy);

			latencies_ns[count++] = answer.latency_ns;
			sum_ns += (double)answer.latency_ns;
			moved += answer.moved;
			extra += answer.extra;
		}
	}
	qsort(latencies_ns, count, sizeof(*latencies_ns), by_rising_time);
	outcome->mean_ns = sum_ns / (double)count;
	outcome->p99_ns = percentile_ns(latencies_ns, count, 990);
	if (reads.count >= SECOND_DISK_MIN_READS_P999)
		outcome->p999_ns = percentile_ns(latencies_ns, count, 999);
	outcome->moved = (double)moved / (double)count;
	outcome->extra = (double)extra / (double)count;
	free(latencies_ns);
	return 0;
}

static int score_dodging(struct read_outcome *outcome, struct reads reads, enum read_policy policy,
			 struct error *err)
{
	struct ranked_reads *ranked = calloc(reads.count, sizeof(*ranked));

	if (!ranked)
		return fail_no_memory(err);
	for (size_t i = 0; i < reads.count; i++) {
		const struct read *read = &reads.items[i];

		ranked[i] = (struct ranked_reads){expected_ns(read, policy) / read->usual_ns, 1,
						  lateness_of(read->latency_ns, read->usual_ns)};
	}
	outcome->dodged = lateness_dodged(ranked, reads.count);
	free(ranked);
	return 0;
}

static int play_all(struct second_disk *result, struct reads reads, struct error *err)
{
	for (size_t i = 0; i < reads.count; i++)
		result->late_reads +=
			lateness_of(reads.items[i].latency_ns, reads.items[i].usual_ns) > 0;
	if (reads.count < SECOND_DISK_MIN_READS)
		return 0;
	for (enum read_policy policy = 0; policy < READ_POLICIES; policy++) {
		struct read_outcome *outcome = &result->outcomes[policy];
		bool picks = policy == READ_BY_NET || policy == READ_BY_RULE;

		if (policy == READ_BY_NET && !result->has_head)
			continue;
		if (play(outcome, reads, policy, err) < 0 ||
		    (picks && result->late_reads >= LATENESS_MIN_LATE &&
		     score_dodging(outcome, reads, policy, err) < 0))
			return -1;
	}
	return 0;
}

int second_disk_estimate(struct second_disk *result, const struct latency_model *model,
			 struct trace trace, size_t first, struct error *err)
{
	int64_t delay_ns = model->task.delay_ns;

	*result = (struct second_disk){
		.age_ns = delay_ns > SECOND_DISK_LEAST_AGE_NS ? delay_ns : SECOND_DISK_LEAST_AGE_NS,
		.has_head = latency_model_head(model),
	};
	for (size_t i = 0; i < READ_POLICIES; i++)
		result->outcomes[i] = (struct read_outcome){NAN, NAN, NAN, NAN, NAN, NAN};
	for (size_t i = first; i < trace.count; i++)
		result->reads += is_timed_read(&trace.ios[i]);

	struct reads reads = {calloc(result->reads + 1, sizeof(*reads.items))};
	if (!reads.items)
		return fail_no_memory(err);
	int status = forecast_reads(&reads, model, trace, first, result->age_ns, err) < 0
			     ? -1
			     : play_all(result, reads, err);
	free(reads.items);
	return status;
}
