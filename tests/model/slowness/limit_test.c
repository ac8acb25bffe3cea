/* A disk at its cap, or under another load, is not sick. */
#include "tests/model/slowness/cases.h"

TestSuite(lasting_limit, .fini = finish);

Test(lasting_limit, a_volume_at_its_cap_is_at_its_limit)
{
	static const double demands[] = {1.05, 1.5, 0}, credits_s[] = {0.1, 2};

	for (size_t i = 0; i < 2 * COUNT_OF(demands) * COUNT_OF(credits_s); i++) {
		bool by_bytes = i % 2;

		in_every_way
		{
			usual.disk.credit = credits_s[i / 2 % 2];
			usual.disk.cap_iops = by_bytes ? 0 : 300;
			usual.disk.cap_bytes = by_bytes ? 25e6 : 0;
			usual.jobs[0].bytes = by_bytes ? 131072 : 4096;
			usual.jobs[0].rate = by_bytes ? 17e6 / 131072 : 200;
			settle();
			next.jobs[0].rate = demands[i / 4] * (by_bytes ? 25e6 / 131072 : 300);
			next.jobs[0].depth = usual.jobs[0].depth < 8 ? usual.jobs[0].depth : 8;
			if (demands[i / 4] == 1.05)
				expect_nothing(120);
			else
				expect(go(next, 90), 0, CONDITION_AT_LIMIT);
			expect(go(usual, 10), 0, CONDITION_HEALTHY);
		}
	}
}

Test(lasting_limit, a_load_that_creeps_up_to_the_cap_and_past_it_is_no_sickness)
{
	in_every_way
	{
		usual.disk.service = 100e-6;
		usual.disk.cap_iops = 3000;
		usual.disk.credit = 0.1;
		usual.jobs[0].rate = 2920;
		settle();
		for (int step = 0; step < 12; step++) {
			next.jobs[0].rate += 10;
			expect_nothing(20);
		}
	}
}

Test(lasting_limit, a_few_large_ios_are_enough_to_tell_a_cap_from_sickness)
{
	for (int sick = 0; sick <= 1; sick++) {
		in_every_way
		{
			usual.jobs[0].bytes = 1 << 20;
			usual.jobs[0].rate = 17;
			usual.disk.cap_bytes = 25 << 20;
			usual.disk.credit = 0.5;
			settle();
			next.jobs[0].rate = sick ? 17 : 50;
			next.disk.slower = sick ? 100 : 1;
			expect(go(next, 60), sick, sick ? CONDITION_SICK : CONDITION_AT_LIMIT);
		}
	}
}

Test(lasting_limit, a_collapse_from_the_limit_is_sickness_even_above_the_ordinary_load)
{
	begin(2);
	usual.disk.service = 0.5e-3;
	usual.jobs[0].rate = 25;
	settle();
	next.jobs[0].rate = 0;
	expect(go(next, 30), 0, CONDITION_AT_LIMIT);
	next.disk.slower = 30;
	expect_sick(FOUND_S);
}

Test(lasting_limit, bursts_that_wait_for_tokens_are_not_sickness)
{
	begin(3);
	usual.disk.cap_iops = 200;
	usual.disk.credit = 0.1;
	settle();
	next.jobs[0].batch = 300;
	expect_nothing(300);
}

Test(lasting_limit, a_long_tail_does_not_hide_that_one_reader_has_met_the_cap)
{
	begin(0);
	usual.disk.cap_iops = 300;
	usual.disk.credit = 0.2;
	usual.disk.tail_share = 0.04;
	usual.disk.tail = 30e-3;
	usual.jobs[0].rate = 200;
	settle();
	next.jobs[0].rate = 0;
	expect(go(next, 30), 0, CONDITION_AT_LIMIT);
	expect_nothing(300);
}

Test(lasting_limit, hours_at_the_cap_do_not_make_it_sickness_or_hide_one)
{
	begin(3);
	usual.disk.cap_iops = 150;
	settle();
	next.jobs[0].rate = 0;
	expect(go(next, 2 * 3000), 0, CONDITION_AT_LIMIT);
	next.disk.cap_iops = 50;
	expect_sick(FOUND_S);
}

Test(lasting_limit, a_flat_rate_below_the_usual_load_is_no_cap)
{
	in_every_way
	{
		settle();
		next.disk.cap_iops = 90;
		expect_sick(FOUND_S);
	}
}

Test(lasting_limit, a_trickle_at_the_start_does_not_make_the_usual_load_look_like_a_cap)
{
	in_every_way
	{
		next = usual;
		next.jobs[0].rate = 5;
		go(next, 30);
		settle();
		next.disk.slower = 20;
		expect_sick(FOUND_S);
	}
}

Test(lasting_limit, flash_that_turns_from_sequential_to_random_is_not_sick)
{
	in_every_way
	{
		usual.disk.service = 50e-6;
		usual.jobs[0].sequential = true;
		settle();
		next.disk.service = 0.7e-3;
		next.jobs[0].sequential = false;
		expect(go(next, 120), 0, CONDITION_HEALTHY);
	}
}

Test(lasting_limit, nor_is_it_when_that_fills_the_queue_of_a_drive_that_serves_one_at_a_time)
{
	for (int seen = 0; seen <= 1; seen++) {
		begin(2);
		usual.jobs[0] = (struct sim_job){IO_READ, 4096, 8, 3000, .sequential = true};
		struct sim_phase random = usual;
		random.disk.service = 0.9e-3;
		random.jobs[0].sequential = false;
		usual.disk.service = 100e-6;
		settle();
		next = random;
		next.jobs[0].rate = 100;
		expect_nothing(2 * seen);
		next = random;
		expect_nothing(120);
		next.disk.slower = 5;
		expect_sick(FOUND_S);
	}
}
