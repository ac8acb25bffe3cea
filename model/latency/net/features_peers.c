/* What the other nets read. None is told of the I/O that it forecasts, which is not yet issued. */
#include "base/units.h"
#include "model/latency/net/arch.h"

enum { PAPER_LATENCY, PAPER_PENDING, PAPER_STEP_FEATURES };

#define PAPER_DISK_FEATURES (DISK_THREADS + 1)

/* The oldest step comes first, so that an RNN ends on the newest. */
static void fill_paper(const struct window *window, size_t history, int64_t now_ns, float *features)
{
	for (size_t back = history; back-- > 0; features += PAPER_STEP_FEATURES) {
		const struct window_completed *io = window_completed(window, back);

		features[PAPER_LATENCY] = io ? window_log((float)io->latency_ns * 1e-3F) : 0;
		features[PAPER_PENDING] = io ? window_log((float)io->pending_at_issue) : 0;
	}
	features_fill_paper(window, features);
}

const struct feature_set features_paper = {PAPER_STEP_FEATURES, PAPER_DISK_FEATURES,
					   1U << DISK_SPACE_USED | 1U << DISK_THREADS, fill_paper};

#define LINNOS_HISTORY 4

static float *put_digits(float *to, uint64_t value, size_t digits, uint64_t largest)
{
	value = value < largest ? value : largest;
	for (size_t i = digits; i-- > 0; value /= 10)
		to[i] = (float)(value % 10);
	return to + digits;
}

/* Pending counts in three decimal digits, and microseconds in four. */
static void fill_linnos(const struct window *window, size_t history, int64_t now_ns,
			float *features)
{
	features = put_digits(features, window->pending, 3, 999);
	for (size_t back = 0; back < LINNOS_HISTORY; back++) {
		const struct window_completed *io = window_completed(window, back);

		features = put_digits(features, io ? io->pending_at_issue : 0, 3, 999);
		features = put_digits(features, io ? (uint64_t)(io->latency_ns / NS_PER_US) : 0, 4,
				      9999);
	}
}

const struct feature_set features_linnos = {0, 3 + 7 * LINNOS_HISTORY, 0, fill_linnos};

#define HEIMDALL_HISTORY 3

/* The size is that of the last I/O issued. All are logarithms, as ours are. */
static void fill_heimdall(const struct window *window, size_t history, int64_t now_ns,
			  float *features)
{
	const struct window_issued *last = window_issued(window, 0);

	*features++ = last ? window_log((float)last->bytes * 0x1p-10F) : 0;
	*features++ = window_log((float)window->pending);
	for (size_t back = 0; back < HEIMDALL_HISTORY; back++) {
		const struct window_completed *io = window_completed(window, back);
		float us = io ? (float)io->latency_ns * 1e-3F : 0;

		*features++ = io ? window_log((float)io->pending_at_issue) : 0;
		*features++ = window_log(us);
		*features++ = io ? window_log((float)io->bytes / (us + 1)) : 0;
	}
}

const struct feature_set features_heimdall = {0, 2 + 3 * HEIMDALL_HISTORY, 0, fill_heimdall};
