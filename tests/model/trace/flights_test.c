#include "model/trace/flights.h"
#include "tests/support/support.h"

Test(flights, come_out_by_end_and_then_by_issue_each_with_its_own_note)
{
	struct flights flights = {sizeof(struct flight)};
	struct flight before = {-1};
	struct random random = {1};
	size_t taken = 0, wrong = 0;

	while (flights.added < 20000 || flights.count) {
		if (flights.added < 20000 && (!flights.count || random_below(&random, 100) < 52)) {
			struct flight added = {before.end_ns + (int64_t)random_below(&random, 20) +
						       1,
					       flights.added};
			struct flight *note = flights_add(&flights, added.end_ns);

			cr_assert_not_null(note);
			*note = added;
			continue;
		}
		int64_t next_ns = flights_next_end_ns(&flights);
		struct flight flight = flights_take(&flights);
		const struct flight *note = flight.note;

		wrong += flight.end_ns != next_ns || note->end_ns != next_ns ||
			 note->index != flight.index;
		wrong += next_ns < before.end_ns ||
			 (next_ns == before.end_ns && flight.index < before.index);
		before = flight;
		taken++;
	}
	cr_assert(taken == 20000 && wrong == 0);
	cr_assert_eq(flights_next_end_ns(&flights), INT64_MAX);
	cr_assert_lt(flights.notes, 5000);
	flights_free(&flights);
}
