#include "agent/trace/live_score.h"
#include "tests/support/support.h"

Test(scorecard, an_io_meets_the_verdict_that_stood_at_the_time)
{
	struct scorecard card = {0};

	scorecard_publish(&card, SAID_SLOW, 1000);
	for (int64_t now_ns = 1001; now_ns < 2000; now_ns++)
		scorecard_publish(&card, SAID_SLOW, now_ns);
	scorecard_publish(&card, RULE_SAID_SLOW, 2000);
	cr_assert_eq(scorecard_said_at(&card, 999), 0);
	cr_assert_eq(scorecard_said_at(&card, 1000), SAID_SLOW);
	cr_assert_eq(scorecard_said_at(&card, 2000), RULE_SAID_SLOW);
}

Test(scorecard, scores_each_run_by_its_first_io_and_forgets_only_under_traffic)
{
	struct latency_model model = {{20, 2, 0}, fixed_threshold(100)};
	const int64_t latencies_ns[] = {500, 500, 500, 1, 1};
	const uint8_t said[] = {RULE_SAID_SLOW, SAID_SLOW, SAID_SLOW, 0, 0};
	struct scorecard card = {0};

	for (size_t i = 0; i < COUNT_OF(said); i++)
		scorecard_count(&card, &model, &(struct io){.latency_ns = latencies_ns[i]},
				said[i]);
	struct live_score score = scorecard_sum(&card);
	cr_assert(score.published.hits == 1 && score.published.misses == 1 &&
		  score.published.false_alarms == 1 && score.published.quiet == 1);
	cr_assert(score.rule.hits == 1 && score.rule.misses == 1 && score.rule.false_alarms == 0);

	for (int hour = 1; hour <= SCORECARD_PERIODS; hour++) {
		cr_assert_eq(scorecard_sum(&card).published.hits, 1);
		scorecard_count(&card, &model, &(struct io){.issue_ns = 3600 * NS_PER_S * hour}, 0);
	}
	cr_assert_eq(scorecard_sum(&card).published.hits, 0);
}
