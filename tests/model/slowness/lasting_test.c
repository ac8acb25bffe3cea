#include <math.h>

#include "model/slowness/lasting.h"
#include "tests/support/support.h"

/* A second on a disk that serves one page after another: latency grows with the work ahead. */
struct second {
	double iops, depth;
	uint32_t bytes;
	double slower_reads, slower_writes;
	double discards;
	int64_t oldest_ns;
	bool no_reads;
	int read_every; /* only one I/O in so many is a read */
	bool asleep, seeks;
};

static const struct second usual = {2000, 2, 4096, 1, 1};
static struct lasting disk;
static const struct baseline *peers;

/* Returns how many events those seconds raise. */
static int live(struct lasting *lasting, struct second second, int seconds)
{
	static struct random random = {1};
	double pages = second.bytes / 4096.0, bytes = second.iops * second.bytes;
	struct lasting_tick tick = {1,
				    {second.iops, bytes * 0.8, bytes * 0.2},
				    second.discards,
				    second.discards * 0x1p20,
				    second.oldest_ns,
				    peers,
				    second.seeks};
	int events = 0;

	for (int s = 0; s < seconds; s++) {
		for (int i = 0; i < fmin(second.iops, 500); i++) {
			bool write = second.no_reads ||
				     (second.read_every ? i % second.read_every : i % 5 == 4),
			     stall = random_unit(&random) < 0.08;
			double ahead = floor(second.depth * (0.5 + random_unit(&random))) * pages;
			double latency_ns = (80e3 + 30e3 * (ahead + pages)) *
					    (write ? second.slower_writes : second.slower_reads);

			lasting_add_io(
				lasting,
				&(struct io){.latency_ns = (int64_t)(latency_ns + stall * 1.5e6),
					     .bytes = second.bytes,
					     .ahead = second.asleep ? IO_AHEAD_ASLEEP
								    : (uint16_t)ahead,
					     .op = write});
		}
		events += lasting_judge(lasting, &tick);
	}
	return events;
}

static struct second slower(double reads, double writes)
{
	struct second second = usual;

	second.slower_reads = reads;
	second.slower_writes = writes;
	return second;
}

static void settle(void)
{
	cr_assert_eq(live(&disk, usual, 20), 0);
}

TestSuite(lasting, .init = settle);

Test(lasting, five_times_slower_is_one_event_however_long_and_one_on_recovery)
{
	cr_assert_eq(live(&disk, slower(5, 5), 10), 1);
	cr_assert(disk.slow && strcmp(disk.basis, "baseline") == 0 && disk.ratio > 3);
	cr_assert_eq(live(&disk, slower(5, 5), 3600), 0, "sickness must not become its normal");
	cr_assert_eq(live(&disk, slower(2.5, 2.5), 60), 0, "better is not yet well");
	cr_assert_eq(live(&disk, usual, 60), 1);
	cr_assert_not(disk.slow);
}

Test(lasting, it_shows_through_the_queue_that_it_builds_up)
{
	struct second sick = slower(5, 5);

	sick.depth = 32;
	cr_assert_eq(live(&disk, sick, 10), 1);
}

Test(lasting, brief_trouble_is_no_event)
{
	for (int i = 0; i < 20; i++)
		cr_assert_eq(live(&disk, slower(20, 20), 4) + live(&disk, usual, 1), 0);
}

Test(lasting, a_heavier_workload_is_not_a_sick_disk)
{
	const struct second loads[] = {
		{6000, 6, 4096, 1, 1},	      /* tripled */
		{2000, 64, 4096, 1, 1},	      /* a deeper queue on a saturated disk */
		{500, 2, 131072, 1, 1},	      /* larger blocks */
		{400, 8, 1 << 20, 1, 1},      /* a scrub */
		{8000, 2, 4096, 3.5, 3.5},    /* so busy that even a short queue is slow */
		{2000, 2, 4096, 20, 20, 500}, /* discards */
	};

	for (size_t i = 0; i < COUNT_OF(loads); i++) {
		struct lasting copy = disk;

		cr_assert_eq(live(&copy, loads[i], 900) + live(&copy, usual, 20), 0, "load %zu", i);
	}
}

Test(lasting, no_news_is_no_recovery)
{
	struct second only_writes = usual, trickle = usual;

	only_writes.no_reads = true;
	trickle.iops = 4;
	cr_assert_eq(live(&disk, slower(5, 1), 10), 1);
	cr_assert_eq(live(&disk, (struct second){0}, 100) + live(&disk, only_writes, 100), 0);
	cr_assert_eq(live(&disk, trickle, 200), 1);
}

Test(lasting, a_disk_that_completes_nothing_is_slow_too)
{
	cr_assert_eq(live(&disk, (struct second){.oldest_ns = 11 * NS_PER_S}, 10), 1);
	cr_assert_str_eq(disk.basis, "stall");
}

Test(lasting, one_that_was_always_slow_is_found_by_its_peers_and_does_not_taint_them)
{
	struct lasting sick = {0};
	struct baseline typical;

	cr_assert_eq(live(&sick, slower(5, 5), 30), 0, "alone, it is just a slow model");
	baseline_of_peers(&typical,
			  (const struct baseline *[]){&disk.usual, &disk.usual, &sick.usual}, 3);
	peers = &typical;
	cr_assert_eq(live(&sick, slower(5, 5), 30), 1);
	cr_assert_str_eq(sick.basis, "peers");
	cr_assert_eq(live(&disk, usual, 30), 0);
}

Test(lasting, a_stored_baseline_still_knows_it_after_a_restart, .fini = leave_scratch)
{
	struct lasting restarted = {0};
	bool event_open;
	struct error err;

	enter_scratch();
	assert_ok(baseline_save(&disk.usual, true, "b", &err));
	assert_ok(baseline_load(&restarted.usual, &event_open, "b", &err));
	cr_assert(event_open);
	cr_assert_eq(live(&restarted, slower(5, 5), 10), 1);
}

Test(lasting, a_few_slow_reads_are_judged_among_many_healthy_writes)
{
	struct second steered = slower(5, 1);

	steered.read_every = 125;
	cr_assert_eq(live(&disk, steered, 30), 1);
	steered.slower_reads = 1;
	cr_assert_eq(live(&disk, steered, 60), 1);
}

Test(lasting, more_load_on_a_sick_disk_is_no_recovery)
{
	struct second busier = slower(5, 5);

	busier.iops *= 3;
	cr_assert_eq(live(&disk, slower(5, 5), 10), 1);
	cr_assert_eq(live(&disk, busier, 600), 0);
}

Test(lasting, io_after_a_rest_can_clear_a_disk_but_not_accuse_it)
{
	struct second waking = {5, 0, 4096, 50, 50, .asleep = true},
		      quick = {5, 0, 4096, 1, 1, .asleep = true};

	cr_assert_eq(live(&disk, waking, 600), 0);
	cr_assert_eq(live(&disk, slower(5, 1), 10), 1);
	cr_assert_eq(live(&disk, quick, 200), 1);
}

Test(lasting, a_hard_disk_that_turns_to_random_io_is_not_sick)
{
	struct second seeking = {100, 2, 4096, 100, 100, .seeks = true};

	cr_assert_eq(live(&disk, seeking, 60), 0);
	seeking.slower_reads = 500;
	cr_assert_eq(live(&disk, seeking, 10), 1);
}
