#include "model/latency/lateness.h"

#include <stdlib.h>

static int by_falling_slowdown(const void *a, const void *b)
{
	float first = ((const struct ranked_reads *)a)->slowdown;
	float second = ((const struct ranked_reads *)b)->slowdown;

	return (first < second) - (first > second);
}

double lateness_dodged(struct ranked_reads *reads, size_t count)
{
	qsort(reads, count, sizeof(*reads), by_falling_slowdown);
	return lateness_dodged_in_order(reads, count);
}

double lateness_dodged_in_order(const struct ranked_reads *reads, size_t count)
{
	double room = 0, all = 0, dodged = 0;

	for (size_t i = 0; i < count; i++) {
		room += LATENESS_MOVED_SHARE * reads[i].count;
		all += reads[i].lateness;
	}
	for (size_t first = 0, next = 0; first < count && room > 0; first = next) {
		double tied = 0, lateness = 0;

		do {
			tied += reads[next].count;
			lateness += reads[next].lateness;
		} while (++next < count && reads[next].slowdown == reads[first].slowdown);
		dodged += tied > room ? lateness * room / tied : lateness;
		room -= tied;
	}
	return all > 0 ? dodged / all : NAN;
}
