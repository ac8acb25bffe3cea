#include "client/estimate.h"

#define COUNT_MASK ((UINT64_C(1) << COUNTERS_COUNT_BITS) - 1)
#define LONGEST_AGE_NS 2e9F /* as the head sees it */
#define LEAST_SLOWDOWN 0x1p-4F
#define MOST_LOG_SLOWDOWN 30
#define HEAD_OLDEST_SNAPSHOT_NS 2e7F /* it is trained on a few milliseconds */

/* In times its estimate. After that long with no I/O, the head gives way to the rule. */
#define HEAD_HOLD 32

static inline float larger(float a, float b)
{
	return a > b ? a : b;
}

static inline float smaller(float a, float b)
{
	return a < b ? a : b;
}

static inline float within_0_to_1(float value)
{
	return smaller(larger(value, 0), 1);
}

/* The probes write while this reads, so a time can be later than the clock that was read before. */
static inline float age_of(int64_t then_ns, int64_t now_ns)
{
	return larger((float)(now_ns - then_ns), 0);
}

static inline uint64_t load(const __u64 *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

/* Counting back from the last, which is 1. */
static inline int64_t issue_time(const struct disk_now *disk, uint64_t back)
{
	back = back < COUNTERS_ISSUE_TIMES ? back : COUNTERS_ISSUE_TIMES;
	return (int64_t)load(
		&disk->counters->issue_ns[(disk->issues - back) % COUNTERS_ISSUE_TIMES]);
}

static inline int64_t completion_time(const struct disk_now *disk, uint64_t back)
{
	return (int64_t)load(&disk->counters->completion_ns[(disk->completions - back) %
							    COUNTERS_COMPLETION_TIMES]);
}

static inline float ios_in(uint64_t amount)
{
	return (float)(int32_t)(amount & COUNT_MASK);
}

static inline float bytes_in(uint64_t amount)
{
	return (float)(int64_t)(amount >> COUNTERS_COUNT_BITS);
}

static void add_changes(struct disk_now *disk, const struct snapshot *snapshot,
			const struct disk_counters *counters)
{
	struct counter_totals totals = counters_totals(counters);

	for (size_t op = 0; op < 2; op++) {
		uint64_t issued = totals.issued[op], ended = totals.ended[op];

		disk->issues += issued;
		disk->completions += ended;
		issued -= snapshot->totals.issued[op];
		ended -= snapshot->totals.ended[op];
		disk->pending[op] = larger(disk->pending[op] + ios_in(issued) - ios_in(ended), 0);
		disk->pending_bytes[op] =
			larger(disk->pending_bytes[op] + bytes_in(issued) - bytes_in(ended), 0);
		disk->new_issues += ios_in(issued);
		disk->new_completions += ios_in(ended);
		if (issued || ended)
			disk->pause_ns[op] = 0;
		if (op == 1)
			disk->new_write_bytes = bytes_in(issued);
	}
}

void blkcast_estimate_disk(struct disk_now *disk, const struct snapshot *snapshot,
			   const struct disk_counters *counters, int64_t now_ns)
{
	*disk = (struct disk_now){counters,
				  {snapshot->pending[0], snapshot->pending[1]},
				  {snapshot->pending_bytes[0], snapshot->pending_bytes[1]}};
	for (size_t op = 0; op < 2; op++)
		disk->pause_ns[op] =
			snapshot->pending[op] > 0 ? 0 : age_of(snapshot->last_event_ns[op], now_ns);
	if (counters)
		add_changes(disk, snapshot, counters);
	bool issued = counters && disk->new_issues > 0,
	     completed = counters && disk->new_completions > 0;
	disk->since_issue_ns =
		age_of(issued ? issue_time(disk, 1) : snapshot->last_issue_ns, now_ns);
	disk->since_completion_ns =
		age_of(completed ? completion_time(disk, 1) : snapshot->last_completion_ns, now_ns);

	uint64_t pending = (uint64_t)(disk->pending[0] + disk->pending[1]);
	if (pending == 0) {
		disk->idle_ns = disk->since_completion_ns;
		return;
	}
	/*
	 * With n in flight, the oldest is at least as old as the n-th last issue. So one straggler
	 * among I/Os that flow does not make the disk look stuck.
	 */
	int64_t oldest_ns = counters ? issue_time(disk, pending) : 0;
	int64_t earliest_ns =
		snapshot->oldest_issue_ns ? snapshot->oldest_issue_ns : snapshot->last_issue_ns;
	disk->oldest_age_ns = age_of(oldest_ns > earliest_ns ? oldest_ns : earliest_ns, now_ns);
}

static inline float faded_excess_ns(const struct snapshot *snapshot, const struct disk_now *disk,
				    size_t op)
{
	float excess_ns = snapshot->excess_ns[op];

	return excess_ns > 0 ? excess_ns * within_0_to_1(2 - disk->pause_ns[op] /
								     snapshot->excess_holds_ns[op])
			     : excess_ns;
}

static inline float by_rule_ns(const struct snapshot *snapshot, const struct disk_now *disk,
			       const struct estimate_query *query)
{
	float work = queue_work(disk->pending[0] + disk->pending[1],
				disk->pending_bytes[0] + disk->pending_bytes[1]);
	float queued_ns = queued_latency_ns(query->usual_ns, snapshot->usual_work[query->is_write],
					    snapshot->queue_ns, work);
	float excess_ns = faded_excess_ns(snapshot, disk, 0),
	      of_writes_ns = faded_excess_ns(snapshot, disk, 1);

	/* Slow writes are a warning to reads, but quick ones may only have reached a cache. */
	if (of_writes_ns > 0)
		excess_ns = larger(excess_ns, of_writes_ns);
	return larger(larger(queued_ns + excess_ns, disk->oldest_age_ns),
		      LEAST_SLOWDOWN * query->usual_ns);
}

/* 1 during a stall of the cycle, and sloping down to 0 on either side as far as its times vary. */
static float timer_due(const struct stall_outlook *outlook, int64_t now_ns, float usual_ns)
{
	float period_ns = outlook->timer.period_ns;

	if (period_ns < 1)
		return 0;
	float periods = age_of(outlook->timer.start_ns, now_ns) / period_ns;
	float since_ns = (periods - (float)(int64_t)periods) * period_ns;
	float distance_ns =
		smaller(period_ns - since_ns - usual_ns, since_ns - outlook->timer.lasts_ns);
	return within_0_to_1(1 - distance_ns / (3 * outlook->timer.spread_ns + usual_ns));
}

static void fill_outlook(float *inputs, const struct stall_outlook *outlook,
			 const struct disk_now *disk, const struct estimate_query *query)
{
	float bytes_to_go = outlook->writing.bytes_to_go - disk->new_write_bytes;
	bool by_writing = outlook->writing.spread_bytes > 0;

	inputs[HEAD_IN_STALL] = query->now_ns < outlook->current_ends_ns;
	inputs[HEAD_TIMER_DUE] = timer_due(outlook, query->now_ns, query->usual_ns);
	inputs[HEAD_WRITING_NEAR] =
		by_writing ? within_0_to_1(1 - bytes_to_go / (3 * outlook->writing.spread_bytes))
			   : 0;
	inputs[HEAD_WRITING_DUE] =
		by_writing && (query->now_ns < outlook->writing.ends_ns ||
			       (bytes_to_go <= 0 && outlook->writing.bytes_to_go > 0));
}

static inline float in_us(float ns)
{
	return 1 + smaller(ns, LONGEST_AGE_NS) * 1e-3F;
}

static inline float in_kib(float bytes)
{
	return 1 + bytes * 0x1p-10F;
}

static inline void fill_inputs(float inputs[HEAD_INPUTS], float rule_ns,
			       const struct snapshot *snapshot, const struct disk_now *disk,
			       const struct estimate_query *query)
{
	float pending = disk->pending[0] + disk->pending[1];
	int64_t now_ns = query->now_ns;

	inputs[HEAD_RULE] = rule_ns / query->usual_ns;
	inputs[HEAD_BYTES] = in_kib(query->bytes);
	inputs[HEAD_USUAL] = in_us(query->usual_ns);
	inputs[HEAD_PENDING] = 1 + pending;
	inputs[HEAD_PENDING_BYTES] = in_kib(disk->pending_bytes[0] + disk->pending_bytes[1]);
	inputs[HEAD_PENDING_WRITES] = 1 + disk->pending[1];
	inputs[HEAD_PENDING_WRITE_BYTES] = in_kib(disk->pending_bytes[1]);
	inputs[HEAD_OLDEST_AGE] = in_us(disk->oldest_age_ns);
	/* Had they ended in the order of issue. */
	inputs[HEAD_LAST_LATENCY] =
		in_us(age_of(issue_time(disk, (uint64_t)pending + 1), completion_time(disk, 1)));
	inputs[HEAD_SINCE_ISSUE] = in_us(disk->since_issue_ns);
	inputs[HEAD_SINCE_2_ISSUES] = in_us(age_of(issue_time(disk, 2), now_ns));
	inputs[HEAD_SINCE_8_ISSUES] = in_us(age_of(issue_time(disk, 8), now_ns));
	inputs[HEAD_SINCE_64_ISSUES] = in_us(age_of(issue_time(disk, 64), now_ns));
	inputs[HEAD_SINCE_COMPLETION] = in_us(disk->since_completion_ns);
	inputs[HEAD_SINCE_4_COMPLETIONS] = in_us(age_of(completion_time(disk, 4), now_ns));
	inputs[HEAD_SNAPSHOT_AGE] = in_us(age_of(snapshot->time_ns, now_ns));
	inputs[HEAD_NEW_ISSUES] = 1 + disk->new_issues;
	inputs[HEAD_NEW_COMPLETIONS] = 1 + disk->new_completions;
	inputs[HEAD_NEW_WRITE_BYTES] = in_kib(disk->new_write_bytes);
	for (size_t i = 0; i < HEAD_IS_WRITE; i++)
		inputs[i] = estimate_log(inputs[i]);
	inputs[HEAD_IS_WRITE] = query->is_write;
	fill_outlook(inputs, &snapshot->outlook, disk, query);
}

void blkcast_estimate_inputs(float inputs[HEAD_INPUTS], const struct snapshot *snapshot,
			     const struct disk_now *disk, const struct estimate_query *query)
{
	fill_inputs(inputs, by_rule_ns(snapshot, disk, query), snapshot, disk, query);
}

/* The inverse of estimate_log. */
static inline float estimate_exp(float log_value)
{
	union {
		int32_t bits;
		float number;
	} pun = {(int32_t)(log_value * 0x1p23F) + 0x3f800000};

	return pun.number;
}

float blkcast_estimate_ns(const struct head *head, const struct snapshot *snapshot,
			  const struct disk_now *disk, const struct estimate_query *query)
{
	float rule_ns = by_rule_ns(snapshot, disk, query), inputs[HEAD_INPUTS];

	if (!head || !disk->counters || (query->enough_ns != 0 && rule_ns > query->enough_ns) ||
	    (disk->new_issues > 1 &&
	     age_of(snapshot->time_ns, query->now_ns) > HEAD_OLDEST_SNAPSHOT_NS))
		return rule_ns;
	fill_inputs(inputs, rule_ns, snapshot, disk, query);
	float log_slowdown = blkcast_head_run(head, snapshot->hidden, inputs);
	float head_ns =
		query->usual_ns * estimate_exp(larger(smaller(log_slowdown, MOST_LOG_SLOWDOWN),
						      estimate_log(LEAST_SLOWDOWN)));
	/* The rule forgets, so a disk that is avoided gets a read again whatever the head has
	 * learned. */
	if (head_ns > rule_ns && disk->idle_ns > HEAD_HOLD * head_ns)
		return rule_ns;
	return head_ns;
}
