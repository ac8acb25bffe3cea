#include <criterion/criterion.h>

#include "base/random.h"
#include "bpf/sequence.h"
#include "model/trace/io.h"

#define PAGE_SECTORS 8
#define DISK_PAGES (1 << 28)

static struct sequence sequence;

static bool add_page(enum io_op op, uint64_t page)
{
	return sequence_add(&sequence, op, page * PAGE_SECTORS, PAGE_SECTORS);
}

Test(sequence, only_the_exact_end_of_the_same_op_is_continued)
{
	cr_assert_not(add_page(IO_READ, 0));
	cr_assert(add_page(IO_READ, 1));
	cr_assert_not(add_page(IO_WRITE, 2));
	cr_assert(add_page(IO_WRITE, 3));
	cr_assert(add_page(IO_READ, 2));
	cr_assert_not(sequence_add(&sequence, IO_READ, 3 * PAGE_SECTORS + 1, 1));
	for (uint64_t page = 1000; page > 900; page--)
		cr_assert_not(add_page(IO_READ, page), "backwards");
}

Test(sequence, a_stream_is_found_and_kept_among_random_io)
{
	struct random random = {1};
	int found = 0, mistaken = 0;

	/* 200 a second among 100,000. */
	for (uint64_t page = 0; page < 1000; page++) {
		found += add_page(IO_READ, page);
		for (int i = 0; i < 500; i++)
			mistaken += add_page(IO_READ, random_below(&random, DISK_PAGES));
	}
	cr_assert_gt(found, 950);
	cr_assert_lt(mistaken, 100);
	for (int i = 0; i < 100000; i++)
		add_page(IO_READ, random_below(&random, DISK_PAGES));
	cr_assert(add_page(IO_READ, 1000), "after a rest of a second");
}

Test(sequence, a_fast_stream_does_not_hide_a_slow_one)
{
	uint64_t fast = DISK_PAGES;
	int found = 0;

	for (uint64_t page = 0; page < 1000; page++) {
		found += add_page(IO_WRITE, page);
		for (int i = 0; i < 500; i++)
			add_page(IO_READ, fast++);
	}
	cr_assert_gt(found, 800);
}

Test(sequence, many_streams_are_followed_at_once)
{
	struct random random = {1};
	uint64_t pages[32];
	int found = 0;

	for (int i = 0; i < 32; i++)
		pages[i] = random_below(&random, DISK_PAGES);
	for (int i = 0; i < 32000; i++)
		found += add_page(IO_READ, pages[i % 32]++);
	cr_assert_gt(found, 30400);
}
