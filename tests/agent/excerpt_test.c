#include <stdio.h>
#include <stdlib.h>

#include "agent/stall/excerpt.h"
#include "base/units.h"
#include "tests/support/support.h"

TestSuite(excerpt, .init = enter_scratch, .fini = leave_scratch);

#define WALL_OFFSET_NS (1800000000 * NS_PER_S)

static struct owner find_in(const void *context, uint32_t number)
{
	struct owner owner = {OWNER_PROCESS};

	snprintf(owner.name, sizeof(owner.name), "%s%u", (const char *)context, number);
	return owner;
}

static struct io *second_of(size_t second, size_t count)
{
	static struct io ios[8192];

	for (size_t i = 0; i < count; i++)
		ios[i] = (struct io){(int64_t)second * NS_PER_S + (int64_t)i * 1000, 50000, 4096,
				     .pid = 1, .owner = 1024 * (uint32_t)(1 + i % 3)};
	return ios;
}

static struct trace written(struct excerpt *excerpt)
{
	struct trace trace;
	struct error err;

	assert_ok(excerpt_write(excerpt, "trace.csv", &err));
	assert_ok(trace_load(&trace, "trace.csv", &err));
	excerpt_free(excerpt);
	return trace;
}

Test(excerpt, a_fast_disk_is_sampled_with_every_gap_marked_and_an_idle_one_holds_nothing)
{
	struct recent_ios recent = {0};
	char prefix[] = "then";

	for (size_t second = 0; second < 30; second++)
		recent_ios_add(&recent, second_of(second, 8192), 8192);
	struct excerpt *excerpt = excerpt_new(
		strdup("name"), &recent, (struct owner_source){find_in, prefix}, WALL_OFFSET_NS);
	prefix[0] = 'w';
	struct trace trace = written(excerpt);

	cr_assert_leq(trace.count, RECENT_MOST_IOS);
	cr_assert_eq(trace.count + trace_summarise(trace).lost_events / 2, RECENT_SECONDS * 8192UL);
	cr_assert_eq(trace.wall_ns, WALL_OFFSET_NS + (30 - RECENT_SECONDS) * NS_PER_S);
	for (size_t i = trace.count - 16383; i < trace.count; i++)
		cr_assert_eq(trace.ios[i].lost, 0);
	struct owner_source owners = trace_owners(trace);
	cr_assert_str_eq(owners.find(owners.context, trace.ios[2].owner).name, "then3072");
	trace_free(&trace);

	for (size_t second = 0; second < RECENT_SECONDS; second++)
		recent_ios_add(&recent, NULL, 0);
	for (size_t second = 0; second < RECENT_SECONDS; second++)
		cr_assert_null(recent.seconds[second].ios);
}

Test(excerpt, a_long_stall_keeps_its_start)
{
	struct excerpt *excerpt = excerpt_new(strdup("name"), &(struct recent_ios){0},
					      (struct owner_source){find_in, ""}, WALL_OFFSET_NS);

	for (size_t second = 0; second < 40; second++)
		cr_assert_eq(excerpt_add(excerpt, second_of(second, 5000), 5000),
			     (second + 1) * 5000 < EXCERPT_MOST_IOS);
	struct trace trace = written(excerpt);
	cr_assert_eq(trace.count, EXCERPT_MOST_IOS);
	cr_assert_eq(trace.wall_ns, WALL_OFFSET_NS);
	cr_assert_eq(trace.ios[trace.count - 1].issue_ns / NS_PER_S, EXCERPT_MOST_IOS / 5000);
	trace_free(&trace);
}
