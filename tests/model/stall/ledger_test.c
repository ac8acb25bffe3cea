#include "model/stall/ledger.h"

#include "base/random.h"
#include "tests/support/support.h"

static struct ledger ledger;

Test(ledger, the_sums_are_exact_however_many_processes_and_owners_there_are)
{
	struct random random = {1};

	for (uint32_t owners = 1; owners <= 1000; owners *= 10) {
		uint64_t bytes[IO_DISCARD + 1] = {0}, first_owners = 0;

		ledger_begin(&ledger, 0);
		for (int i = 0; i < 5000; i++) {
			struct io io = {.bytes = (uint32_t)random_below(&random, 1 << 20),
					.pid = (uint32_t)random_below(&random, 4000),
					.owner = 1 + (uint32_t)random_below(&random, owners),
					.op = (uint8_t)random_below(&random, IO_DISCARD + 1)};

			ledger_issue(&ledger, &io);
			bytes[io.op] += io.bytes;
			first_owners += io.owner == 1;
		}
		for (size_t i = 0; i < ledger.slice.count; i++) {
			const struct slice_entry *entry = &ledger.slice.entries[i];

			bytes[entry->op] -= entry->bytes;
			first_owners -= entry->owner == 1 ? entry->issued : 0;
		}
		cr_assert_arr_eq(bytes, (uint64_t[IO_DISCARD + 1]){0}, sizeof(bytes));
		cr_assert(owners > 10 || first_owners == 0);
	}
}

Test(ledger, the_wait_before_the_driver_is_lost_time_and_overlaps_count_once)
{
	ledger.typical.time_ns[0] = ledger.typical.mean_ns[0] = NS_PER_MS;
	ledger_begin(&ledger, 0);
	ledger_end(&ledger, &(struct io){0, NS_PER_MS});
	ledger_end(&ledger, &(struct io){10 * NS_PER_MS, 20 * NS_PER_MS});
	ledger_end(&ledger, &(struct io){39 * NS_PER_MS, NS_PER_MS, .wait_us = 19000});
	ledger_end(&ledger, &(struct io){0, NS_PER_S, .outcome = IO_LOST});

	const struct slice_entry *entry = ledger.slice.entries;
	cr_assert(entry->ended == 3 && entry->late == 2 && ledger.slice.held_back == 1);
	cr_assert_eq(entry->lost_ns, 38 * NS_PER_MS);
	cr_assert_eq(entry->late_ns, 30 * NS_PER_MS);
}

Test(ledger, the_typical_time_is_not_moved_by_a_tail_and_the_mean_is)
{
	struct typical_learner learner = {0};

	ledger_begin(&ledger, 0);
	for (int i = 0; i < 100; i++)
		ledger_end(&ledger, &(struct io){0, i ? 100 * NS_PER_US : 100 * NS_PER_MS});
	typical_learn(&learner, ledger.slice.samples);
	cr_assert_eq(learner.typical.time_ns[0], 0, "one slice is too little");
	for (int i = 0; i < 10; i++)
		typical_learn(&learner, ledger.slice.samples);
	cr_assert_float_eq((double)learner.typical.time_ns[0], 107e3, 3e3);
	cr_assert_float_eq((double)learner.typical.mean_ns[0], 1099e3, 1e3);
}
