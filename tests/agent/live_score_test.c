#include "agent/trace/live_dodging.h"
#include "agent/trace/live_score.h"
#include "tests/support/support.h"

Test(live_scorer, an_io_meets_the_verdict_that_stood_at_the_time)
{
	struct live_scorer scorer = {0};

	live_scorer_publish(&scorer, SAID_SLOW, 1000);
	for (int64_t now_ns = 1001; now_ns < 2000; now_ns++)
		live_scorer_publish(&scorer, SAID_SLOW, now_ns);
	live_scorer_publish(&scorer, RULE_SAID_SLOW, 2000);
	cr_assert_eq(live_scorer_said_at(&scorer, 999), 0);
	cr_assert_eq(live_scorer_said_at(&scorer, 1000), SAID_SLOW);
	cr_assert_eq(live_scorer_said_at(&scorer, 2000), RULE_SAID_SLOW);
}

Test(live_scorer, scores_each_run_by_its_first_io_and_forgets_only_under_traffic)
{
	struct latency_model model = {{20, 2, 0}, fixed_threshold(100)};
	const int64_t latencies_ns[] = {500, 500, 500, 1, 1};
	const uint8_t said[] = {RULE_SAID_SLOW, SAID_SLOW, SAID_SLOW, 0, 0};
	struct live_scorer scorer = {0};

	for (size_t i = 0; i < COUNT_OF(said); i++)
		live_scorer_count(&scorer, &model, &(struct io){.latency_ns = latencies_ns[i]},
				  said[i]);
	struct live_score score = live_scorer_sum(&scorer);
	cr_assert(score.published.hits == 1 && score.published.misses == 1 &&
		  score.published.false_alarms == 1 && score.published.quiet == 1);
	cr_assert(score.rule.hits == 1 && score.rule.misses == 1 && score.rule.false_alarms == 0);

	for (int hour = 1; hour <= LIVE_SCORE_PERIODS; hour++) {
		cr_assert_eq(live_scorer_sum(&scorer).published.hits, 1);
		live_scorer_count(&scorer, &model, &(struct io){.issue_ns = 3600 * NS_PER_S * hour},
				  0);
	}
	cr_assert_eq(live_scorer_sum(&scorer).published.hits, 0);
}

Test(live_dodging, credits_whoever_ranked_the_late_reads_highest_and_forgets_under_traffic)
{
	static struct live_dodging dodging;
	uint8_t usual = live_dodging_rank(1), slow = live_dodging_rank(8);

	cr_assert(isnan(live_dodging_score(&dodging).published));
	for (int i = 0; i < 100; i++)
		live_dodging_count(&dodging, (struct read_ranks){i % 20 ? usual : slow, usual},
				   i % 20 ? 0 : 3, 1);
	cr_assert_float_eq(live_dodging_score(&dodging).published, 1, 1e-6);
	cr_assert_float_eq(live_dodging_score(&dodging).rule, LATENESS_MOVED_SHARE, 1e-6);
	for (int64_t i = 0; i < 3000; i++)
		live_dodging_count(&dodging, (struct read_ranks){usual, i % 20 ? usual : slow},
				   i % 20 ? 0 : 3, i * 100 * NS_PER_MS);
	cr_assert(live_dodging_score(&dodging).published < 0.11 &&
		  live_dodging_score(&dodging).rule > 0.99);
}
