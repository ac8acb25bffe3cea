#include "model/latency/net/features.h"

#include <string.h>

#include "model/latency/net/arch.h"

/* How many marks back each rate looks: about 64 and 1,000 issues. */
static const uint64_t rate_spans[RATE_SPANS] = {2, WINDOW_MARKS - 1};

static float log_us(int64_t ns)
{
	return feature_log((float)ns * 1e-3F);
}

static float log_kib(uint64_t bytes)
{
	return window_log((float)bytes * 0x1p-10F);
}

void features_fill_paper(const struct window *window, float *disk)
{
	bool space_known = window->space != IO_SPACE_UNKNOWN;

	disk[DISK_PENDING] = window_log((float)window->pending);
	disk[DISK_SPACE_USED] = space_known ? (float)window->space / IO_SPACE_FULL : 0;
	disk[DISK_SPACE_KNOWN] = space_known;
	disk[DISK_THREADS] = window_log(window->threads);
}

static void fill_present(const struct window *window, int64_t now_ns, float *disk)
{
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);
	const struct window_pending *oldest_other = TAILQ_FIRST(&window->others);
	const struct window_completed *last = window_completed(window, 0);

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

void features_fill_disk(const struct window *window, int64_t now_ns, float *disk)
{
	memset(disk, 0, DISK_FEATURES * sizeof(float));
	features_fill_paper(window, disk);
	fill_present(window, now_ns, disk);
	if (window->past.totals.ios)
		fill_past(window, now_ns, disk);
}

void features_fill(const struct window *window, size_t history, int64_t now_ns, float *features)
{
	features_fill_plain_steps(window, history, now_ns, features);
	for (size_t i = 0; i < history * STEP_FEATURES; i++)
		features[i] = feature_log(features[i]);
	features_fill_disk(window, now_ns, features + history * STEP_FEATURES);
}

const struct feature_set features_ours = {STEP_FEATURES, DISK_FEATURES,
					  1U << DISK_SPACE_USED | 1U << DISK_THREADS |
						  UINT64_MAX << DISK_MEAN_LATENCY,
					  features_fill};
