#include "model/latency/cycles.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/units.h"

#define SHORTEST_NS (250 * NS_PER_US)
#define STALLED_SLOWDOWN 4
#define FAST_IOS_TO_END 2
#define LATENCIES_TO_END 16 /* of silence, as a disk that is being avoided gets little I/O */
#define LEAST_STALLS 6
#define MOST_UNSEEN_STALLS 32 /* then the cycle is taken to have stopped */

/* Random arrivals have a median deviation of 0.69 of the median gap. */
#define MOST_SPREAD 0.25
#define EXACT_WITHIN 20 /* a spread of under a twentieth is only the error of seeing the stalls */

/* The value that has `rank` below it. It sorts them. */
static int64_t ranked(int64_t *values, size_t count, size_t rank)
{
	for (size_t i = 1; i < count; i++) {
		int64_t value = values[i];
		size_t at = i;

		for (; at && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
	return values[rank];
}

static const struct cycle_stall *stall_at(const struct cycle_history *history, size_t back)
{
	return &history->stalls[(history->count - 1 - back) % CYCLE_STALLS];
}

static int64_t tolerance_of(const struct cycle *cycle)
{
	return 3 * cycle->spread + cycle->period / 64;
}

/* Whether it came a whole number of periods after another. Those between may have gone unseen. */
static bool keeps_to(const struct cycle *cycle, const struct cycle_history *history, size_t count,
		     size_t back, enum cycle_axis axis)
{
	for (size_t before = back + 1; before < count && before <= back + 4; before++) {
		int64_t gap = stall_at(history, back)->start[axis] -
			      stall_at(history, before)->start[axis];
		int64_t periods = (gap + cycle->period / 2) / cycle->period;

		if (periods > 0 && llabs(gap - periods * cycle->period) <= tolerance_of(cycle))
			return true;
	}
	return false;
}

static int64_t gap_at(const struct cycle_history *history, size_t back, enum cycle_axis axis)
{
	return stall_at(history, back)->start[axis] - stall_at(history, back + 1)->start[axis];
}

static int64_t periods_in(int64_t gap, int64_t period)
{
	return period && gap > period ? (gap + period / 2) / period : 1;
}

/*
 * Medians, so that a stray stall changes nothing. With a `known` period, a gap of several of them
 * holds stalls that readers avoided, and so went unseen.
 */
static struct cycle fit_period(const struct cycle_history *history, size_t gaps,
			       enum cycle_axis axis, int64_t known)
{
	int64_t values[CYCLE_STALLS], total = 0, periods = 0;
	struct cycle cycle = {0};

	for (size_t i = 0; i < gaps; i++)
		values[i] = gap_at(history, i, axis) / periods_in(gap_at(history, i, axis), known);
	cycle.period = ranked(values, gaps, gaps / 2);
	for (size_t i = 0; i < gaps; i++)
		values[i] = llabs(gap_at(history, i, axis) -
				  cycle.period * periods_in(gap_at(history, i, axis), known));
	cycle.spread = ranked(values, gaps, gaps / 2);
	/* A time seen late makes one gap too long and the next too short, so a mean is finer. */
	for (size_t i = 0; i < gaps && axis == CYCLE_TIME_NS; i++) {
		int64_t gap = gap_at(history, i, axis), count = periods_in(gap, cycle.period);

		if (llabs(gap - count * cycle.period) <= tolerance_of(&cycle)) {
			total += gap;
			periods += count;
		}
	}
	cycle.period = periods ? total / periods : cycle.period;
	return cycle;
}

static bool is_exact(const struct cycle *cycle)
{
	return cycle->period > 0 && cycle->spread < cycle->period / EXACT_WITHIN;
}

/* A stall is seen only once an I/O meets it, so the earliest sightings are the truest. */
static void place_exact_timer(struct cycle *cycle, const struct cycle_history *history,
			      size_t count)
{
	int64_t starts[CYCLE_STALLS] = {0}, ends[CYCLE_STALLS] = {0};

	for (size_t i = 0; i < count; i++) {
		int64_t back_ns = cycle->start - stall_at(history, i)->start[CYCLE_TIME_NS];

		starts[i] = (back_ns + cycle->period / 2) / cycle->period * cycle->period - back_ns;
		ends[i] = starts[i] + stall_at(history, i)->lasts_ns;
	}
	int64_t early_ns = ranked(starts, count, count / 4);
	cycle->start += early_ns;
	cycle->lasts_ns = ranked(ends, count, count * 3 / 4) - early_ns;
}

static struct cycle find_cycle(const struct cycle_history *history, enum cycle_axis axis)
{
	size_t count = history->count < CYCLE_STALLS ? history->count : CYCLE_STALLS, back = 0;
	int64_t lengths_ns[CYCLE_STALLS];
	struct cycle cycle = {0};

	if (count < LEAST_STALLS)
		return cycle;
	if (is_exact(&history->found[axis]))
		cycle = fit_period(history, count - 1, axis, history->found[axis].period);
	if (!is_exact(&cycle))
		cycle = fit_period(history, count - 1, axis, 0);
	if (cycle.period <= 0 || (double)cycle.spread > MOST_SPREAD * (double)cycle.period)
		return (struct cycle){0};

	while (back < count / 2 && !keeps_to(&cycle, history, count, back, axis))
		back++;
	cycle.start = stall_at(history, back)->start[axis];
	/* Little I/O meets the end of a stall that readers avoid, so most are seen too short. */
	for (size_t i = 0; i < count; i++)
		lengths_ns[i] = stall_at(history, i)->lasts_ns;
	cycle.lasts_ns = ranked(lengths_ns, count, count * 3 / 4);
	if (axis == CYCLE_TIME_NS && is_exact(&cycle))
		place_exact_timer(&cycle, history, count);
	return cycle;
}

static const struct cycle *if_still_going(const struct cycle *cycle, int64_t position)
{
	static const struct cycle none;

	return (position - cycle->start) / MOST_UNSEEN_STALLS < cycle->period ? cycle : &none;
}

/* Of those that are still going, the most regular; and of equals, the one of longer stalls. */
static struct cycle best_cycle(const struct cycles *cycles, enum cycle_axis axis)
{
	struct cycle best = {0};

	for (size_t i = 0; i < CYCLE_LENGTHS; i++) {
		const struct cycle *cycle = if_still_going(&cycles->by_length[i].found[axis],
							   cycles->current.start[axis]);

		if (cycle->period &&
		    (!best.period || (double)cycle->spread * (double)best.period <=
					     (double)best.spread * (double)cycle->period))
			best = *cycle;
	}
	return best;
}

/* A stall that is overdue by more than they vary is taken to have passed unseen. */
static void find_next_due(struct cycles *cycles)
{
	const struct cycle *cycle = &cycles->best[CYCLE_WRITTEN_BYTES];
	int64_t past = cycles->written_bytes - cycle->start - 3 * cycle->spread;

	cycles->next_due_bytes =
		cycle->period
			? cycle->start + ((past > 0 ? past : 0) / cycle->period + 1) * cycle->period
			: 0;
}

/* A busy disk has thousands of short stalls a second, and searching after each would be costly. */
static bool worth_a_search(const struct cycle_history *history)
{
	return history->count <= CYCLE_STALLS || history->count % (CYCLE_STALLS / 2) == 0 ||
	       history->found[CYCLE_TIME_NS].period || history->found[CYCLE_WRITTEN_BYTES].period;
}

static void end_stall(struct cycles *cycles)
{
	cycles->slow_ops = 0;
	if (cycles->current.lasts_ns < SHORTEST_NS)
		return;
	for (size_t i = 0; i < CYCLE_LENGTHS && cycles->current.lasts_ns >= SHORTEST_NS << i; i++) {
		struct cycle_history *history = &cycles->by_length[i];

		history->stalls[history->count++ % CYCLE_STALLS] = cycles->current;
		for (enum cycle_axis axis = 0; axis < CYCLE_AXES && worth_a_search(history); axis++)
			history->found[axis] = find_cycle(history, axis);
	}
	for (enum cycle_axis axis = 0; axis < CYCLE_AXES; axis++)
		cycles->best[axis] = best_cycle(cycles, axis);
	find_next_due(cycles);
}

void cycles_write(struct cycles *cycles, uint32_t bytes, int64_t now_ns)
{
	bool was_short = cycles->written_bytes < cycles->next_due_bytes;

	cycles->written_bytes += bytes;
	if (!cycles->next_due_bytes || cycles->written_bytes < cycles->next_due_bytes)
		return;
	if (was_short)
		cycles->last_due_ns = now_ns;
	find_next_due(cycles);
}

void cycles_complete(struct cycles *cycles, uint8_t op, int64_t issue_ns, int64_t written_bytes,
		     int64_t end_ns, float usual_ns)
{
	bool slow = (float)(end_ns - issue_ns) > STALLED_SLOWDOWN * usual_ns;

	if (cycles->slow_ops &&
	    ((!slow && cycles->slow_ops >> op & 1 && ++cycles->fast_since == FAST_IOS_TO_END) ||
	     (issue_ns - cycles->last_slow_end_ns) / LATENCIES_TO_END >
		     cycles->last_slow_latency_ns))
		end_stall(cycles);
	if (!slow)
		return;
	if (!cycles->slow_ops || issue_ns < cycles->current.start[CYCLE_TIME_NS])
		cycles->current = (struct cycle_stall){{issue_ns, written_bytes}};
	cycles->slow_ops |= 1U << op;
	cycles->fast_since = 0;
	cycles->current.lasts_ns = end_ns - cycles->current.start[CYCLE_TIME_NS];
	cycles->last_slow_end_ns = end_ns;
	cycles->last_slow_latency_ns = end_ns - issue_ns;
}

struct stall_outlook cycles_outlook(const struct cycles *cycles, int64_t now_ns)
{
	const struct cycle *timer = if_still_going(&cycles->best[CYCLE_TIME_NS], now_ns);
	const struct cycle *writing =
		if_still_going(&cycles->best[CYCLE_WRITTEN_BYTES], cycles->written_bytes);
	int64_t lasts_ns = writing->period ? writing->lasts_ns : timer->lasts_ns;
	struct stall_outlook outlook = {
		cycles->slow_ops ? cycles->current.start[CYCLE_TIME_NS] + lasts_ns : 0,
		{timer->start, (float)timer->period, (float)timer->lasts_ns, (float)timer->spread},
	};

	if (writing->period) {
		outlook.writing.ends_ns = cycles->last_due_ns + writing->lasts_ns;
		outlook.writing.bytes_to_go =
			(float)(cycles->next_due_bytes - cycles->written_bytes);
		outlook.writing.spread_bytes = (float)writing->spread + 1;
	}
	return outlook;
}
