#include "model/latency/profile.h"

#include <math.h>

#define HALVE_AT 60000
#define REFRESH_EVERY 64
#define TRUSTED_IOS 8	  /* in a class, before its median stands alone */
#define QUEUE_SPAN 4096	  /* completions */
#define QUEUE_PRIOR 0.5F  /* as much evidence as this much variance in one completion's work */
#define MOST_QUEUE_COST 8 /* in times that of serving one I/O at a time */
#define QUEUE_REFRESH_EVERY 16
#define EXCESS_SPAN 8
#define MOST_FAILURES 50

#define MUCH_QUICKER 4	    /* times */
#define MUCH_QUICKER_IOS 16 /* in a row, or one after a long pause */
#define FORGETTING 256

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

static void refresh_usual(struct profile_direction *direction)
{
	const struct profile_class *classes = direction->classes;
	size_t commonest = 0;

	for (size_t size = 0; size < SIZE_CLASSES; size++)
		if (direction->popularity[size] > direction->popularity[commonest])
			commonest = size;
	for (size_t size = 0; size < SIZE_CLASSES; size++) {
		size_t from = size;

		while (from != commonest && classes[from].total < TRUSTED_IOS)
			from = from < commonest ? from + 1 : from - 1;
		direction->usual_ns[size] =
			classes[from].median_ns * size_factor(size) / size_factor(from);
	}
	direction->commonest = commonest;
}

static void shrink(struct profile_class *class, uint16_t divisor)
{
	class->total = 0;
	for (size_t i = 0; i < PROFILE_BINS; i++)
		class->total += class->counts[i] /= divisor;
}

static void count_latency(struct profile_direction *direction, uint32_t bytes, float latency_ns)
{
	struct profile_class *class = &direction->classes[size_class(bytes)];
	float latency_us = latency_ns * 1e-3F / size_beyond_classes(bytes);
	size_t bin = (size_t)(4 * estimate_log(latency_us > 1 ? latency_us : 1));

	direction->completions++;
	if (++direction->popularity[size_class(bytes)] == HALVE_AT)
		for (size_t size = 0; size < SIZE_CLASSES; size++)
			direction->popularity[size] /= 2;
	class->counts[bin < PROFILE_BINS ? bin : PROFILE_BINS - 1]++;
	if (++class->total == HALVE_AT)
		shrink(class, 2);
	if (class->total < REFRESH_EVERY || class->total % REFRESH_EVERY == 0) {
		class->median_ns = median_of(class);
		refresh_usual(direction);
	}
}

/*
 * A disk whose usual latency was learned while it was sick gets only trial reads, which would take
 * hours to move the median. So when it proves much quicker, most of its past is forgotten.
 */
static void forget_if_much_quicker(struct profile_direction *direction, struct profile_io io,
				   float latency_ns)
{
	if (MUCH_QUICKER * latency_ns >= estimate_usual_ns(direction->usual_ns, io.bytes)) {
		direction->much_quicker = 0;
		return;
	}
	if (++direction->much_quicker < MUCH_QUICKER_IOS && io.pause_ns < LONGEST_HOLD_NS)
		return;
	direction->much_quicker = 0;
	for (size_t size = 0; size < SIZE_CLASSES; size++)
		shrink(&direction->classes[size], FORGETTING);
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
	uint64_t seen = profile->of[IO_READ].completions + profile->of[IO_WRITE].completions;
	float rate = seen < QUEUE_SPAN ? 1 / (float)seen : 1.0F / QUEUE_SPAN;
	float limit_ns = usual_ns + profile->most_queue_ns * work;
	float work_off = work - profile->mean_work;
	float extra_off_ns = within(extra_ns, -limit_ns, limit_ns) - profile->mean_extra_ns;

	profile->mean_work += rate * work_off;
	profile->mean_extra_ns += rate * extra_off_ns;
	profile->work_variance += rate * (work_off * work_off - profile->work_variance);
	profile->covariance += rate * (work_off * extra_off_ns - profile->covariance);
	if (seen % QUEUE_REFRESH_EVERY && profile_reads_seen(profile) >= REFRESH_EVERY)
		return;
	float serial_ns = profile_usual_ns(profile, IO_READ, 1) / (1 + profile->mean_work);
	profile->most_queue_ns = MOST_QUEUE_COST * serial_ns;
	profile->queue_ns = within((profile->covariance + QUEUE_PRIOR * rate * serial_ns) /
					   (profile->work_variance + QUEUE_PRIOR * rate),
				   0, profile->most_queue_ns);
}

/*
 * The mean work would not do. A few bursts raise it far above that of the median I/O, and the disk
 * would then be expected to be much quicker than usual whenever it is idle.
 */
static void fit_usual_work(struct profile_direction *direction, float work)
{
	direction->usual_ios += direction->usual_ios < QUEUE_SPAN;
	direction->usual_work += (work - direction->usual_work) / (float)direction->usual_ios;
}

static void follow(float *mean_ns, float ns, float weight)
{
	*mean_ns += weight * (ns - *mean_ns);
	/* Left to decay, it would turn denormal, which is slow on some CPUs. */
	if (fabsf(*mean_ns) < 1)
		*mean_ns = 0;
}

void profile_add(struct profile *profile, struct profile_io io, int64_t latency_ns)
{
	struct profile_direction *direction = &profile->of[io.op];

	direction->failures = 0;
	forget_if_much_quicker(direction, io, (float)latency_ns);
	count_latency(direction, io.bytes, (float)latency_ns);

	float usual_ns = profile_usual_ns(profile, io.op, io.bytes);
	float extra_ns = (float)latency_ns - usual_ns, weight = 1.0F / EXCESS_SPAN;
	fit_queue(profile, io.work, extra_ns, usual_ns);
	if (fabsf(extra_ns) <= usual_ns / 2)
		fit_usual_work(direction, io.work);
	extra_ns = (float)latency_ns -
		   queued_latency_ns(usual_ns, direction->usual_work, profile->queue_ns, io.work);
	/* A large I/O's ordinary scatter would look like trouble to a small one. */
	extra_ns -= within(extra_ns, -usual_ns / 2, usual_ns / 2);

	/* After a pause, one I/O is all the evidence there is, for the better or the worse. */
	if (io.pause_ns > 0) {
		float stake_ns = within(direction->excess_ns, fabsf(extra_ns), INFINITY);

		weight = within(io.pause_ns / profile_hold_ns(stake_ns, 0), weight, 1);
	}
	follow(&direction->excess_ns, extra_ns, weight);
	follow(&direction->over_usual_ns, (float)latency_ns - usual_ns, weight);
}

void profile_add_failed_read(struct profile *profile, int64_t latency_ns)
{
	struct profile_direction *reads = &profile->of[IO_READ];

	reads->failures += reads->failures < MOST_FAILURES;
	reads->excess_ns = reads->over_usual_ns =
		within((float)latency_ns, (float)reads->failures * ESTIMATE_UNKNOWN_NS, INFINITY);
}

float profile_hold_ns(float excess_ns, float stalled_ns)
{
	return within(within(stalled_ns, LEAST_HOLD * excess_ns, MOST_HOLD * excess_ns), 1,
		      LONGEST_HOLD_NS);
}
