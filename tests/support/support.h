/* What the unit tests share. Each test runs in a process of its own. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <criterion/criterion.h>
#include <string.h>

#include "model/latency/net/model.h"
#include "model/trace/trace.h"

/* Both expect a `struct error err` in scope. */
#define assert_ok(call) cr_assert_geq(call, 0, "%s", err.text)
#define assert_fails(failed, words)                                                       \
	do {                                                                              \
		cr_assert(failed, "expected a failure saying \"%s\"", words);             \
		cr_assert_not_null(strstr(err.text, words), "\"%s\" does not say \"%s\"", \
				   err.text, words);                                      \
	} while (0)

/* As a suite's .init and .fini: the test works in an empty folder. */
void enter_scratch(void);
void leave_scratch(void);

void write_file(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);
char *read_file(const char *path, size_t *size); /* with a zero byte after it; to be freed */
size_t count_files(void);

/* Runs a program that must succeed. */
void run(char *const *argv);

/* Skips the test without root, or in CI fails it. */
void require_root(void);

/*
 * A made-up disk under Poisson load: about 50 us an I/O, and 1.5 ms for 20 ms after every 64th
 * write if it `stalls`. Some rows are flushes, and some share an issue time.
 */
struct trace made_up_trace(size_t count, uint64_t seed, bool stalls);

struct threshold fixed_threshold(int64_t ns);

/* A net trained briefly on the trace, with slow meaning over 500 us. */
struct latency_model *quick_model(struct trace trace, uint64_t seed);

#endif
