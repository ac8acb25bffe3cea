#include "tools/stall_fold.h"

#include <time.h>

#include "tests/support/support.h"

static json_object *fold_text(const char *text)
{
	json_object *stalls = json_tokener_parse(text), *rows = stall_fold(stalls);

	json_object_put(stalls);
	return rows;
}

Test(stall_fold, an_open_stall_keeps_its_row_and_takes_in_no_other)
{
	json_object *rows = fold_text(
		"[{'start_s': 1}, {'start_s': 2, 'open': true}, {'start_s': 3, 'open': false}]");

	cr_assert_eq(json_length(rows), 2);
	cr_assert(json_number_at(rows, "/0/count") == 2 && json_number_at(rows, "/0/until_s") == 3);
	cr_assert(json_at(rows, "/1/open") && !json_at(rows, "/1/count"));
	json_object_put(rows);
}

Test(stall_fold, damaged_records_are_all_counted)
{
	json_object *rows =
		fold_text("[{}, 7, {'victims': [null, 3, {'delayed': 1e99, 'name': 1}]},"
			  " {'culprits': 'x', 'worst_ns': -1, 'duration_s': NaN}]");

	cr_assert(json_length(rows) == 1 && json_number_at(rows, "/0/count") == 4);
	json_object_put(rows);
}

/* Each is of a new culprit, or long after the last of its own, so no search ends early. */
static double seconds_to_fold(size_t count)
{
	json_object *stalls = json_object_new_array();

	for (size_t i = 0; i < count; i++) {
		char text[128];

		snprintf(text, sizeof(text), "{'start_s': %zu, 'culprits': [{'name': '%zu'}]}",
			 i % 2 ? i * 3600 : 0, i % 2 ? 1 : i);
		json_object_array_add(stalls, json_tokener_parse(text));
	}
	clock_t began = clock();
	json_object *rows = stall_fold(stalls);
	double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;

	cr_assert_eq(json_length(rows), count);
	json_object_put(rows);
	json_object_put(stalls);
	return seconds;
}

Test(stall_fold, its_time_is_linear_in_the_stalls)
{
	cr_assert_lt(seconds_to_fold(32000), 8 * 32 * seconds_to_fold(1000));
}
