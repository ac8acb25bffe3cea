#include "model/latency/admission.h"
#include "tests/support/support.h"

#define STEP_NS (200 * NS_PER_US)
#define SLOW_NS (1500 * NS_PER_US)

struct loop {
	size_t sent_in_stall, sent_after;
	int64_t full_again_ns;
};

/* One read a step is on offer, and the disk shows nothing but what it is sent. */
static struct loop close_the_loop(int64_t stall_ns)
{
	struct admission admission = {0};
	struct random random = {1};
	struct loop loop = {0};
	int64_t start_ns = NS_PER_S, slow_until_ns = 0;

	for (int64_t now_ns = start_ns; now_ns < start_ns + stall_ns + NS_PER_S;
	     now_ns += STEP_NS) {
		bool stalled = now_ns < start_ns + stall_ns, seen_slow = now_ns < slow_until_ns;
		double share = admission_share(
			&admission, (struct admission_evidence){seen_slow, .wait_ns = SLOW_NS},
			now_ns);

		if (!stalled && share == 1 && !loop.full_again_ns)
			loop.full_again_ns = now_ns - start_ns - stall_ns + 1;
		if (random_unit(&random) >= share)
			continue;
		++*(stalled ? &loop.sent_in_stall : &loop.sent_after);
		if (stalled)
			slow_until_ns = now_ns + SLOW_NS;
	}
	return loop;
}

Test(admission, a_short_stall_costs_a_few_reads_and_ends_soon)
{
	struct loop loop = close_the_loop(20 * NS_PER_MS);

	cr_assert_leq(loop.sent_in_stall, 3);
	cr_assert(loop.full_again_ns > 0 && loop.full_again_ns < 25 * NS_PER_MS);
}

Test(admission, an_avoided_disk_is_still_tried_but_ever_more_rarely)
{
	struct loop loop = close_the_loop(60 * NS_PER_S);

	cr_assert(loop.sent_in_stall > 600 && loop.sent_in_stall < 1800, "%zu of 300,000",
		  loop.sent_in_stall);
	cr_assert(loop.full_again_ns > 0 && loop.full_again_ns < 500 * NS_PER_MS);
}

Test(admission, the_share_climbs_smoothly_and_a_lasting_disk_keeps_only_a_trickle)
{
	struct admission admission = {0};
	double before = admission_share(
		&admission, (struct admission_evidence){true, .wait_ns = SLOW_NS}, NS_PER_S);

	cr_assert_eq(before, 0);
	for (int64_t now_ns = NS_PER_S; now_ns < 2 * NS_PER_S; now_ns += STEP_NS) {
		double share = admission_share(&admission, (struct admission_evidence){0}, now_ns);

		cr_assert(share >= before && share < before + 0.05);
		before = share;
	}
	cr_assert_eq(admission_share(&admission,
				     (struct admission_evidence){.overdue = 2, .wait_ns = 1000},
				     3 * NS_PER_S),
		     1, "one slow I/O moves nobody");
	double trickle = admission_share(&admission, (struct admission_evidence){.lasting = true},
					 3 * NS_PER_S);
	cr_assert(trickle > 0 && trickle < 0.05);
	cr_assert_eq(admission_share(&admission,
				     (struct admission_evidence){.lasting = true,
								 .unread_ns = 50 * NS_PER_MS},
				     3 * NS_PER_S),
		     1);
}

Test(admission, blips_on_a_healthy_disk_do_not_add_up)
{
	struct admission admission = {0};
	unsigned streak = 0;
	double sum = 0;

	for (int step = 1; step <= 50000; step++) {
		bool blip = step % 100 == 0;
		double share =
			admission_share(&admission,
					(struct admission_evidence){blip, .fast_streak = streak,
								    .wait_ns = 4 * NS_PER_MS},
					step * STEP_NS);

		/* Other traffic goes on, and is fast. */
		streak = blip ? 0 : streak + 1;
		sum += share;
	}
	cr_assert_gt(sum / 50000, 0.9);
}
