#include "tests/support/support.h"

Test(units, a_duration_needs_its_unit_unless_it_is_zero)
{
	int64_t ns;

	cr_assert(parse_duration("100us", &ns) && ns == 100000);
	cr_assert(parse_duration("1.5ms", &ns) && ns == 1500000);
	cr_assert(parse_duration("10m", &ns) && ns == 600 * NS_PER_S);
	cr_assert(parse_duration("0", &ns) && ns == 0);
	const char *bad[] = {"100", "", "us", "-1s", "1e99s", "nans", "5 parsecs", "0x"};
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		cr_assert_not(parse_duration(bad[i], &ns), "%s", bad[i]);
}

Test(units, sizes_are_powers_of_1024)
{
	uint64_t bytes;

	cr_assert(parse_size("64k", &bytes) && bytes == 65536);
	cr_assert(parse_size("4MiB", &bytes) && bytes == 4 << 20);
	cr_assert(parse_size("512", &bytes) && bytes == 512);
}

Test(units, a_count_never_wraps)
{
	uint64_t value;

	cr_assert(parse_count("18446744073709551615", UINT64_MAX, &value) && value == UINT64_MAX);
	cr_assert_not(parse_count("18446744073709551616", UINT64_MAX, &value));
	cr_assert_not(parse_count("11", 10, &value));
	cr_assert_not(parse_count("", 10, &value));
}

Test(units, durations_print_with_three_digits)
{
	cr_assert_str_eq(format_duration(79400).text, "79.4us");
	cr_assert_str_eq(format_duration(999800).text, "1ms");
	cr_assert_str_eq(format_duration(3600 * NS_PER_S).text, "3600s");
}

Test(units, counts_and_bytes_are_written_for_people)
{
	cr_assert_str_eq(format_count(0).text, "0");
	cr_assert_str_eq(format_count(9012).text, "9,012");
	cr_assert_str_eq(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	cr_assert_str_eq(format_bytes(0).text, "0 B");
	cr_assert_str_eq(format_bytes(999600).text, "1.0 MB");
	cr_assert_str_eq(format_bytes(41e9).text, "41 GB");
}
