#include <math.h>

#include "model/latency/score.h"
#include "tests/support/support.h"

Test(score, average_precision_by_hand)
{
	struct scored items[] = {{1, 1, false}, {4, 1, true}, {2, 1, true}, {3, 1, false}};
	struct ranking ranking = score_ranking(items, COUNT_OF(items));

	cr_assert_float_eq(ranking.average_precision, (1 + 2.0 / 3) / 2, 1e-12);
	cr_assert_eq(ranking.best_cut, 1.5F);
}

Test(score, a_constant_earns_the_base_rate)
{
	struct scored items[] = {{7, 1, true}, {7, 9, false}};

	cr_assert_float_eq(score_ranking(items, 2).average_precision, 0.1, 1e-12);
}

Test(score, nothing_to_measure_is_not_a_number)
{
	struct confusion verdicts = {0};

	cr_assert(isnan(score_ranking(&(struct scored){1, 1, false}, 1).average_precision));
	confusion_count(&verdicts, false, true);
	cr_assert(isnan(confusion_precision(&verdicts)) && confusion_recall(&verdicts) == 0);
	confusion_count(&verdicts, true, true);
	cr_assert(confusion_precision(&verdicts) == 1 && confusion_recall(&verdicts) == 0.5);
	cr_assert_float_eq(confusion_f1(&verdicts), 2.0 / 3, 1e-12);
}
