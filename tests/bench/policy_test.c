#include "bench/loadgen/policy.h"
#include "tests/support/support.h"

static size_t choose(struct router *router, struct request request)
{
	return router->policy->choose(router, &request);
}

static void complete_read(struct router *router, size_t replica, int64_t latency_ns, int64_t now_ns)
{
	router_sent(router, 0, replica);
	router_completed(router, 0, replica, now_ns - latency_ns, now_ns);
}

Test(policy, a_reader_sees_only_its_own_reads)
{
	struct router router;

	cr_assert(router_init(&router, "least-outstanding"));
	router_sent(&router, 3, 0);
	cr_assert_eq(choose(&router, (struct request){.reader = 3}), 1);
	cr_assert_eq(choose(&router, (struct request){.reader = 4}), 0);
	cr_assert_eq(choose(&router, (struct request){.reader = 4, .preferred = 1}), 1);
}

Test(policy, peak_ewma_leaves_at_one_slow_read_and_returns_as_it_decays)
{
	struct router router;

	cr_assert(router_init(&router, "peak-ewma@1us"));
	complete_read(&router, 1, 100, 1000);
	complete_read(&router, 0, 1000, 1000);
	cr_assert_eq(choose(&router, (struct request){.now_ns = 1000}), 1);
	complete_read(&router, 1, 100, 3000);
	cr_assert_eq(choose(&router, (struct request){.now_ns = 3000}), 1);
	complete_read(&router, 1, 100, 4000);
	cr_assert_eq(choose(&router, (struct request){.now_ns = 4000}), 0);
}

Test(policy, the_ideal_rule_leaves_a_stalled_or_full_disk_only_for_a_quicker_one)
{
	struct host_disk host[] = {{.ios = 1, .usual_ns = 500, .channels = 2}, {.usual_ns = 12000}};
	struct router router;

	cr_assert(router_init(&router, "ideal"));
	cr_assert_eq(choose(&router, (struct request){.now_ns = 5000, .host = host}), 0);
	cr_assert_eq(choose(&router, (struct request){.now_ns = 15000, .host = host}), 1);
	host[0].ios = 60;
	cr_assert_eq(choose(&router, (struct request){.host = host}), 1);
}
