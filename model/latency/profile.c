#include "model/latency/profile.h"

#include <math.h>

#define HALVE_AT 60000
#define REFRESH_EVERY 64
#define TRUSTED_IOS 8	  /* in a class, before its median stands alone */
#define QUEUE_SPAN 4096	  /* completions */
#define QUEUE_PRIOR 0.5F  /* as much evidence as this much variance in one completion's work */
#define MOST_QUEUE_COST 8 /* in times that of serving one I/O at a time */
#define EXCESS_SPAN 8

/* In times the excess. */
#define LEAST_HOLD 2
#define MOST_HOLD 32
#define LONGEST_HOLD_NS 1e9F

static float median_of(const struct profile_class *class)
{
	float below = 0, half = (float)class->total / 2;
	size_t bin = 0;

	for (; below + (float)class->counts[bin] < half; bin++)
		below += (float)class->counts[bin];
	/* The inverse of the binning, which is linear within each doubling. */
	float quarters = (float)(bin % 4) + (half - below) / (float)class->counts[bin];
	return ldexpf(1e3F * (1 + quarters / 4), (int)(bin / 4));
}

/* Up to 64 KiB a transfer adds little to a drive's latency. Beyond, it is taken to rule. */
static float size_factor(size_t size)
{
	return 1 + (float)(1 << size) / 16;
}

static void refresh_usual(struct profile *profile, uint8_t op)
{
	const struct profile_class *classes = profile->classes[op];
	size_t commonest = 0;

	for (size_t size = 0; size < SIZE_CLASSES; size++)
		commonest = classes[size].total > classes[commonest].total ? size : commonest;
	for (size_t size = 0; size < SIZE_CLASSES; size++) {
		size_t from = size;

		while (from != commonest && classes[from].total < TRUSTED_IOS)
			from = from < commonest ? from + 1 : from - 1;
		profile->usual_ns[op][size] =
			classes[from].median_ns * size_factor(size) / size_factor(from);
	}
	if (op == IO_READ)
		profile->commonest_read = commonest;
}

static void count_latency(struct profile *profile, uint8_t op, uint32_t bytes, float latency_ns)
{
	struct profile_class *class = &profile->classes[op][size_class(bytes)];
	float latency_us = latency_ns * 1e-3F / size_beyond_classes(bytes);
	size_t bin = (size_t)(4 * estimate_log(latency_us > 1 ? latency_us : 1));

	class->counts[bin < PROFILE_BINS ? bin : PROFILE_BINS - 1]++;
	if (++class->total == HALVE_AT) {
		class->total = 0;
		for (size_t i = 0; i < PROFILE_BINS; i++)
			class->total += class->counts[i] /= 2;
	}
	if (class->total < REFRESH_EVERY || class->total % REFRESH_EVERY == 0) {
		class->median_ns = median_of(class);
		refresh_usual(profile, op);
	}
}

static float within(float value, float least, float most)
{
	return value < least ? least : value > most ? most : value;
}

/*
 * Until a disk has been seen with a queue, it is taken to serve one I/O at a time, so that reads do
 * not stampede onto it. Latencies that no queue could explain are stalls, and are held to a limit.
 */
static void fit_queue(struct profile *profile, float work, float extra_ns, float usual_ns)
{
	uint64_t seen = profile->completions[IO_READ] + profile->completions[IO_WRITE];
	float rate = 1 / (float)(seen < QUEUE_SPAN ? seen : QUEUE_SPAN);
	float serial_ns = profile_usual_ns(profile, IO_READ, 1) / (1 + profile->mean_work);
	float limit_ns = usual_ns + MOST_QUEUE_COST * serial_ns * work;
	float work_off = work - profile->mean_work;
	float extra_off_ns = within(extra_ns, -limit_ns, limit_ns) - profile->mean_extra_ns;

	profile->mean_work += rate * work_off;
	profile->mean_extra_ns += rate * extra_off_ns;
	profile->work_variance += rate * (work_off * work_off - profile->work_variance);
	profile->covariance += rate * (work_off * extra_off_ns - profile->covariance);
	profile->queue_ns = within((profile->covariance + QUEUE_PRIOR * rate * serial_ns) /
					   (profile->work_variance + QUEUE_PRIOR * rate),
				   0, MOST_QUEUE_COST * serial_ns);
}

void profile_add(struct profile *profile, uint8_t op, uint32_t bytes, float work_at_issue,
		 float idle_ns, int64_t latency_ns)
{
	profile->completions[op]++;
	count_latency(profile, op, bytes, (float)latency_ns);

	float usual_ns = profile_usual_ns(profile, op, bytes);
	float extra_ns = (float)latency_ns - usual_ns;
	fit_queue(profile, work_at_issue, extra_ns, usual_ns);
	extra_ns -= profile->queue_ns * (work_at_issue - profile->mean_work);

	/* A large I/O's ordinary scatter would look like trouble to a small one. */
	extra_ns -= within(extra_ns, -usual_ns / 2, usual_ns / 2);

	/* After a pause, one I/O is all the evidence there is, for the better or the worse. */
	float pause_ns = profile_hold_ns(
		fabsf(extra_ns) > profile->excess_ns ? fabsf(extra_ns) : profile->excess_ns, 0);
	profile->excess_ns +=
		within(idle_ns / pause_ns, 1.0F / EXCESS_SPAN, 1) * (extra_ns - profile->excess_ns);
}

float profile_hold_ns(float excess_ns, float stalled_ns)
{
	return within(within(stalled_ns, LEAST_HOLD * excess_ns, MOST_HOLD * excess_ns), 1,
		      LONGEST_HOLD_NS);
}
