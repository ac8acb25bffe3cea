#include "model/latency/features.h"

#include <string.h>

/* Past this an age says no more, and an idle night must not look like nothing in training. */
#define MAX_AGE_US 2e6F

/* How many marks back each rate looks: about 64 and 1,000 issues. */
static const uint64_t rate_spans[RATE_SPANS] = {2, WINDOW_MARKS - 1};

static float log_us(int64_t ns)
{
	float us = (float)ns * 1e-3F;

	return window_log(us < MAX_AGE_US ? us : MAX_AGE_US);
}

static float log_kib(uint64_t bytes)
{
	return window_log((float)bytes * 0x1p-10F);
}

static void fill_step(const struct window *window, size_t back, int64_t now_ns, float *step)
{
	const struct window_completed *completed = window_completed(window, back);
	const struct window_issued *issued = window_issued(window, back);

	if (completed) {
		step[STEP_LATENCY] = log_us(completed->latency_ns);
		step[STEP_PENDING_AT_ARRIVAL] = window_log((float)completed->pending_at_issue);
		step[STEP_COMPLETED_AGE] = log_us(now_ns - completed->end_ns);
		step[STEP_COMPLETED_BYTES] = log_kib(completed->bytes);
		step[STEP_COMPLETED_WRITE] = completed->op == IO_WRITE;
	}
	if (issued) {
		step[STEP_ISSUED_AGE] = log_us(now_ns - issued->issue_ns);
		step[STEP_ISSUED_BYTES] = issued->op <= IO_WRITE ? log_kib(issued->bytes) : 0;
		step[STEP_ISSUED_WRITE] = issued->op != IO_READ;
		step[STEP_ISSUED_IN_FLIGHT] = issued->in_flight;
	}
}

static void fill_present(const struct window *window, int64_t now_ns, float *disk)
{
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);
	const struct window_pending *oldest_other = TAILQ_FIRST(&window->others);
	const struct window_completed *last = window_completed(window, 0);
	bool space_known = window->space != IO_SPACE_UNKNOWN;

	disk[DISK_PENDING] = window_log((float)window->pending);
	disk[DISK_SPACE_USED] = space_known ? (float)window->space / IO_SPACE_FULL : 0;
	disk[DISK_SPACE_KNOWN] = space_known;
	disk[DISK_THREADS] = window_log(window->threads);
	disk[DISK_OLDEST_AGE] = oldest ? log_us(now_ns - oldest->issue_ns) : 0;
	disk[DISK_SINCE_COMPLETION] = last ? log_us(now_ns - last->end_ns) : 0;
	disk[DISK_PENDING_BYTES] = log_kib(window->pending_bytes);
	disk[DISK_PENDING_WRITE_BYTES] = log_kib(window->pending_write_bytes);
	disk[DISK_PENDING_WRITES] = window_log((float)window->pending_writes);
	disk[DISK_PENDING_OTHERS] = window_log((float)window->pending_others);
	disk[DISK_OLDEST_OTHER_AGE] = oldest_other ? log_us(now_ns - oldest_other->issue_ns) : 0;
}

static void fill_past(const struct window *window, int64_t now_ns, float *disk)
{
	const struct window_past *past = &window->past;
	const struct window_totals *totals = &past->totals;

	if (window->pending) {
		disk[DISK_BUSY_AGE] = log_us(now_ns - past->busy_since.at_ns);
		disk[DISK_BUSY_IOS] = window_log((float)(totals->ios - past->busy_since.ios));
	}
	disk[DISK_BURST_AGE] = log_us(now_ns - past->burst_since.at_ns);
	disk[DISK_BURST_IOS] = window_log((float)(totals->ios - past->burst_since.ios));
	disk[DISK_BURST_WRITE_BYTES] = log_kib(totals->write_bytes - past->burst_since.write_bytes);
	memcpy(disk + DISK_MEAN_LATENCY, past->mean_log_latency, sizeof(past->mean_log_latency));

	uint64_t newest = (totals->ios - 1) / WINDOW_MARK_EVERY;
	for (size_t i = 0; i < RATE_SPANS; i++) {
		uint64_t mark = newest > rate_spans[i] ? newest - rate_spans[i] : 0;
		const struct window_totals *then = &past->marks[mark % WINDOW_MARKS];
		float per_second = 1e9F / (float)(now_ns - then->at_ns + 1000);
		float *rates = disk + DISK_RATES + 3 * i;

		rates[0] = window_log((float)(totals->ios - then->ios) * per_second);
		rates[1] = window_log((float)(totals->read_bytes - then->read_bytes) * 0x1p-20F *
				      per_second);
		rates[2] = window_log((float)(totals->write_bytes - then->write_bytes) * 0x1p-20F *
				      per_second);
	}
}

void features_fill(const struct window *window, size_t history, int64_t now_ns, float *features)
{
	float *disk = features + history * STEP_FEATURES;

	memset(features, 0, features_count(history) * sizeof(float));
	for (size_t back = 0; back < history; back++)
		fill_step(window, back, now_ns, features + back * STEP_FEATURES);
	fill_present(window, now_ns, disk);
	if (window->past.totals.ios)
		fill_past(window, now_ns, disk);
}
