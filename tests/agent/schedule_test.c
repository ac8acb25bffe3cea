#include "agent/learn/history.h"
#include "agent/learn/schedule.h"
#include "tests/support/support.h"

#define PERIOD_NS (600 * NS_PER_S)

static struct workload workload_of(uint64_t seed, int64_t slower, uint32_t larger)
{
	struct trace trace = made_up_trace(5000, seed, true);
	struct workload workload = {0};

	for (struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		io->issue_ns *= slower;
		io->bytes *= larger;
		workload_add(&workload, io);
	}
	trace_free(&trace);
	return workload;
}

/* Runs a busy disk from one second to another, and returns how many rounds it had. */
static int rounds_between(struct schedule *schedule, bool has_net, int64_t from_s, int64_t to_s)
{
	int rounds = 0;

	for (int64_t s = from_s; s < to_s; s++) {
		if (schedule_due(schedule, (uint64_t)s * 5000, s * NS_PER_S)) {
			schedule_restart(schedule, has_net, (uint64_t)s * 5000, s * NS_PER_S);
			rounds++;
		}
	}
	return rounds;
}

Test(schedule, is_eager_at_first_and_then_settles_on_the_period)
{
	struct schedule schedule = {.period_ns = PERIOD_NS};

	schedule_restart(&schedule, false, 0, 0);
	cr_assert_geq(rounds_between(&schedule, false, 0, 55), 6);
	rounds_between(&schedule, false, 55, 3600);
	cr_assert_eq(rounds_between(&schedule, false, 3600, 7200), 6);
	cr_assert_null(schedule_due(&schedule, schedule.added_at_round + 10, 100 * PERIOD_NS),
		       "there is nothing new to learn");
}

Test(schedule, a_shift_or_a_losing_net_calls_a_round_and_chance_does_not)
{
	struct workload usual = workload_of(1, 1, 1), again = workload_of(2, 1, 1),
			sparse = workload_of(2, 3, 1), large = workload_of(2, 3, 8);
	struct schedule schedule = {.period_ns = PERIOD_NS};

	rounds_between(&schedule, true, 0, 3600);
	schedule_restart(&schedule, true, 0, 3600 * NS_PER_S);
	schedule_observe(&schedule, &usual, false);
	schedule_observe(&schedule, &again, false);
	cr_assert_null(schedule_due(&schedule, 100000, 3700 * NS_PER_S));
	schedule_observe(&schedule, &again, true);
	cr_assert_str_eq(schedule_due(&schedule, 100000, 3700 * NS_PER_S),
			 "the rule is doing better");
	schedule_observe(&schedule, &sparse, false);
	cr_assert_str_eq(schedule_due(&schedule, 100000, 3700 * NS_PER_S),
			 "the rate of I/O has changed");
	schedule_observe(&schedule, &large, false);
	cr_assert_str_eq(schedule_due(&schedule, 100000, 3700 * NS_PER_S),
			 "the size of I/Os has changed");
}

Test(history, keeps_only_the_newest_in_order)
{
	struct history history;
	struct trace copy;
	struct error err;
	uint64_t added;

	cr_assert(history_init(&history));
	for (int64_t i = 0; i < HISTORY_IOS + 10; i++)
		history_add(&history, &(struct io){.issue_ns = i}, 1);
	assert_ok(history_copy(&history, &copy, &added, &err));
	cr_assert(added == HISTORY_IOS + 10 && copy.count == HISTORY_IOS);
	cr_assert(copy.ios[0].issue_ns == 10 &&
		  copy.ios[HISTORY_IOS - 1].issue_ns == HISTORY_IOS + 9);
	trace_free(&copy);
	history_free(&history);
}

/* Returns the bytes that each took. */
static double check_round_trip(const struct io *ios, size_t count)
{
	struct history history;
	struct trace copy;
	struct error err;
	uint64_t added;
	size_t different = 0;

	cr_assert(history_init(&history));
	history_add(&history, ios, count);
	assert_ok(history_copy(&history, &copy, &added, &err));
	cr_assert(added == count && copy.count == HISTORY_IOS);
	for (size_t i = 0; i < copy.count; i++) {
		const struct io *a = &ios[count - copy.count + i], *b = &copy.ios[i];

		different += a->issue_ns != b->issue_ns || a->latency_ns != b->latency_ns ||
			     a->bytes != b->bytes || a->op != b->op || a->outcome != b->outcome ||
			     a->lost != b->lost || a->threads != b->threads || a->space != b->space;
	}
	cr_assert_eq(different, 0);
	trace_free(&copy);
	history_free(&history);
	return (double)history.packed_bytes / (double)history.count;
}

Test(history, gives_back_any_values_exactly_and_packs_ordinary_ones)
{
	struct trace trace = made_up_trace(HISTORY_IOS * 5 / 4, 1, true);
	struct random random = {1};

	cr_assert_lt(check_round_trip(trace.ios, trace.count), 10);
	for (struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		uint64_t lot = random_next(&random), other = random_next(&random);

		*io = (struct io){(int64_t)lot,
				  (int64_t)(other >> lot % 64),
				  (uint32_t)(other >> other % 64),
				  .lost = (uint32_t)lot,
				  .threads = (uint16_t)other,
				  .space = (uint16_t)(lot >> 40),
				  .op = lot >> 8 & 3,
				  .outcome = (uint8_t)(other % 5)};
	}
	check_round_trip(trace.ios, trace.count);
	trace_free(&trace);
}
