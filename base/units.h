/* Durations, sizes and plain numbers, to and from the text that people type and read. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t max_i64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t min_i64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* Each parser takes the whole text or returns false. None accepts a negative value. */
bool parse_count(const char *text, uint64_t max, uint64_t *value); /* 42 */
bool parse_number(const char *text, double *value);		   /* 0.6 */
bool parse_duration(const char *text, int64_t *ns);		   /* 100us, 1.5ms, 30s, 10m, 1h */
bool parse_size(const char *text, uint64_t *bytes);		   /* 4096, 64k, 4MiB, 1G */

/* Returned by value, so that format_duration(ns).text can be an argument of printf. */
struct quantity {
	char text[32];
};

struct quantity format_duration(int64_t ns);
struct quantity format_count(uint64_t count); /* 9,112 */
struct quantity format_bytes(double bytes);   /* 1.9 GB, in powers of 1,000 */

#endif
