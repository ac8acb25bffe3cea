#include "model/account/ledger.h"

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

			ledger_issue(&ledger, &io, &(struct ledger_note){0});
			bytes[io.op] += io.bytes;
			first_owners += io.owner == 1;
		}
		for (size_t i = 0; i < ledger.slice.entry_count; i++) {
			const struct slice_entry *entry = &ledger.slice.entries[i];

			bytes[entry->op] -= entry->bytes;
			first_owners -= entry->owner == 1 ? entry->issued : 0;
		}
		cr_assert_arr_eq(bytes, (uint64_t[IO_DISCARD + 1]){0}, sizeof(bytes));
		cr_assert(owners > 10 || first_owners == 0);
	}
}

static void begin_knowing_a_millisecond(void)
{
	for (size_t class = 0; class < IO_CLASSES; class ++)
		ledger.prices.service_ns[class] = 1e6F;
	ledger_begin(&ledger, 0);
}

static struct ledger_note pass(struct io io)
{
	struct ledger_note note;

	ledger_issue(&ledger, &io, &note);
	ledger_end(&ledger, &io, &note);
	return note;
}

Test(ledger, the_wait_before_the_driver_is_lost_time_and_a_missed_end_is_none)
{
	begin_knowing_a_millisecond();
	pass((struct io){0, NS_PER_MS});
	pass((struct io){10 * NS_PER_MS, 20 * NS_PER_MS});
	pass((struct io){39 * NS_PER_MS, NS_PER_MS, .wait_us = 19000});
	pass((struct io){41 * NS_PER_MS, NS_PER_S, .outcome = IO_LOST});

	const struct slice_entry *entry = ledger.slice.entries;
	cr_assert(entry->ended == 3 && entry->late == 2 && ledger.ahead == 0);
	cr_assert(entry->lost_ns == 38 * NS_PER_MS && entry->wait_ns == 19 * NS_PER_MS);
	cr_assert(entry->first_late_ns == 10 * NS_PER_MS && entry->last_late_ns == 40 * NS_PER_MS);
}

Test(ledger, the_typical_time_is_not_moved_by_a_tail_and_the_mean_is)
{
	ledger_begin(&ledger, 0);
	for (int i = 0; i < 100; i++)
		pass((struct io){0, i ? 100 * NS_PER_US : 100 * NS_PER_MS});
	cr_assert_float_eq(exp2f(ledger.classes[0].log_latency / 100), 107e3, 1e3);
	cr_assert_float_eq(ledger.classes[0].latency_ns / 100, 1099e3, 1e3);
}

Test(ledger, a_slow_io_counts_however_many_others_overtake_it)
{
	struct io slow = {0, NS_PER_S};
	struct ledger_note note;

	begin_knowing_a_millisecond();
	ledger_issue(&ledger, &slow, &note);
	for (int64_t i = 0; i < 100000; i++)
		cr_assert_eq(pass((struct io){i * 1000, 500}).met[MET_IOS + RANDOM_READ], 1);
	ledger_end(&ledger, &slow, &note);
	cr_assert(ledger.entries[0].ended == 100001 && ledger.entries[0].worst_ns == NS_PER_S);
}

Test(ledger, an_io_after_a_rest_may_take_a_quarter_of_it_to_wake_the_drive)
{
	begin_knowing_a_millisecond();
	pass((struct io){200 * NS_PER_MS, 40 * NS_PER_MS});
	cr_assert(ledger.slice.woke[IO_READ] == 1 && !ledger.entries[0].late &&
		  !ledger.slice.class_count);
	pass((struct io){300 * NS_PER_MS, 10 * NS_PER_MS});
	pass((struct io){510 * NS_PER_MS, 60 * NS_PER_MS});
	cr_assert(ledger.slice.woke[IO_READ] == 1 && ledger.entries[0].late == 2);
}

Test(ledger, a_flush_of_anothers_data_is_that_ones_work)
{
	begin_knowing_a_millisecond();
	ledger.prices.service_ns[class_of(ANY_FLUSH, 20 << 20)] = 90e6F;
	pass((struct io){0, 1000, 20 << 20, .owner = 1, .op = IO_WRITE});
	pass((struct io){2000, 1000, 4096, .owner = 2, .op = IO_WRITE});
	pass((struct io){4000, 90 * NS_PER_MS, .owner = 2, .op = IO_FLUSH});

	const struct slice_entry *writer = &ledger.entries[0], *flusher = &ledger.entries[2];
	cr_assert(writer->flushed_ns == 89e6 && flusher->flushed_ns == 0);
	cr_assert(flusher->op == IO_FLUSH && flusher->lost_ns == 89 * NS_PER_MS);
}
